"""The speed and memory of the reverse-prediction methods and LapRLS.

python benchmarks/reverse_speed.py kmeans    usps and 20news, beside scikit-learn's KMeans
python benchmarks/reverse_speed.py memory    the kernel methods' peak memory on 70,000 × 784
python benchmarks/reverse_speed.py sizes     100 to a million rows: dense, binary and sparse
"""

import argparse
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from common import Problem, cell, duration, image_like, ours, race, real, seconds, table, words
from sklearn.cluster import KMeans

from rmg_cli.methods import method_class

SIX = ["ORP", "OORP", "KORP", "KOORP", "LOORP", "LapRLS"]


def binary(n):
    dense = image_like(n, 64)
    return Problem(f"{n:,} × 64 binary", (dense.X > 0).astype(np.float32), dense.truth)


KINDS = {
    "dense": lambda n: image_like(n, 64),
    "binary": binary,
    "sparse": lambda n: words(n, 50_000, 40),
}


def contenders(names, device):
    return {name: ours(method_class(name), device=device) for name in names}


def k_means(X, y, seed):
    return KMeans(y.max() + 1, random_state=seed).fit(X).labels_


def against_k_means(options):
    rows = []
    for name in ("usps", "20news"):
        results = race(real(name), {"": k_means} | contenders(options.methods, options.device), 5)
        baseline, _ = results.pop("")
        cells = [f"{duration(took)} ({took / baseline:.2f}×)" for took, _ in results.values()]
        rows.append([name, duration(baseline), *cells])
    print(table(rows, ["Set", "KMeans", *options.methods]))


def fit_70_000(name, device):
    problem = image_like(70_000, 784)
    X, y = problem.X.astype(np.float64), problem.labels()
    problem.X = None
    took, labels = seconds(lambda: contenders([name], device)[name](X, y, 0))
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return [name, cell((took, problem.accuracy(labels, y))), f"{peak / 1e9:.2f} GB"]


def memory(options):
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = [pool.submit(fit_70_000, name, options.device).result() for name in options.methods]
    print(table(rows, ["Method", "Fit", "Peak of the process, with X"]))


def sizes(options):
    rows = []
    for kind in options.kinds:
        for n in options.rows:
            problem = KINDS[kind](n)
            results = race(
                problem, contenders(options.methods, options.device), 3 if n < 1e4 else 1
            )
            rows.append([problem.name, *map(cell, results.values())])
    print(table(rows, ["Data", *options.methods]))


if __name__ == "__main__":
    parts = {"kmeans": against_k_means, "memory": memory, "sizes": sizes}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--methods", nargs="+", default=SIX, choices=SIX)
    parser.add_argument("--kinds", nargs="+", default=list(KINDS), choices=KINDS)
    parser.add_argument("--rows", nargs="+", default=[10**i for i in range(2, 7)], type=int)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()

    parts[options.part](options)
