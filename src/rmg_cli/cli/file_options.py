"""The options that say how to read a user's file, for every command that takes one."""

from typing import Annotated

import typer


def _option(help: str, metavar: str) -> typer.models.OptionInfo:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Reading the file")


Target = Annotated[
    str | None, _option("The column of labels (in .npz and .mat: their key).", "COLUMN")
]
Unlabeled = Annotated[
    list[str] | None,
    _option("Also means 'no label', like a blank or ?. Pass '' if nothing else does.", "VALUE"),
]
Drop = Annotated[list[str] | None, _option("Columns to leave out; * is a wildcard.", "A,B")]
Features = Annotated[
    list[str] | None,
    _option("Use only these columns (in .npz and .mat: the matrix's key).", "A,B"),
]
Encoding = Annotated[str | None, _option("Text encoding, if not UTF-8: cp1252, utf-16...", "NAME")]
Sep = Annotated[str | None, _option("Cell separator: one character, or 'tab'.", "CHAR")]
Decimal = Annotated[str | None, _option("Decimal mark: . or ,", "CHAR")]
HeaderRow = Annotated[int | None, _option("The row of column names, counted from 1.", "N")]
Sheet = Annotated[str | None, _option("A workbook's sheet: its name, or its number.", "NAME")]
MatchCase = Annotated[bool | None, _option("Whether labels Aa and aa are two classes.", "")]
