"""`rmg check`: run again and compare with the stored results."""

from pathlib import Path
from typing import Annotated

import typer


def register(app: typer.Typer) -> None:
    app.command()(check)


def check(
    configs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="CONFIG",
            help="Config files or shipped names.",
            show_default="each one that has a reference",
        ),
    ] = None,
    reference: Annotated[
        Path, typer.Option(metavar="DIR", help="Holds a folder with a runs.csv for each config.")
    ] = Path("results/reference"),
    update: Annotated[bool, typer.Option("--update", help="Rewrite the reference.")] = False,
) -> None:
    """Run again, never from the store, and compare with the stored results.

    A cell fails if it is missing, or if its mean accuracy moved by more than
    one point (on small data sets, two rows a run). Timings never fail.
    """
    from rmg_cli.report.regression import check_config, configs_to_check, update_reference

    action = update_reference if update else check_config
    passed = [action(c, reference / c.name) for c in configs_to_check(configs or [], reference)]
    raise typer.Exit(0 if all(passed) else 1)
