"""What one column is: numbers, categories, or something that must not be a feature."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from rmg_cli.datasets.labels import BLANKS, GAP_WORDS, fold
from rmg_cli.datasets.numerals import OTHER_MARK, parse_numbers, to_number
from rmg_cli.datasets.table import as_text, shown
from rmg_cli.errors import InputError

MAX_LEVELS = 50  # of a category column, the commonest get a feature each
_FEW = 20  # up to this many different values may be codes; more are quantities or ids
_ID_WORD = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)([\W_]|$))|[a-z](Id|ID)$")
_COUNTER_NAME = re.compile(
    r"(|unnamed.*|index( level)?|idx|rows?( ?names?)?|key|(.* )?(no|nr|number)|serial) ?\d*"
)


@dataclass
class Column:
    values: np.ndarray  # numbers, NaN in gaps; or category codes, commonest first
    is_numeric: bool
    is_filled: np.ndarray
    flaw: str | None = None  # why it is left out, unless the user insists
    note: str | None = None


def interpret(name: str, cells: pa.ChunkedArray, rows: np.ndarray, decimal: str) -> Column:
    """Read a column without looking at any label."""
    if pa.types.is_dictionary(cells.type):  # The file itself declares them categories.
        return _categories(name, cells)
    values, bad = parse_numbers(cells, decimal)
    filled = ~np.isnan(values)
    numbers, n_bad = values[filled], int(bad.sum())
    if len(numbers) <= n_bad:
        _refuse_other_mark(name, cells, rows, bad, decimal)
        return _categories(name, cells)
    column = Column(values, True, filled, _numeric_flaw(name, numbers))
    if n_bad > max(2, len(numbers) // 20):
        _refuse_other_mark(name, cells, rows, bad, decimal)
        if len(np.unique(numbers)) <= _FEW:
            return _categories(name, cells)  # such as 1, 2, 3, "4 or more"
        column.flaw = f"numbers mixed with text, such as {_examples(cells, rows, bad, 1)}"
    elif numbers.min() == numbers.max():
        return _categories(name, cells) if len(numbers) < len(values) / 2 else _constant(column)
    elif _ID_WORD.search(name.strip()) and not column.flaw and _are_whole(numbers):
        return _categories(name, cells)  # such as site_id: codes, not quantities
    if n_bad:
        column.note = (
            f"Column {shown(name)}: not a number, so read as a gap: "
            f"{_examples(cells, rows, bad, 5)}."
        )
    return column


def only_where_labeled(column: Column, is_labeled: np.ndarray) -> bool:
    """Whether the column was filled in along with the target: it says nothing of other rows."""
    if is_labeled.all() or not is_labeled.any():
        return False
    here, elsewhere = column.is_filled[is_labeled].mean(), column.is_filled[~is_labeled].mean()
    if elsewhere == 0 or (elsewhere <= 0.05 and here >= 0.8):
        return True
    others = column.values[~is_labeled]  # A placeholder such as "to do" is as good as a blank.
    return (
        len(others) >= 5
        and (others == others[0]).all()
        and (others[0] not in column.values[is_labeled])
    )


def _constant(column: Column) -> Column:
    column.flaw = "the same in every row"
    return column


def _are_whole(numbers: np.ndarray) -> bool:
    return bool((numbers == np.floor(numbers)).all())


def _numeric_flaw(name: str, numbers: np.ndarray) -> str | None:
    n, steps = len(numbers), np.diff(numbers)
    if n < 5:
        return None
    usual = np.sort(steps[:101])[len(steps[:101]) // 2]
    if usual != 0 and (abs(steps - usual) <= 1e-3 * abs(usual)).mean() >= 0.9:
        return "a row counter"
    if not _are_whole(numbers):
        return None
    distinct = len(np.unique(numbers))
    if _ID_WORD.search(name.strip()) and distinct > min(_FEW, n / 2):
        return "an id"
    if distinct < 0.9 * n:
        return None
    if n >= 10 and max((steps > 0).mean(), (steps < 0).mean()) >= 0.9:
        return "a row counter"
    # Measurements this crowded would repeat: about `ties` pairs of them would be equal.
    ties = n * n / 2 / (np.ptp(numbers) + 1)
    plain_name = " ".join(re.findall(r"[^\W_]+", name.lower()))
    if (distinct == n and ties >= 10) or _COUNTER_NAME.fullmatch(plain_name):
        return "an id"
    return None


def _categories(name: str, cells: pa.ChunkedArray) -> Column:
    """Codes depend on counts and order of appearance, so respelling a value changes nothing."""
    encoded = as_text(cells).combine_chunks().fill_null("").dictionary_encode()
    spelled = [fold(text).removesuffix(".") for text in encoded.dictionary.to_pylist()]
    levels: dict[str, int] = {}
    merged = [levels.setdefault("" if text in BLANKS else text, len(levels)) for text in spelled]
    codes = np.array(merged)[np.asarray(encoded.indices)]
    counts = np.bincount(codes)
    is_value = np.array([text != "" and text not in GAP_WORDS for text in levels])
    rank = np.argsort(np.argsort(-counts, kind="stable"))
    column = Column(rank[codes], False, is_value[codes])

    filled, distinct = counts[is_value].sum(), is_value.sum()
    words = np.array([text.count(" ") + 1 for text in levels])
    if len(levels) == 1:
        column.flaw = "the same in every row" if filled else "empty"
    elif distinct > 1 and (words * counts)[is_value].sum() >= 5 * filled:
        column.flaw = "free text"
    elif _ID_WORD.search(name.strip()) and distinct > _FEW:
        column.flaw = "an id"
    elif distinct > max(2, filled / 2) or counts[is_value & (rank < MAX_LEVELS)].sum() < filled / 4:
        column.flaw = "text that seldom repeats (ids, dates or free text)"
    return column


def _examples(cells: pa.ChunkedArray, rows: np.ndarray, mask: np.ndarray, most: int) -> str:
    found = np.flatnonzero(mask)
    rest = f" and {len(found) - most:,} more" if len(found) > most > 1 else ""
    return ", ".join(f"{str(cells[i])[:40]!r} in row {rows[i]}" for i in found[:most]) + rest


def _refuse_other_mark(
    name: str, cells: pa.ChunkedArray, rows: np.ndarray, bad: np.ndarray, decimal: str
) -> None:
    odd = [str(cells[i]) for i in np.flatnonzero(bad)[:20]]
    if odd and all(
        to_number(text, OTHER_MARK[decimal]) is not None and to_number(text, decimal) is None
        for text in odd
    ):
        raise InputError(
            f"column {shown(name)} has {_examples(cells, rows, bad, 1)}, but the decimal mark is "
            f"taken to be {decimal!r}. Set --decimal, use one mark throughout, or --drop the column"
        )
