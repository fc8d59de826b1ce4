"""Writing CSV and TSV."""

import csv
import gzip
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from rmg_cli.files import escape_formula
from rmg_cli.tables.raw import TextLayout, as_text
from rmg_cli.tables.read.delimited import records, to_width
from rmg_cli.tables.read.text import is_gzipped, open_text
from rmg_cli.tables.write.added import AddedColumns, header_and_rows

_BUFFER_BYTES = 1 << 18
# A spreadsheet may run a cell that begins so, unless it is only signs or a signed amount.
_FORMULA = r"^[=@+\-\t\r]"
_INERT = (
    r"^([=@+\-/ ]+|[+-]([^\pL\pN\s]?[\d., ]+([eE][+-]?\d+)? ?[\pL%\p{Sc}°]*|(?i:inf(inity)?)))$"
)
_SIGNED_WORD = r"^[+-]\pL+$"  # such as +ve, which can call nothing


def extend_text(
    source: Path, out: Path, layout: TextLayout, added: AddedColumns, *, decimal: str
) -> None:
    """Copy the file's own text, so that its encoding, quotes and line ends all survive."""
    sep, width = layout.sep, layout.width
    raw_cell = re.compile(r'{0}((?:"(?:[^"]++|"")*+")?[^{0}]*)'.format(re.escape(sep)))

    def split(body: str) -> list[str]:
        plain, quote, rest = body.partition('"')  # The pattern is slow, so it starts here.
        *cells, last = plain.split(sep)
        return cells + raw_cell.findall(sep + last + quote + rest)

    @cache
    def new_cells(quotes_numbers: bool) -> list[str]:
        """Each data row's added cells, joined."""
        columns = (
            _quoted(
                _added_text(column, decimal, as_typed=True),
                sep,
                quotes_text if pa.types.is_string(column.type) else quotes_numbers,
            )
            for column in added.columns
        )
        return pc.binary_join_element_wise(*columns, sep).to_pylist()

    def extend_header(body: str) -> str:
        text = body.removeprefix("\ufeff")
        cells = dict(enumerate(split(text), layout.has_row_names))
        names = pa.array(map(escape_formula, added.new_names.values()), pa.string())
        cells.update(
            zip(added.new_names, _quoted(names, sep, quotes_text).to_pylist(), strict=True)
        )
        return body.removesuffix(text) + sep.join(cells.values())

    header, quotes_text, are_appended = None, False, min(added.places) >= width
    data_rows, done = [*added.rows.tolist(), None], 0
    with (
        open_text(source, layout.encoding) as lines,
        _create_text(out, layout.encoding) as to,
    ):
        for number, record, n_cells in records(lines, sep):
            body = record.rstrip("\r\n")
            line_end = record[len(body) :]
            if number == layout.header_row:
                header = body.removeprefix("\ufeff")
                quotes_text = all(cell.startswith('"') for cell in split(header))
            if number == data_rows[done]:
                body = to_width(body, n_cells, width, sep) or ""
                new = new_cells(quotes_text and body.count('"') >= 2 * width)[done]
                body = sep.join(
                    (body, new) if are_appended else added.insert(split(body), split(new))
                )
                done += 1
            elif body.removeprefix("\ufeff") == header:  # also where two files were joined
                body = extend_header(body)
            elif n_cells >= width:  # A rectangle stays one; a title, or Excel's sep=; stays as is.
                body += sep * (len(added.header) - n_cells)
            to.write(body + line_end)


def _quoted(cells: pa.Array, sep: str, always: bool) -> pa.Array:
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    if always:
        return quoted
    special = rf'[\x{{{ord(sep):x}}}"\r\n]' + "|^$" * (sep == " ")  # R reads a run of spaces as one
    return pc.if_else(pc.match_substring_regex(cells, special), quoted, cells)


def write_text(
    out: Path, cells: pa.Table, added: AddedColumns, *, sep: str, decimal: str, was_text: bool
) -> None:
    """Cells from a text file stay as they are. Other formats' text must not become a formula."""
    new = [_added_text(column, decimal, as_typed=was_text) for column in added.columns]
    added = replace(added, header=[*map(escape_formula, added.header)], columns=new)
    table = added.join(cells.columns if was_text else [*map(_inert_text, cells.columns)])
    with _create_text(out, "utf-8") as stream:
        csv.writer(stream, delimiter=sep).writerows(header_and_rows(table))


@contextmanager
def _create_text(path: Path, encoding: str) -> Iterator[IO[str]]:
    with path.open("wb", _BUFFER_BYTES) as file:
        # Given the path, gzip would record the draft's name as that of the unpacked file.
        packed: Any = gzip.GzipFile("", "wb", 3, file) if is_gzipped(path) else file
        with io.TextIOWrapper(packed, encoding, newline="") as stream:
            yield stream


def _added_text(column: pa.Array, decimal: str, as_typed: bool) -> pa.Array:
    """`as_typed` keeps a harmless label equal to the one in the file's own column."""
    text = _inert_text(column).fill_null("")
    if pa.types.is_floating(column.type):
        return pc.replace_substring(text, ".", decimal)
    if as_typed:
        plain = as_text(column).fill_null("")
        return pc.if_else(pc.match_substring_regex(plain, _SIGNED_WORD), plain, text)
    return text


def _inert_text(column: pa.Array) -> pa.Array:
    """The cells as text, with an apostrophe before any that a spreadsheet would run."""
    text = as_text(column)
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_nan(column.cast(pa.float64())), None, text)
    if pa.types.is_primitive(column.type):
        return text
    is_formula, is_inert = (pc.match_substring_regex(text, p) for p in (_FORMULA, _INERT))
    escaped = pc.binary_join_element_wise("'", text, "")
    return pc.if_else(pc.and_not(is_formula, is_inert), escaped, text)
