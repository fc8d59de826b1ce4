"""Every method from 100 rows to a million: time, and memory beyond X."""

import threading
from pathlib import Path

import numpy as np
import psutil
from common import Problem, alone, duration, image_like, ours, seconds, table, words

from rmg_cli.methods import METHODS, method_class

FIGURE = Path(__file__).parents[1] / "docs" / "reference" / "scaling.png"
SIZES = [100, 1000, 10_000, 100_000, 1_000_000]


def binary(n):
    indicators = words(n, 100, 6)
    return Problem("binary", indicators.X.astype(np.float32).toarray(), indicators.truth)


KINDS = {
    "Dense, 256 columns": lambda n: image_like(n, 256),
    "Sparse, 50,000 columns, 60 words a row": lambda n: words(n, 50_000, 60),
    "Binary, 100 columns, many repeated rows": binary,
}


def _measure(kind, name):
    """Seconds at each size, then the accuracy and the peak gigabytes beyond X at the largest."""
    make, fit = KINDS[kind], ours(method_class(name))
    warm_up = make(2000)
    fit(warm_up.X, warm_up.labels(), 0)
    process, times = psutil.Process(), []
    before = peak = process.memory_info().rss

    def watch():
        nonlocal peak
        while not threading.Event().wait(0.02):
            peak = max(peak, process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    for n in SIZES:
        problem = make(n)
        X, y, peak = problem.X, problem.labels(), 0  # making the data has a peak of its own
        runs = [seconds(lambda X=X, y=y: fit(X, y, 0)) for _ in range(3 if n <= 1000 else 1)]
        times.append(min(took for took, _ in runs))
    own = X.nbytes if isinstance(X, np.ndarray) else X.data.nbytes + X.indices.nbytes
    return times, problem.accuracy(runs[0][1], y), (peak - before - own) / 1e9


def scaling():
    from matplotlib.figure import Figure

    figure = Figure((12, 4.6), layout="constrained")
    rows, growth = {name: [name] for name in METHODS}, []
    for axes, kind in zip(figure.subplots(1, 3, sharey=True), KINDS, strict=True):
        for number, name in enumerate(METHODS):
            times, accuracy, memory = alone(_measure, kind, name)
            growth.append(times[-1] / times[-2])
            rows[name].append(f"{duration(times[-1])} ({accuracy:.1f}%), {memory:.2f} GB")
            print(name, *map(duration, times), sep="  ", flush=True)
            axes.loglog(SIZES, times, "o-" if number < 10 else "s--", label=name, markersize=3)
        axes.set(title=kind.partition(",")[0], xlabel="rows")
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("seconds to fit")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    figure.savefig(FIGURE, dpi=90)
    return f"""\
Each method makes one fit with its defaults, on generated data with ten classes and 10% labels.

![Time against rows](scaling.png)

From 100,000 rows to a million, the time grows by a median factor of {np.median(growth):.1f}, \
and at most {max(growth):.1f}.
The table shows the time, the accuracy and the peak memory beyond X at a million rows.

{table(rows.values(), ["Method", *KINDS])}"""
