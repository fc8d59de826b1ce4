"""CSV and TSV. Records are cut out here and parsed by Arrow, so each can be written back intact."""

import csv
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from rmg_cli.errors import InputError
from rmg_cli.files import unescape_formula
from rmg_cli.kernels.cpu.threads import in_order
from rmg_cli.tables.limits import (
    MAX_BYTES,
    MAX_LINE_BYTES,
    check_limit,
    check_shape,
    count_rows,
    most_rows,
)
from rmg_cli.tables.names import OUTPUT_SUFFIXES
from rmg_cli.tables.options import FileOptions
from rmg_cli.tables.raw import RawTable, TextLayout
from rmg_cli.tables.read.header import HEAD_ROWS, find_header, find_target, header_merit
from rmg_cli.tables.read.text import checked_size, open_text

_SEPARATORS = ",;\t|"
_BATCH_CHARACTERS = 1 << 24
_STRING_OVERHEAD = 50  # bytes; what counts when the rows are short
_MAX_LINES_IN_A_ROW = 1000


def records(lines: Iterable[str], sep: str) -> Iterator[tuple[int, str, int]]:
    """Yield each record's number, its text with its line end, and how many cells it has."""
    # A quote opens a cell only at the cell's start: the one in 5" pipe is plain text.
    opening = re.compile(rf'"(?<![^{re.escape(sep)}\ufeff]")')
    quoted = re.compile(opening.pattern + r'(?:[^"]++|"")*+"')
    inside_a_cell = re.compile(rf'"(?<=[^{re.escape(sep)}"]")')
    lines = iter(lines)

    def completed(record: str, number: int) -> tuple[str, str]:
        """The record with any further lines that it has, and that without its quoted text."""
        parts = record.split('"')
        if len(parts) % 2 and not inside_a_cell.search(bare := '"'.join(parts[::2])):
            return record, bare
        spare_lines = islice(lines, _MAX_LINES_IN_A_ROW)
        while opening.search(bare := quoted.sub("x", record)):
            for line in spare_lines:
                record += line
                if '"' in line or len(record) > MAX_LINE_BYTES:
                    break
            else:
                raise InputError(f'row {number} opens a quote (") that is never closed')
            check_limit(len(record), MAX_LINE_BYTES, f"characters or more in row {number}")
        return record, bare

    for number, line in enumerate(lines, 1):
        record, bare = completed(line, number) if '"' in line else (line, line)
        yield number, record, bare.count(sep) + 1


def to_width(record: str, cells: int, width: int, sep: str) -> str | None:
    """The record with `width` cells and no line end; None if that would lose a filled cell."""
    body = record.rstrip("\r\n")
    if cells <= width:
        return body + sep * (width - cells)
    return body[: width - cells] if body.endswith(sep * (cells - width)) else None


def read_delimited(path: Path, options: FileOptions) -> RawTable:
    encoding = options.encoding or "utf-8"
    size = checked_size(path, MAX_BYTES)
    with open_text(path, encoding) as lines:
        head = next(_batches(islice(lines, max(HEAD_ROWS, 2 * (options.header_row or 0)))), [])
    if head and re.fullmatch(r"\S+( +\d+:\S+)+\s*", head[0]) and path.suffix.lower() == ".txt":
        raise InputError("it looks like svmlight's format; to read it so, rename it to end in .svm")
    sep = options.sep or _find_separator(head, options.target)
    head_cells = _split(head, sep)
    header_row = find_header(head_cells, options)
    has_row_names = _has_row_names(*head_cells[header_row - 1 :])
    names = [""] * has_row_names + [*map(unescape_formula, head_cells[header_row - 1])]
    layout = TextLayout(encoding, sep, header_row, width=len(names), has_row_names=has_row_names)
    advice = f" (from row {header_row}; if they are not, set --header-row or --sep)"
    target = find_target(names, options.target, advice)
    check_shape(0, len(names))

    rows = array("q")
    notes: list[str] = []
    if has_row_names:
        notes.append("The header is one cell short, so column 1 was read as R's row names.")

    def checked_batches(lines: Iterable[str]) -> Iterator[bytes]:
        n_bytes, is_counted = 0, False
        # Small batches stay in the processor's cache, but each has a cost for every column.
        characters = min(_BATCH_CHARACTERS, 2_000_000 + 4000 * len(names))
        for batch in _batches(_data_rows(lines, layout, names, rows, notes), characters):
            data = "\n".join([*batch, ""]).encode()
            n_bytes += len(data)
            check_shape(len(rows), len(names), " or more")
            if not is_counted and len(rows) * size // n_bytes > most_rows(len(names)):
                # Its size suggests too many rows. Find out without keeping them.
                with open_text(path, encoding) as again:
                    count_rows(
                        _data_rows(again, layout, names, rows=array("q"), notes=[]), len(names)
                    )
                is_counted = True
            yield data

    with open_text(path, encoding) as lines:
        parse = partial(_parse, width=len(names), sep=sep)
        parts = [*in_order(parse, checked_batches(lines), min(2, pa.cpu_count()))]
    if not parts:
        raise InputError(f"no rows follow the header in row {layout.header_row}")
    cells = pa.concat_tables(parts).rename_columns(names)
    if cells.num_rows != len(rows):
        raise InputError("its quotes do not pair up; save it again from a spreadsheet")
    return RawTable(cells, target, rows=np.array(rows), layout=layout, notes=notes)


def _split(lines: list[str], sep: str) -> list[list[str]]:
    csv.field_size_limit(2**31 - 1)  # Under a wrong separator a whole wide row is one cell.
    return list(csv.reader((line.removeprefix("\ufeff") for line in lines), delimiter=sep))


def _find_separator(head: list[str], target: str | None) -> str:
    if _is_one_column(head, target):
        return "," if max(map(len, _split(head, ","))) == 1 else "\t"
    unquoted = "".join(re.sub(r'"[^"]*"', "", line) for line in head)
    merits = {
        sep: max(header_merit(row, target) for row in _split(head, sep))
        for sep in _SEPARATORS
        if sep in unquoted
    }
    return max(merits, key=merits.__getitem__, default=" ")  # as R's write.table separates


def _is_one_column(head: list[str], target: str | None) -> bool:
    """Such as a list of texts, whose commas and spaces separate nothing."""
    lines = [line for line in head if line.strip()]
    if not lines or any(sep in lines[0] for sep in _SEPARATORS):
        return False
    outside_quotes = re.sub(r'"[^"]*"', "x", "".join(lines)).splitlines()
    for sep in _SEPARATORS:  # The first line may be the title of a table.
        widths = Counter(line.count(sep) for line in outside_quotes if sep in line)
        has_header = any(
            len(row) > 1 and header_merit(row, target)[0] for row in _split(lines, sep)
        )
        if has_header or max(widths.values(), default=0) > 0.6 * len(outside_quotes):
            return False
    header, *rows = _split(lines, " ")
    widths = Counter(map(len, rows))
    for row in header, *rows:  # R's row names make the rows one cell longer than their header.
        is_usual = widths[len(row)] + widths[len(row) + 1] > 0.9 * len(rows) - 1
        if len(row) > 1 and header_merit(row, target)[0] and (row is header or is_usual):
            return False
    return len(header) == 1 or not 1 < max(widths, default=1) <= len(header) + 1


def _has_row_names(header: list[str], *below: list[str]) -> bool:
    """Every row has one cell more than the header: not a blank at its end, but a name first."""
    rows = [row for row in below[: HEAD_ROWS // 2] if row]
    return (
        all(len(row) == len(header) + 1 for row in rows)
        and (any(row[-1].strip() for row in rows) or header[-1].endswith(OUTPUT_SUFFIXES))
        and len({row[0] for row in rows}) == len(rows)
    )


def _data_rows(
    lines: Iterable[str], layout: TextLayout, names: list[str], rows: "array[int]", notes: list[str]
) -> Iterator[str]:
    """Yield the records that hold data, all of one width, and add their numbers to `rows`."""
    sep, width = layout.sep, len(names)
    named = max(i for i, name in enumerate(names, 1) if name.strip() or i == 1)
    below = islice(records(lines, sep), layout.header_row - 1, None)
    header = next(below)[1].strip("\ufeff\r\n")
    short, blanks = array("q"), sep + '" \t\r\n\xa0\x1a'
    for number, record, cells in below:
        body = to_width(record, cells, width, sep)
        if not record.lstrip(blanks) or record.strip("\ufeff\r\n") == header:
            continue  # A blank row, or the header again where two files were joined.
        if body is None:
            raise InputError(
                f"row {number} has {cells} cells, but the header (row {layout.header_row}) has "
                f"{width}. Put quotes round cells that contain {sep!r}, name every column, or "
                "set --sep or --header-row"
            )
        if cells < named:
            short.append(number)
        rows.append(number)
        yield body
    if short:
        notes.append(
            f"Rows with fewer cells than the header: {len(short):,}, the first being row "
            f"{short[0]}. Their last cells were read as blank."
        )


def _batches(bodies: Iterable[str], characters: int = _BATCH_CHARACTERS) -> Iterator[list[str]]:
    batch, size = [], 0
    for body in bodies:
        batch.append(body)
        size += len(body) + _STRING_OVERHEAD
        if size >= characters:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _parse(data: bytes, width: int, sep: str) -> pa.Table:
    names = [str(i) for i in range(width)]
    return pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=sep, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )
