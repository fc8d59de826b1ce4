"""The rates of the nearest-anchor search and of a large matrix product, on one thread."""

import timeit

import numpy as np
from threadpoolctl import threadpool_limits

from rmg_cli.kernels import get_backend

N, M, WIDTH, SIDE = 9298, 1860, 32, 2048


def search_rates():
    """Billions of operations a second: the product, the nearest anchor, the nearest three."""
    rng, backend = np.random.default_rng(0), get_backend(n_jobs=1)
    table, targets = (rng.standard_normal(shape, "f4") for shape in [(WIDTH, N), (1, WIDTH, M)])
    columns, square = np.arange(WIDTH, dtype="i4")[None], rng.standard_normal((SIDE, SIDE), "f4")
    work = [
        (SIDE**3, lambda: square @ square),
        (N * M * WIDTH, lambda: backend.nearest(table, columns, targets, 1)),
        (N * M * WIDTH, lambda: backend.nearest(table, columns, targets, 3)),
    ]
    with threadpool_limits(1):
        return [2e-9 * size / min(timeit.repeat(run, number=1, repeat=15)) for size, run in work]
