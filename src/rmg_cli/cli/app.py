"""The `rmg` command: gathers the subcommands and turns bad input into exit status 2."""

import pkgutil
import sys
from importlib import import_module

import typer

from rmg_cli import cli
from rmg_cli.errors import InputError

app = typer.Typer(
    help="Semi-supervised classification: run experiments, and label your own tables.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

for found in pkgutil.iter_modules(cli.__path__):
    if found.name != "app" and hasattr(m := import_module(f"rmg_cli.cli.{found.name}"), "register"):
        m.register(app)


def main() -> None:
    try:
        app()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
