"""Columns that were made from the target."""

import numpy as np

from rmg_cli.tables.columns.inference import Parsed
from rmg_cli.tables.columns.types import ColumnType


def filled_only_where_labeled(column: Parsed, is_labeled: np.ndarray) -> bool:
    """Whether the column was filled in along with the target: it says nothing of other rows."""
    # A few blank targets among many are incomplete records, which may lack other cells too.
    n_labeled = np.count_nonzero(is_labeled)
    n_blank = len(is_labeled) - n_labeled
    if not n_labeled or n_blank < min(10, n_labeled / 4):
        return False
    if column.type == ColumnType.EMBEDDING:
        return False
    here = np.count_nonzero(column.is_filled & is_labeled) / n_labeled
    elsewhere = np.count_nonzero(column.is_filled & ~is_labeled) / n_blank
    if column.type == ColumnType.TEXT and here >= 10 * elsewhere:  # notes on some of the labels
        return True
    if elsewhere == 0 or (elsewhere <= 0.02 and here >= 0.4) or (elsewhere <= 0.2 and here >= 0.9):
        return True
    # A placeholder is as good as a blank: "to do", or the 0 of a formula that reads the target.
    differs = column.values != column.values[is_labeled.argmin()]
    if n_blank < 5 or (differs & ~is_labeled).any():
        return False
    differs = differs[is_labeled]
    return bool(differs.all() or is_labeled.mean() ** differs.sum() < 1e-3)  # beyond chance


def gives_class_away(column: Parsed, codes: np.ndarray) -> bool:
    """Whether the labelled rows have one value for each class, like the target respelled."""
    if column.type not in (ColumnType.NUMERIC, ColumnType.CATEGORY):
        return False
    values, codes = column.values[codes >= 0], codes[codes >= 0]
    of_class = np.zeros(codes.max(initial=-1) + 1, values.dtype)
    of_class[codes] = values
    enough = len(codes) >= max(20, 3 * len(of_class))
    return enough and bool((values == of_class[codes]).all()) and len({*of_class}) == len(of_class)
