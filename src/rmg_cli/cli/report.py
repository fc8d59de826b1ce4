"""`rmg report`: rebuild tables, figures and one HTML page from recorded trials."""

from pathlib import Path

import click

from rmg_cli.cli.startup import importing


@click.command()
@click.argument("folders", nargs=-1, required=True, type=Path)
@click.option(
    "--out",
    type=Path,
    help="The page, or a folder for report.html. By default the one folder given, else results.",
)
@click.option(
    "--presentation",
    metavar="CONFIG",
    help="Use this config's `presentation` in place of the recorded one.",
)
def report(folders: tuple[Path, ...], out: Path | None, presentation: str | None) -> None:
    """Rebuild tables, figures and one HTML page from recorded trials.

    FOLDERS are result folders, or a folder that holds them.
    """
    with importing():
        from rmg_cli.cli.printing import print_results, print_table
        from rmg_cli.experiment.config.load import load_presentation
        from rmg_cli.report.page import result_folders, write_report

    page = out or (folders[0] if len(folders) == 1 else Path("results"))
    if page.suffix.lower() not in (".html", ".htm"):
        page /= "report.html"
    look = load_presentation(presentation) if presentation else None
    for section in write_report(result_folders(list(folders)), page, presentation=look):
        print_results(section.results)
        for table in section.results.comparisons:
            print_table(table)
    print(f"Report: {page}")
