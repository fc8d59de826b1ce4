"""`rmg reproduce`: run every shipped experiment and write one report."""

import sys
from pathlib import Path
from typing import Annotated

import typer

EXPERIMENTS = [
    *("table2", "table3", "table4", "figure2", "figure3", "table5"),
    *("dense_graph", "reverse_prediction", "beyond"),
]


def register(app: typer.Typer) -> None:
    app.command()(reproduce)


def reproduce(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Gets report.html and a folder for each experiment.")
    ] = Path("results"),
    fresh: Annotated[bool, typer.Option("--fresh", help="Ignore stored trials.")] = False,
) -> None:
    """Redo every table and figure of the paper, and the further comparisons, on one page."""
    from rmg_cli.experiment.config import load_config
    from rmg_cli.experiment.runner import run_experiment
    from rmg_cli.report.page import write_report

    configs, incomplete = [load_config(name) for name in EXPERIMENTS], []
    for at, config in enumerate(configs, 1):
        print(f"[{at}/{len(configs)}] {config.title or config.name}", file=sys.stderr)
        if not run_experiment(config, out / config.name, fresh=fresh).complete:
            incomplete.append(config.name)
    page = out / "report.html"
    for section in write_report([out / config.name for config in configs], page, together=False):
        section.results.show()
    print(f"Report: {page}")
    if incomplete:
        print(f"error: the report marks gaps in {', '.join(incomplete)}", file=sys.stderr)
        raise typer.Exit(1)
