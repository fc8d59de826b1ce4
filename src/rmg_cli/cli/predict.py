"""`rmg predict`: label new rows from a table that has labels."""

from pathlib import Path

import click

from rmg_cli.cli.flags import Command, flags
from rmg_cli.cli.label import OutputOptions
from rmg_cli.cli.startup import importing
from rmg_cli.errors import InputError
from rmg_cli.labeling.options import LabelOptions
from rmg_cli.tables.options import FileOptions


@click.command(cls=Command)
@click.argument("new", type=Path)
@click.option(
    "--from", "file", type=Path, required=True, metavar="FILE", help="The labelled table."
)
@click.option(
    "--new-embeddings",
    type=Path,
    metavar="FILE.npy",
    help="For NEW, what --embeddings is for --from.",
)
@flags(OutputOptions, "output")
@flags(LabelOptions, "options")
@flags(FileOptions, "file_options", "Reading the files", required=["target"])
def predict(
    new: Path,
    file: Path,
    new_embeddings: Path | None,
    output: OutputOptions,
    options: LabelOptions,
    file_options: FileOptions,
) -> None:
    """Label the rows of NEW from an earlier, labelled table.

    NEW needs that table's columns, in any order, but not its target. The same table and --seed
    always give the same answers.
    """
    with importing():
        from rmg_cli.api.label import label_source
        from rmg_cli.cli.listener import printing
        from rmg_cli.labeling.sources import FileSource
        from rmg_cli.tables.embeddings import require_both_embeddings

    if output.out.exists() and file.exists() and output.out.samefile(file):
        raise InputError(f"--out {output.out} is the labelled table, which is never overwritten")
    require_both_embeddings(file_options.embeddings, new_embeddings)
    earlier, source = FileSource(file), FileSource(new, output.out, output.force)
    with source.blamed():  # A wrong path is found before the fit.
        pass
    with printing(output.out, options.jobs) as listener:
        result = label_source(earlier, options, file_options, listener, for_new_rows=True)
        result.predict_into(source, listener, new_embeddings)
