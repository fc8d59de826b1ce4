"""Problems, timing and printing for the speed benchmarks."""

import gzip
import multiprocessing
import os
import platform
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy import sparse
from tabulate import tabulate

from rmg_cli.datasets import load_named, scale

LARGE_SETS = ["segmentation", "waveform40", "yaleb", "usps", "20news"]


@dataclass
class Problem:
    name: str
    X: np.ndarray
    truth: np.ndarray
    labels_per_class: int | None = None

    def labels(self, seed=0):
        """A tenth of each class keeps its labels, unless `labels_per_class` is set."""
        y = np.full(len(self.truth), -1)
        order = np.random.default_rng(seed).permutation(len(y))
        for label in np.unique(self.truth):
            rows = order[self.truth[order] == label]
            y[rows[: self.labels_per_class or max(1, len(rows) // 10)]] = label
        return y

    def accuracy(self, predicted, y):
        return 100 * (predicted == self.truth)[y < 0].mean()


def real(name):
    """A catalogued set, scaled and shuffled as the runner does it."""
    data = load_named(name)
    order = np.random.default_rng(0).permutation(len(data.y))
    return Problem(name, scale(data.X, "minmax")[order], data.y[order])


def fashion_mnist(n=70_000):
    """The first n images (Xiao, Rasul and Vollgraf 2017), from 0 to 1, in float32."""
    folder = Path(os.environ["RMG_DATA_MIRROR"], "fashion_mnist")

    def read(kind, header):
        files = (folder / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k"))
        parts = (gzip.decompress(file.read_bytes())[header:] for file in files)
        return np.frombuffer(b"".join(parts), np.uint8)

    X = read("images-idx3", 16).reshape(-1, 784)[:n] / np.float32(255)
    name = "fashion_mnist" if n == 70_000 else f"fashion_mnist, {n:,} rows"
    return Problem(name, X, read("labels-idx1", 8)[:n].astype(int))


def image_like(n, d):
    """Ten classes on a curved surface of 12 dimensions, with a little noise, in float32."""
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 10, n)
    centres, bend = rng.normal(size=(10, 12)), rng.normal(size=(12, d)) / 4
    X = np.empty((n, d), np.float32)
    for start in range(0, n, 10_000):
        part = centres[truth[start : start + 10_000]]
        surface = np.tanh((part + rng.normal(size=part.shape)) @ bend)
        X[start : start + 10_000] = surface + 0.1 * rng.standard_normal(surface.shape, np.float32)
    return Problem(f"{n:,} × {d} dense", X, truth)


def words(n, d, per_row):
    """Word indicators from ten topics, with Zipf's frequencies; sparse."""
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 10, n)
    ranks = (d ** rng.random((n, per_row))).astype(int) - 1
    topics = np.where(rng.random(ranks.shape) < 0.6, truth[:, None], 10)
    columns = np.array([rng.permutation(d) for _ in range(11)])[topics, ranks]
    rows = np.repeat(np.arange(n), per_row)
    X = sparse.csr_array((np.ones(len(rows)), (rows, columns.ravel())), shape=(n, d)).sign()
    return Problem(f"{n:,} × {d:,} sparse", X, truth)


def seconds(work):
    """Return the time that `work()` takes, and its result."""
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def instruction_sets():
    """The variables that hold every library to each set of vector instructions."""
    from rmg_cli.kernels.cpu.simd import FEATURES

    if "+avx512f" not in FEATURES:
        return {"AVX2" if "+avx2" in FEATURES else platform.machine(): {}}
    return {
        # The OpenBLAS inside faiss takes newer processors for old ones, unless it is told.
        "AVX-512": {"OPENBLAS_CORETYPE": "SkylakeX"},
        "AVX2": {
            "NUMBA_CPU_NAME": "haswell",
            "NUMBA_CPU_FEATURES": "+avx2,+fma",
            "OPENBLAS_CORETYPE": "Haswell",
            "FAISS_SIMD_LEVEL": "AVX2",
            "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
        },
    }


def alone(function, *arguments, **variables):
    """Call a function in a new process, with these environment variables."""
    with (
        patch.dict(os.environ, variables, PYTHONWARNINGS="ignore"),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
    ):
        return process.submit(function, *arguments).result()


def race(problem, contenders, runs, clock=time.perf_counter, warm_up=2000):
    """Each contender's median seconds and mean accuracy, taking turns on the same splits.

    A contender is a function of (X, y, seed) that returns a label for every row. Each first
    runs untimed on `warm_up` rows, so that no compiling is counted.
    """
    results = {name: [] for name in contenders}
    part = Problem(problem.name, problem.X[:warm_up], problem.truth[:warm_up])
    for label_rows in contenders.values() if warm_up else ():
        label_rows(part.X, part.labels(), 0)
    for run in range(runs):
        y = problem.labels(run)
        for name, label_rows in contenders.items():
            start = clock()
            predicted = label_rows(problem.X, y, run)
            results[name].append((clock() - start, problem.accuracy(predicted, y)))
    return {
        name: (np.median([took for took, _ in own]), np.mean([right for _, right in own]))
        for name, own in results.items()
    }


def ours(method, **params):
    """One of our estimators as a contender."""

    def label_rows(X, y, seed):
        model = method(**params)
        if "random_state" in model.get_params():
            model.set_params(random_state=seed)
        return model.fit(X, y).transduction_

    return label_rows


def cell(result):
    took, accuracy = result
    return f"{duration(took)} ({accuracy:.1f}%)"


def duration(took):
    return f"{1000 * took:.3g} ms" if took < 0.9995 else f"{took:.3g} s"


def table(rows, headers):
    return tabulate(rows, headers, "github", disable_numparse=True)
