"""`rmg datasets`: list the named data sets, and download them ahead of time."""

from typing import Annotated

import typer


def register(app: typer.Typer) -> None:
    group = typer.Typer()
    group.callback(invoke_without_command=True)(datasets)
    group.command()(fetch)
    app.add_typer(group, name="datasets")


def datasets(context: typer.Context) -> None:
    """List the data sets, with their shapes; `rmg datasets fetch` downloads them."""
    if context.invoked_subcommand:
        return
    from inspect import signature

    from tabulate import tabulate

    from rmg_cli.datasets import BUILT_IN, CATALOGUE, cache_dir

    rows = [
        [name, *entry.shape, entry.whereabouts(), entry.about] for name, entry in CATALOGUE.items()
    ]
    rows += [[name, *entry.shape, "built in", entry.about] for name, entry in BUILT_IN.items()]
    typer.echo(tabulate(rows, ["name", "rows", "columns", "classes", "where", "about"]) + "\n")
    for name, generator in BUILT_IN.items():
        if params := signature(generator.load).parameters.values():
            typer.echo(f"{name} takes " + ", ".join(f"{p.name}={p.default}" for p in params))
    typer.echo(f"Downloads are kept in {cache_dir() / 'data'}")


def fetch(
    names: Annotated[list[str] | None, typer.Argument(help="By default, all of them.")] = None,
) -> None:
    """Download data sets and check them. Exits 1 if any cannot be had."""
    from rmg_cli.datasets import CATALOGUE, DatasetUnavailable, check_named
    from rmg_cli.datasets.download import obtain

    wanted = [name.strip() for name in ",".join(names or CATALOGUE).split(",") if name.strip()]
    for name in wanted:
        check_named(name)
    missing = False
    for name in wanted:
        try:
            files = CATALOGUE[name].files if name in CATALOGUE else []
            paths = [str(obtain(name, file)) for file in files]
            typer.echo(f"{name}: {', '.join(paths) or 'built in'}")
        except DatasetUnavailable as error:
            typer.echo(f"error: {error}", err=True)
            missing = True
    raise typer.Exit(int(missing))
