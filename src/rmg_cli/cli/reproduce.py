"""`rmg reproduce`: run every shipped experiment and write one report."""

import sys
from pathlib import Path

import click

from rmg_cli.cli.startup import importing

EXPERIMENTS = [
    *("table2", "table3", "table3_unit", "table4", "figure2", "figure3", "table5"),
    *("dense_graph", "reverse_prediction", "beyond", "tables", "text"),
]


@click.command()
@click.option(
    "--out",
    type=Path,
    metavar="DIR",
    default="results",
    show_default=True,
    help="Gets report.html and a folder for each experiment.",
)
@click.option("--fresh", is_flag=True, help="Ignore stored trials.")
def reproduce(out: Path, fresh: bool) -> None:
    """Redo the paper's tables and figures, and more, on one page."""
    with importing():
        from rmg_cli.api.run import run
        from rmg_cli.cli.printing import print_results
        from rmg_cli.experiment.config.load import load_config
        from rmg_cli.report.page import write_report

    configs, incomplete = [load_config(name) for name in EXPERIMENTS], []
    for at, config in enumerate(configs, 1):
        print(f"[{at}/{len(configs)}] {config.title or config.name}", file=sys.stderr)
        if not run(config, out=out / config.name, fresh=fresh).complete:
            incomplete.append(config.name)
    page = out / "report.html"
    for section in write_report([out / config.name for config in configs], page, together=False):
        print_results(section.results)
    print(f"Report: {page}")
    if incomplete:
        print(f"error: the report marks gaps in {', '.join(incomplete)}", file=sys.stderr)
        sys.exit(1)
