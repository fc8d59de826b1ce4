"""Writing Excel workbooks. Each cell has its own type, so no text becomes a formula or a link."""

import datetime as dt
import io
import math
import re
import zipfile
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from rmg_cli.errors import InputError
from rmg_cli.tables.limits import check_limit
from rmg_cli.tables.raw import SheetLayout, as_text
from rmg_cli.tables.write.added import AddedColumns, header_and_rows
from rmg_cli.tables.xlsx import Package, SheetXml

_TIME_FORMATS = {
    dt.datetime: "yyyy-mm-dd hh:mm:ss",
    dt.date: "yyyy-mm-dd",
    dt.time: "hh:mm:ss",
    dt.timedelta: "[h]:mm:ss",
}
_TIME_TYPES = tuple(_TIME_FORMATS)
_DAY_ZERO = dt.datetime(1899, 12, 30)
_FIRST_TRUE_DAY = 61  # Before it, Excel counts a 29 February 1900.
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}_)")
# An .xlsx file may hold no macros. The order of calculation may name a cell that is replaced.
_LEFT_OUT = "vbaProject|calcChain"


def check_fits_workbook(cells: pa.Table, columns: int) -> None:
    advice = "write CSV or Parquet instead"
    check_limit(cells.num_rows, 1_048_575, "rows for a workbook", advice)
    check_limit(columns, 16_384, "columns for a workbook", advice)
    check_limit(cells.num_rows * cells.num_columns, 10_000_000, "cells for a workbook", advice)
    for column in cells.columns:
        if not pa.types.is_primitive(column.type):
            longest = pc.max(pc.utf8_length(as_text(column))).as_py() or 0
            check_limit(longest, 32_767, "characters in one cell of a workbook", advice)


def extend_workbook(source: Path, out: Path, layout: SheetLayout, added: AddedColumns) -> None:
    """Copy the workbook, with its other sheets, formats and formulas, and add the new cells."""
    values = added.by_row(added.columns)
    new_cells = {row: dict(zip(added.places, values[row], strict=True)) for row in values}
    new_cells |= dict.fromkeys(layout.header_rows, added.new_names)
    with zipfile.ZipFile(source) as archive:
        package = Package(archive)
        changes: dict[str, Iterable[bytes] | None] = {}
        for name in archive.namelist():
            if re.search(_LEFT_OUT, name):
                changes[name] = None
            elif name.endswith(("[Content_Types].xml", "workbook.xml.rels")):
                xml = re.sub(rf"<[^>]*({_LEFT_OUT})[^>]*/>".encode(), b"", archive.read(name))
                plain = b"openxmlformats-officedocument.spreadsheetml.sheet.main"
                changes[name] = [xml.replace(b"ms-excel.sheet.macroEnabled.main", plain)]
        part = package.sheets[layout.name]
        sheet = SheetXml(archive.read(part))
        start = _with_dimension(sheet.xml[: sheet.start], len(layout.grid), len(added.header))
        changes[part] = chain([start], _extended(sheet, new_cells))
        package.copy(out, changes)


def _extended(sheet: SheetXml, new_cells: dict[int, dict[int, Any]]) -> Iterator[bytes]:
    """The sheet from its first row on. `new_cells` has values by row number, and then by column."""
    copied, closing = sheet.start, sheet.tag(b"</row>")
    for row in sheet.rows():
        if values := new_cells.pop(row.number, None):
            new = {
                i: sheet.tag(_cell(f"{xl_col_to_name(i)}{row.number}", value).encode())
                for i, value in values.items()
            }
            is_after = sheet.width(row.content) <= min(new)  # so the row need not be parsed
            cells = ({-1: row.content} if is_after else sheet.cells(row.content)) | new
            tag = re.sub(rb"""\sspans=["'][^"']*["']|/(?=>)""", b"", row.tag)
            content = b"".join(cells[i] for i in sorted(cells))
            yield sheet.xml[copied : row.start] + tag + content + closing
            copied = row.end
    if new_cells:
        raise InputError(f"row {min(new_cells)} is not where it should be; write CSV instead")
    yield sheet.xml[copied:]


def write_workbook(out: Path, table: pa.Table) -> None:
    """XlsxWriter makes the empty workbook. It would put the rows in temporary files first."""
    with xlsxwriter.Workbook(empty := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for i, code in enumerate(_TIME_FORMATS.values()):  # Styles are numbered as they are used.
            sheet.write_blank(0, i, None, book.add_format({"num_format": code}))
    with zipfile.ZipFile(empty) as archive:
        package = Package(archive)
        part = package.sheets[sheet.name]
        package.copy(out, {part: _filled(SheetXml(archive.read(part)), table)})


def _filled(sheet: SheetXml, table: pa.Table) -> Iterator[bytes]:
    yield _with_dimension(sheet.xml[: sheet.start], table.num_rows + 1, table.num_columns)
    letters = [*map(xl_col_to_name, range(table.num_columns))]
    for number, row in enumerate(header_and_rows(table), 1):
        digits = str(number)
        cells = "".join(map(_cell, [letter + digits for letter in letters], row))
        yield f'<row r="{number}">{cells}</row>'.encode()
    yield sheet.xml[sheet.end :]


def _with_dimension(start: bytes, rows: int, columns: int) -> bytes:
    """Some readers stop at the size that a sheet declares."""
    declared = f'dimension ref="A1:{xl_col_to_name(columns - 1)}{rows}"'.encode()
    return re.sub(rb"""dimension\s+ref=["'][^"']*["']""", declared, start)


def _cell(address: str, value: Any) -> str:
    start = f'<c r="{address}"'
    if isinstance(value, float) and math.isfinite(value):
        return f"{start}><v>{value}</v></c>"
    if isinstance(value, bool):
        return f'{start} t="b"><v>{value:d}</v></c>'
    if isinstance(value, (int, Decimal)) and len(str(value).lstrip("-")) <= 15:
        return f"{start}><v>{value}</v></c>"
    if value is None or value == "" or value != value:
        return f"{start}/>"
    if isinstance(value, _TIME_TYPES) and (days := _days(value)) is not None:
        style = next(i for i, kind in enumerate(_TIME_TYPES, 1) if isinstance(value, kind))
        return f'{start} s="{style}"><v>{days}</v></c>'
    text = escape(_NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", str(value)))
    return f'{start} t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'


def _days(moment: Any) -> float | None:
    """Excel's number for a date, a time or a duration; None if it has none."""
    if isinstance(moment, dt.timedelta):
        return moment / dt.timedelta(days=1)
    if getattr(moment, "tzinfo", None):
        return None
    if isinstance(moment, dt.time):
        return _days(dt.datetime.combine(_DAY_ZERO, moment) - _DAY_ZERO)
    zero = _DAY_ZERO if isinstance(moment, dt.datetime) else _DAY_ZERO.date()
    days = (moment - zero) / dt.timedelta(days=1)
    return days if days >= _FIRST_TRUE_DAY else None
