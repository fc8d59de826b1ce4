"""`rmg label`: fill in the missing labels of the user's own table."""

from pathlib import Path

import click

from rmg_cli.cli.flags import Command, flags
from rmg_cli.cli.startup import importing
from rmg_cli.labeling.options import LabelOptions
from rmg_cli.options import Options, option
from rmg_cli.tables.options import FileOptions


class OutputOptions(Options):
    out: Path = option("Where to write: .csv, .tsv, .xlsx or .parquet.", "FILE", ...)
    force: bool = option("Replace --out if it exists.", default=False)


@click.command(cls=Command)
@click.argument("file", type=Path)
@flags(OutputOptions, "output")
@flags(LabelOptions, "options")
@flags(FileOptions, "file_options", "Reading the file", required=["target"])
def label(
    file: Path, output: OutputOptions, options: LabelOptions, file_options: FileOptions
) -> None:
    """Fill in missing labels, and choose rows to label next.

    FILE is a CSV, TSV, xlsx, Parquet or ARFF table. A blank or ? in --target is a missing label.
    With no labels yet, start with --suggest 20.
    """
    with importing():
        from rmg_cli.api.label import label_source
        from rmg_cli.cli.listener import printing
        from rmg_cli.labeling.sources import FileSource

    source = FileSource(file, output.out, output.force)
    with printing(output.out, options.jobs) as listener:
        label_source(source, options, file_options, listener)
