"""Reading all the columns of a table: the types that the user set, and guesses for the rest."""

from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pyarrow as pa

from rmg_cli.errors import InputError
from rmg_cli.tables.columns.cells import Column
from rmg_cli.tables.columns.inference import (
    Parsed,
    as_categories,
    as_free_text,
    as_numbers,
    as_vectors,
    infer,
    is_declared,
)
from rmg_cli.tables.columns.markers import describe_markers, find_markers
from rmg_cli.tables.columns.numerals import NumberFormat, Numbers, parse_numbers
from rmg_cli.tables.columns.types import ColumnType, Reason
from rmg_cli.tables.columns.vectors import holds_vectors
from rmg_cli.tables.names import shown

T = TypeVar("T")


def read_columns(
    columns: Mapping[int, Column],
    types: Mapping[int, ColumnType],
    form: NumberFormat,
    *,
    guess_markers: bool,
    match_case: bool | None,
) -> tuple[dict[int, Parsed], list[str]]:
    """Each column's values and type, and notes for the user."""
    n_rows = max((len(column.rows) for column in columns.values()), default=0)
    vectors = {
        i
        for i, column in columns.items()
        if types.get(i) in (None, ColumnType.NUMERIC) and holds_vectors(column.cells)
    }

    def read_numbers(i: int) -> Numbers | None:
        kind = types.get(i, ColumnType.CATEGORY if is_declared(columns[i]) else None)
        if i in vectors or kind in (ColumnType.CATEGORY, ColumnType.TEXT):
            return None
        return _numbers(columns[i], form, i in types)

    numbers = for_each_column(read_numbers, columns, n_rows)
    markers: dict[int, set[float]] = {}
    notes = []
    if guess_markers:
        measured = {i: own.values for i, own in numbers.items() if own and own.is_word.mean() < 0.5}
        markers = find_markers(measured, {i: column.name for i, column in columns.items()})
        notes = describe_markers(measured, markers)
        del measured

    def read(i: int) -> Parsed:
        own = numbers.pop(i)
        own = own and own.without(markers.get(i, ()))
        if i in vectors:
            return as_vectors(columns[i])
        if types.get(i) == ColumnType.TEXT:
            return as_free_text(columns[i], Reason.NAMED_BY_TEXT)
        if i not in types:
            return infer(columns[i], own, match_case)
        if own:
            return as_numbers(columns[i], own, Reason.NAMED_BY_NUMERIC)
        return as_categories(columns[i], Reason.NAMED_BY_CATEGORY, match_case)

    return for_each_column(read, columns, n_rows), notes


def for_each_column(
    work: Callable[[int], T], columns: Collection[int], n_rows: int
) -> dict[int, T]:
    # Arrow's parsing and NumPy's sorting run outside the interpreter's lock.
    with ThreadPoolExecutor(min(8, pa.cpu_count())) as pool:
        return dict(zip(columns, (pool.map if n_rows > 5000 else map)(work, columns), strict=True))


def _numbers(column: Column, form: NumberFormat, is_required: bool) -> Numbers:
    try:
        numbers = parse_numbers(column.cells, form, fit=True)
    except InputError as error:
        raise InputError(f"column {shown(column.name)}: {error}") from None
    if not is_required or not numbers.is_word.any() or not np.isnan(numbers.values).all():
        return numbers
    dates = parse_numbers(column.cells, replace(form, is_date=True))
    if np.isnan(dates.values).all():
        raise InputError(
            f"--numeric names {shown(column.name)}, which holds no number and no date in the form "
            f"2024-12-31: it has {column.examples(numbers.is_word)}"
        )
    return dates
