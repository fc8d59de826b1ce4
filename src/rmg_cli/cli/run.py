"""`rmg run` and `rmg sweep`: run an experiment, then print and write its tables."""

import sys

import click

from rmg_cli.cli.flags import Command, flags
from rmg_cli.cli.startup import importing
from rmg_cli.experiment.options import Overrides, RunOptions, SweepOverrides
from rmg_cli.tables.options import FileOptions


def _run(
    config_name: str | None, options: RunOptions, overrides: Overrides, file_options: FileOptions
) -> None:
    with importing():
        import yaml

        from rmg_cli.api.run import run
        from rmg_cli.cli.printing import print_results
        from rmg_cli.experiment.config.overrides import configure
        from rmg_cli.experiment.execution.progress import say
        from rmg_cli.experiment.runner import open_experiment
        from rmg_cli.experiment.storage.folder import default_folder
        from rmg_cli.report.paper import count_verdicts

    config, changes = configure(config_name, overrides, file_options)
    out = options.out or default_folder(config, changes)
    if options.dry_run:
        with open_experiment(config, options, download=False) as experiment:
            print(yaml.safe_dump(config.resolved(), sort_keys=False, allow_unicode=True), end="")
            print(f"# {experiment.n_trials} trials, to be written to {out}")
        return
    try:
        results = run(config, out=out, **options.model_dump(exclude={"out", "dry_run"}))
    except KeyboardInterrupt:
        say("Interrupted. Finished trials are stored; run again, without --fresh, to resume.")
        raise
    print_results(results)
    for table in results.comparisons:
        if counts := [f"{verdict} {n}" for verdict, n in count_verdicts(table).items()]:
            print(f"Against the paper: {', '.join(counts)} ({out / table.name}.md)")
    say(f"Results are in {out}")
    sys.exit(0 if results.complete else 1)


def _command(name: str, overrides: type[Overrides], help: str) -> click.Command:
    command = flags(FileOptions, "file_options", "Reading the file")(_run)
    command = flags(overrides, "overrides", "Changing the config")(command)
    command = flags(RunOptions, "options")(command)
    command = click.argument("config_name", metavar="[CONFIG]", required=False)(command)
    help += "\n\nCONFIG is a YAML file, or a shipped config: quick, table3..."
    return click.command(name, Command, help=help)(command)


run = _command("run", Overrides, "Run an experiment, and print and write its tables.")
sweep = _command(
    "sweep",
    SweepOverrides,
    "Vary a parameter; write tables and figures. `--param k_g` alone gives the paper's Figure 2.",
)
