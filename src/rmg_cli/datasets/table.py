"""A table as its file holds it, before any cell is interpreted; and finding its header."""

import difflib
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rmg_cli.datasets.labels import fold
from rmg_cli.datasets.options import FileOptions
from rmg_cli.errors import InputError

HEAD_ROWS = 100  # how far down a header is looked for


@dataclass(frozen=True)
class TextLayout:
    encoding: str
    sep: str
    header_row: int
    width: int  # cells in a row of data
    has_row_names: bool  # R's write.table gives their column no cell in the header


@dataclass(frozen=True)
class SheetLayout:
    name: str
    grid: list[list[Any]]  # the whole sheet, titles and blank rows included
    header_row: int


@dataclass
class Table:
    cells: pa.Table  # text as typed, or the file's own types; null where blank
    target: int  # the position of the target column
    rows: np.ndarray  # each row's number in the file, as a spreadsheet would show it
    layout: TextLayout | SheetLayout | None = None
    notes: list[str] = field(default_factory=list)


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Each cell as a person would type it."""
    if pa.types.is_floating(column.type):  # Arrow would write a telephone number as 1.23e+10.
        wide = column.cast(pa.float64())
        is_whole = pc.and_(pc.equal(pc.floor(wide), wide), pc.less(pc.abs(wide), 1e16))
        digits = pc.if_else(is_whole, wide, None).cast(pa.int64()).cast(pa.string())
        return pc.coalesce(digits, column.cast(pa.string()))
    if pa.types.is_timestamp(column.type):
        return pc.replace_substring_regex(column.cast(pa.string()), r"\.0+($|[Z+-])", r"\1")
    if not pa.types.is_duration(column.type):  # Arrow would write a count with no unit.
        with suppress(pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, structures, bytes
            return column.cast(pa.string())
    values = [None if value is None else str(value) for value in column.to_pylist()]
    return pa.chunked_array([values], pa.string())


def shown(name: str) -> str:
    """A user's text, fit for one line of a terminal."""
    name = " ".join(name.split())
    return name if name.isprintable() else repr(name)


def listing(names: Sequence[str], most: int = 12) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(shown(name) for name in names[:most]) + rest


def positions(names: Sequence[str], wanted: str) -> list[int]:
    """The columns called `wanted`: exactly or, failing that, but for spaces and letter case."""
    exact = [i for i, name in enumerate(names) if name == wanted]
    return exact or [i for i, name in enumerate(names) if fold(name) == fold(wanted)]


def no_such_column(names: Sequence[str], wanted: str) -> str:
    close = difflib.get_close_matches(wanted, names, n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    return f"no column is named {wanted!r}{hint}; the columns are {listing(names)}"


def find_target(names: Sequence[str], target: str | None, advice: str = "") -> int:
    if target is None:
        raise InputError(f"say with --target which column holds the labels: {listing(names)}")
    found = positions(names, target)
    if not found:
        raise InputError(no_such_column(names, target) + advice)
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are named {target!r}; rename all but one")
    return found[0]


def header_merit(cells: Sequence[str], target: str | None) -> tuple[bool, int]:
    """A header names the target, and fills more cells than a title that does."""
    filled = sum(bool(cell.strip()) for cell in cells[1:])  # An index column often has no name.
    return bool(target and positions(cells, target)), filled + 1


def _is_data(cells: Sequence[str]) -> bool:
    """Numbers only, and not the 0, 1, 2... that pandas calls unnamed columns."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    is_count = any(filled == [str(i + first) for i in range(len(filled))] for first in (0, 1))
    return not is_count and all(re.fullmatch(r"[-+.,\deE]*\d|NaN?|NA|\?", c) for c in filled)


def find_header(head: Sequence[Sequence[str]], options: FileOptions) -> int:
    """The header's row number, counted from 1."""
    if not any(cell.strip() for row in head for cell in row):
        raise InputError("it is empty")
    if options.header_row is None:
        merits = [header_merit(row, options.target) for row in head]
        has_target, most = max(merits)
        # The first that is full enough: a row of data below may hold the target's name too.
        enough = has_target, min(most, max(3, most * 2 // 3))
        row = next(i for i, merit in enumerate(merits) if merit >= enough)
        if _is_data(head[row]):
            raise InputError(
                "it has no row of column names: add one at the top or, if the names are numbers, "
                "set --header-row"
            )
        return row + 1
    if options.header_row > len(head):
        raise InputError(f"--header-row is {options.header_row}, but there are {len(head)} rows")
    return options.header_row
