"""The `rmg` command: gathers the subcommands and turns bad input into exit status 2."""

import io
import sys

import typer

from rmg_cli.cli import check, datasets, label, methods, report, reproduce, run, sweep
from rmg_cli.errors import InputError

app = typer.Typer(
    help="Semi-supervised classification: run experiments, and label your own tables.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

for command in (run, sweep, label, report, check, reproduce, datasets, methods):
    command.register(app)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows may lack ± or ×
    try:
        app()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
