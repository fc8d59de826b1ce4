"""`rmg check`: run again and compare with the stored results."""

import sys
from pathlib import Path

import click

from rmg_cli.cli.startup import importing


@click.command()
@click.argument("configs", nargs=-1)
@click.option(
    "--reference",
    type=Path,
    metavar="DIR",
    default="results/reference",
    show_default=True,
    help="Holds a folder with a runs.csv for each config.",
)
@click.option("--update", is_flag=True, help="Rewrite the reference.")
def check(configs: tuple[str, ...], reference: Path, update: bool) -> None:
    """Run again, never from the store, and compare with a reference.

    CONFIGS are files or shipped names; by default, each one that has a reference.

    A cell fails if it is missing, or if its mean accuracy moved by more than
    one point (on small data sets, two rows a run). Timings never fail.
    """
    with importing():
        from rmg_cli.cli.printing import print_table
        from rmg_cli.report.regression import check_config, configs_to_check, update_reference

    all_passed = True
    for config in configs_to_check(list(configs), reference):
        result = (update_reference if update else check_config)(config, reference / config.name)
        if result.failures:
            print_table(result.failures)
        print(f"{config.name}: {result.summary}")
        all_passed &= result.passed
    sys.exit(0 if all_passed else 1)
