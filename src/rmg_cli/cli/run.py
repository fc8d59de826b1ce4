"""`rmg run`: run an experiment, then print and write its tables."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from rmg_cli.cli import file_options

ConfigName = Annotated[
    str | None, typer.Argument(help="A YAML file, or a shipped config: quick, table3...")
]


def _option(help: str, metavar: str, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar)


def register(app: typer.Typer) -> None:
    app.command()(run)


def run(
    config: ConfigName = None,
    out: Annotated[Path | None, _option("Where to write; results/NAME by default.", "DIR")] = None,
    datasets: Annotated[str | None, _option("Run on these data sets only.", "A,B")] = None,
    methods: Annotated[str | None, _option("Run these methods only.", "A,B")] = None,
    settings: Annotated[
        list[str] | None,
        _option("Change the config: runs=5, methods.RMG.params.k_g=50.", "KEY=VALUE", "--set"),
    ] = None,
    device: Annotated[str | None, _option("cpu, cuda or auto.", "D")] = None,
    jobs: Annotated[int, _option("Trials to run side by side; -1 is one a core.", "N")] = 1,
    cluster: Annotated[str | None, _option("Run on this Dask scheduler.", "ADDRESS")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Reuse no stored trial.")] = False,
    export: Annotated[
        bool, typer.Option("--export", help="Also write splits and predictions.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check and show the config; run nothing.")
    ] = False,
    data: Annotated[Path | None, _option("Compare the methods on your own file.", "FILE")] = None,
    target: file_options.Target = None,
    unlabeled: file_options.Unlabeled = None,
    drop: file_options.Drop = None,
    features: file_options.Features = None,
    encoding: file_options.Encoding = None,
    sep: file_options.Sep = None,
    decimal: file_options.Decimal = None,
    header_row: file_options.HeaderRow = None,
    sheet: file_options.Sheet = None,
    match_case: file_options.MatchCase = None,
) -> None:
    """Run an experiment, and print and write its tables."""
    carry_out(locals())


def carry_out(options: dict[str, Any], sweep: tuple[list[str], list[str]] | None = None) -> None:
    """Do what `run`'s options say; `rmg sweep` adds its parameters and their values."""
    with _importing():
        import yaml

        from rmg_cli.errors import InputError
        from rmg_cli.experiment.progress import say
        from rmg_cli.experiment.request import Request
        from rmg_cli.experiment.runner import count_trials, run_experiment
        from rmg_cli.experiment.schema import FILE_KEYS
        from rmg_cli.report import publish

    where = {key: options[key] for key in ("jobs", "cluster")}
    if where["jobs"] == 0 or (where["cluster"] and where["jobs"] != 1):
        raise InputError("give --jobs a number other than 0, or give --cluster, but not both")
    request = Request.start(options["config"], options["data"], {k: options[k] for k in FILE_KEYS})
    request.narrow(options["datasets"], options["methods"])
    request.set(options["settings"] or [], options["device"])
    if sweep:
        request.sweep(*sweep)
    request.require_heeded(options["settings"] or [])
    config, out = request.config, options["out"] or request.folder

    if options["dry_run"]:
        trials = count_trials(config, **where)
        typer.echo(yaml.safe_dump(config.resolved(), sort_keys=False, allow_unicode=True), nl=False)
        typer.echo(f"# {trials} trials, to be written to {out}")
        return
    try:
        record = run_experiment(
            config, out, fresh=options["fresh"], export=options["export"], **where
        )
    except KeyboardInterrupt:
        say("Interrupted. Finished trials are stored; run again, without --fresh, to resume.")
        raise
    publish(out)
    say(f"Results are in {out}")
    gc.freeze()  # spares the interpreter a last search for garbage
    raise typer.Exit(0 if record.complete else 1)


@contextmanager
def _importing() -> Iterator[None]:
    """Hide the libraries' objects from the collector, whose passes over them would be timed."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
