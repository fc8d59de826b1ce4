"""Finding the row of column names, and the target in it."""

import difflib
import re
from collections.abc import Sequence

from rmg_cli.errors import InputError
from rmg_cli.tables.names import fold, no_such_column, positions
from rmg_cli.tables.options import FileOptions

HEAD_ROWS = 100  # how far down a header is looked for


class NoSuchTarget(InputError):
    is_misspelt = False  # whether a column has nearly that name


def find_target(names: Sequence[str], target: str | None, advice: str = "") -> int | None:
    if target is None:
        return None
    found = positions(names, target)
    if not found:
        is_wide = len(names) > 20
        transposed = ". If it names a row, the table is transposed: make each sample a row"
        error = NoSuchTarget(no_such_column(names, target) + advice + transposed * is_wide)
        error.is_misspelt = bool(
            difflib.get_close_matches(fold(target), [*map(fold, names)], 1, 0.8)
        )
        raise error
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are named {target!r}; rename all but one")
    return found[0]


def header_merit(cells: Sequence[str], target: str | None) -> tuple[bool, int]:
    """A header names the target, and fills more cells than a title that does."""
    filled = sum(map(bool, map(str.strip, cells[1:])))  # An index column often has no name.
    return bool(target and positions(cells, target)), filled + 1


def _is_data(cells: Sequence[str]) -> bool:
    """Numbers only, and not the 0, 1, 2... that pandas calls unnamed columns."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    is_count = any(filled == [str(i + first) for i in range(len(filled))] for first in (0, 1))
    return not is_count and all(re.fullmatch(r"[-+.,\deE]*\d|NaN?|NA|\?", c) for c in filled)


def _is_transposed(head: Sequence[Sequence[str]], row: int, target: str) -> bool:
    """The target starts a row of labels, which repeat, in a column of names, which do not."""
    labels = [cell for cell in head[row][1:] if cell.strip()]
    names = [cells[0] for cells in head if cells and cells[0].strip()]
    n_named = len(head) - 1  # The corner may be blank.
    are_names = len(set(names)) == len(names) >= max(3, 0.9 * n_named) and not _is_data(names[1:])
    return (
        bool(positions(head[row][:1], target))
        and are_names
        and 2 * len(set(labels)) <= len(labels) > 2
    )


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
        if has_target and _is_transposed(head, row, options.target or ""):
            raise InputError(
                f"the table seems to be transposed: {options.target!r} names a row, not a column. "
                "Save it with one sample in each row, or set --header-row if it is right as it is"
            )
        if _is_data(head[row]):
            raise InputError(
                "it has no row of column names: add one at the top or, if the names are numbers, "
                "set --header-row"
            )
        return row + 1
    if options.header_row > len(head):
        raise InputError(f"--header-row is {options.header_row}, but there are {len(head)} rows")
    return options.header_row
