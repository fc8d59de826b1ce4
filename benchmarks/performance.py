"""Measure speed and update docs/reference/performance.md. Name sections to redo only those."""

import os
import subprocess
import sys
import tempfile
import timeit
import warnings
from pathlib import Path
from statistics import geometric_mean
from unittest.mock import patch

import runner_overhead
from common import (
    LARGE_SETS,
    alone,
    cell,
    duration,
    fashion_mnist,
    instruction_sets,
    ours,
    race,
    real,
    seconds,
    table,
)
from recall import recall
from scaling import scaling
from search_rate import search_rates

from rmg_cli import RMG
from rmg_cli.experiment.execution.machine import Machine
from rmg_cli.experiment.storage.record import read_record
from rmg_cli.graphs.neighbours import KnnGraph
from rmg_cli.kernels import get_backend, thread_count
from rmg_cli.kernels.cpu.backend import CpuBackend
from rmg_cli.methods import method_class

PAGE = Path(__file__).parents[1] / "docs" / "reference" / "performance.md"
RMG_COMMAND = Path(sys.executable).with_name("rmg")
HELD_OUT = [
    "leaf_id_flavia", "cells", "hmda", "email", "credit_data", "stackoverflow", "healthinsurance",
]  # fmt: skip


def _race_rmg(is_held_out):
    from ready_made import faiss_rmg, scikit_learn_rmg

    contenders = {"rmg": ours(RMG, n_anchors=0.1), "faiss": faiss_rmg, "other": scikit_learn_rmg}
    if is_held_out:
        problems = list(map(real, HELD_OUT))
    else:
        problems = [*map(real, LARGE_SETS), fashion_mnist(10_000)]
    return {
        problem.name: [*race(problem, contenders, 3 if len(problem.X) > 8000 else 15).values()]
        for problem in problems
    }


def _speed_ups(is_held_out):
    rows, means = [], []
    for instructions, variables in instruction_sets().items():
        ratios = []
        for name, results in alone(_race_rmg, is_held_out, **variables).items():
            ratios.append(min(results[1:])[0] / results[0][0])
            rows.append([instructions, name, *map(cell, results), f"{ratios[-1]:.1f}×"])
        means.append(f"**{geometric_mean(ratios):.1f}×** with {instructions}")
    return f"""\
{table(rows, ["Instructions", "Data", "rmg", "faiss", "scikit-learn", "Speed-up"])}

The geometric mean of the speed-ups over the faster peer is {" and ".join(means)}."""


def ready_made():
    return f"""\
The peers are the same method built from faiss and from scikit-learn (`benchmarks/ready_made.py`),
with 100 graphs and the paper's settings. They place anchors with three Lloyd steps and solve
directly, where ours has its [defaults](methods.md#anchorgraphreg-and-rmg). Times are medians over
15 splits, or 3 above 8,000 rows. RMG's search and defaults were developed on these six sets:

{_speed_ups(is_held_out=False)}

The next seven tables, of 1,907 to 8,802 rows and 20 to 79 columns, were held out. They were timed
on two versions of the code. The first timing led to a change in the solver, which was developed on
other tables.

{_speed_ups(is_held_out=True)}"""


def search():
    rows = []
    for instructions, variables in instruction_sets().items():
        product, *rates = alone(search_rates, **variables)
        rows.append(
            [instructions, f"{product:.0f}", *(f"{r:.0f} ({r / product:.1f}×)" for r in rates)]
        )
    return f"""\
The table shows billions of operations a second on one thread, for 9,298 rows, 1,860 anchors and 32
columns. The matrix product is OpenBLAS on two float32 matrices of side 2,048. Bytes allow four
times its rate.

{table(rows, ["Instructions", "Matrix product", "Nearest anchor", "Nearest three"])}"""


def _race_faiss():
    from peers import PEERS

    problem, results = fashion_mnist(), {}
    for name, peers in PEERS.items():
        contenders = {"rmg": ours(method_class(name)), "faiss": peers["faiss"]}
        results[name] = [*race(problem, contenders, 5, warm_up=50_000).values()]
    return results


def _exact_accuracies(names):
    """On the splits of `_race_faiss`."""
    problem = fashion_mnist()
    with patch.object(CpuBackend, "exact_search_rows", len(problem.X)):
        graph = KnnGraph.build(problem.X, 10, get_backend())
    with patch.object(KnnGraph, "build", return_value=graph):
        results = race(problem, {name: ours(method_class(name)) for name in names}, 5, warm_up=0)
    return {name: accuracy for name, (_, accuracy) in results.items()}


def neighbour_graphs():
    from peers import PEERS

    usps, small, large, exact = real("usps"), [], [], _exact_accuracies(PEERS)
    for name, peers in PEERS.items():
        results = race(usps, {"rmg": ours(method_class(name))} | peers, 5)
        own = results.pop("rmg")
        cells = [cell(results[peer]) if peer in results else "none" for peer in PEERS["GFHF"]]
        small.append([name, cell(own), *cells, f"{min(results.values())[0] / own[0]:.1f}×"])
    for instructions, variables in instruction_sets().items():
        for name, (own, peer) in alone(_race_faiss, **variables).items():
            cells = cell(own), cell(peer), f"{exact[name]:.1f}%", f"{peer[0] / own[0]:.1f}×"
            large.append([instructions, name, *cells])
    return f"""\
Times include building a graph with ten neighbours, and are medians over 5 splits. The peers are in
`benchmarks/peers.py`. The faiss version takes 128 principal components and `IVF512,Flat`, both
trained on 20,000 rows, with four probes, and then SciPy's conjugate gradients on all threads.
fashion_mnist has 70,000 rows and 784 columns:

{table(large, ["Instructions", "Method", "rmg", "faiss", "Exact graph", "Speed-up"])}

On usps, our search is exact. The other peers are `LabelPropagation` and `LabelSpreading`, and
GraphLearning's `laplace`, `randomwalk` and `poisson`.

{table(small, ["Method", "rmg", *PEERS["GFHF"], "Speed-up"])}"""


def _command(folder, *arguments, **variables):
    """Seconds and peak gigabytes of one `rmg` command."""
    environment = os.environ | {"RMG_CACHE_DIR": folder} | variables
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    # A child's peak starts at its parent's, so a small process stands between.
    script = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, **%r); "
    script = script % silent + "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    command = [sys.executable, "-c", script, RMG_COMMAND, *arguments]
    took, peak = seconds(lambda: subprocess.check_output(command, cwd=folder, env=environment))
    return took, int(peak) / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def commands():
    usps = real("usps")
    model = RMG().fit(usps.X, usps.labels())
    one_row = sorted(timeit.repeat(lambda: model.predict(usps.X[:1]), number=1, repeat=201))[100]
    with tempfile.TemporaryDirectory() as folder:
        first = _command(folder, "run", "quick", NUMBA_CACHE_DIR=folder)[0]
        again = _command(folder, "run", "quick", "--fresh", NUMBA_CACHE_DIR=folder)[0]
        took, peak = _command(folder, "run", "table3", "--out", "table3")
        fits = read_record(Path(folder, "table3")).rows["seconds"].sum()
        usage = min(_command(folder, "--help")[0] for _ in range(5))
    rows = [
        ["`predict` on one row, RMG with 100 graphs on usps", duration(one_row)],
        ["`rmg --help`", duration(usage)],
        ["`rmg run quick`, first run, with compiling", duration(first)],
        ["`rmg run quick --fresh`, later runs", duration(again)],
        ["`rmg run table3`", f"{duration(took)} ({duration(fits)} in fits), peak {peak:.2f} GB"],
    ]
    for what, milliseconds in runner_overhead.measure().items():
        rows.append([f"1,000 tiny trials: {what}", f"{milliseconds:.2f} ms per trial"])
    return table(rows, ["Task", "Time"])


SECTIONS = {
    ready_made: "RMG against faiss and scikit-learn",
    search: "Nearest-anchor search",
    neighbour_graphs: "GFHF, LLGC and Poisson",
    recall: "The neighbour search",
    commands: "Commands and single rows",
    scaling: "From 100 rows to a million",
}


def replace_section(title, text):
    """Put `text` under the page's heading `title`, and keep every other section as it is."""
    sections = PAGE.read_text("utf-8").split("\n## ")
    titles = [section.partition("\n")[0] for section in sections]
    sections[titles.index(title)] = f"{title}\n\n{text}\n"
    PAGE.write_text("\n## ".join(sections), "utf-8")


def main():
    warnings.simplefilter("ignore")
    machine = Machine.this(thread_count())
    for measure, title in SECTIONS.items():
        if measure.__name__ in (sys.argv[1:] or [measure.__name__]):
            text = f"{measure()}\n\nHardware: {machine.cpu}, {machine.threads} threads."
            print(title, text, sep="\n\n", flush=True)
            replace_section(title, text)


if __name__ == "__main__":
    main()
