"""`rmg sweep`: vary parameters, and write a table and figures."""

from inspect import signature
from typing import Annotated, Any

import typer

from rmg_cli.cli.run import carry_out, run


def register(app: typer.Typer) -> None:
    # The command takes its own two options, then all of run's.
    *own, _ = signature(sweep).parameters.values()

    def command(**options: Any) -> None:
        sweep(**options)

    shared = signature(run).parameters.values()
    command.__signature__ = signature(run).replace(parameters=[*own, *shared])  # type: ignore[attr-defined]
    app.command("sweep", help=sweep.__doc__)(command)


def sweep(
    param: Annotated[
        list[str],
        typer.Option(
            help="A method's parameter, labeled_fraction or labels_per_class. Repeat for a grid.",
            metavar="NAME",
        ),
    ],
    values: Annotated[
        list[str] | None,
        typer.Option(
            help="One list for each --param; k_g and k_f have the paper's.", metavar="A,B"
        ),
    ] = None,
    **options: Any,
) -> None:
    """Vary a parameter; write a table and figures. `--param k_g` alone gives Figure 2."""
    from rmg_cli.experiment.request import PAPER_SWEEPS

    if options["config"] is None and options["data"] is None:
        options["config"] = PAPER_SWEEPS.get(param[0], PAPER_SWEEPS["k_g"])
    carry_out(options, (param, values or []))
