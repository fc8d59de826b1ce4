"""`rmg report`: rebuild tables, figures and one HTML page from recorded trials."""

from pathlib import Path
from typing import Annotated

import typer


def register(app: typer.Typer) -> None:
    app.command()(report)


def report(
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="DIR", help="Result folders, or a folder that holds them."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            help="The page, or a folder for report.html.",
            show_default="the one DIR given, else results",
        ),
    ] = None,
) -> None:
    """Rebuild tables, figures and one HTML page from recorded trials."""
    from rmg_cli.report.page import result_folders, write_report

    page = out or (folders[0] if len(folders) == 1 else Path("results"))
    if page.suffix.lower() not in (".html", ".htm"):
        page /= "report.html"
    for section in write_report(result_folders(folders), page):
        section.results.show()
        for table in section.results.comparisons:
            table.show()
    print(f"Report: {page}")
