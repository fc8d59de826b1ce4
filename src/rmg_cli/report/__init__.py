"""From recorded trials to tables, statistics, figures, a page and regression checks."""

from pathlib import Path

from rmg_cli.experiment.record import read_record
from rmg_cli.report.paper import VERDICTS, tally
from rmg_cli.report.results import Results


def publish(folder: Path) -> None:
    """Write the tables of the record in `folder` beside it, and print those its config names."""
    results = Results(read_record(folder))
    results.write(folder)
    results.show()
    if results.record.swept:
        from rmg_cli.report.figures import plots_of  # a plain run does without matplotlib

        for plot in plots_of(results):
            plot.write(folder)
    for comparison in results.comparisons:
        counts = tally(comparison)
        if verdicts := [f"{verdict} {counts[verdict]}" for verdict in VERDICTS if counts[verdict]]:
            print(f"Against the paper: {', '.join(verdicts)} ({folder / comparison.name}.md)")
