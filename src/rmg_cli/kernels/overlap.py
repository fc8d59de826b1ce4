"""Chosen entries of Z Zᵀ, where every row of Z has the same number of entries."""

import numpy as np

from rmg_cli.kernels.backend import Array, Backend
from rmg_cli.kernels.cpu.backend import CpuBackend
from rmg_cli.kernels.cpu.jit import lean_kernel

_SLAB = 2**25  # elements of a temporary array on the GPU


def overlaps(columns: Array, values: Array, width: int, others: Array, backend: Backend) -> Array:
    """The inner products (n, k) of each row of Z with its rows `others` (n, k).

    Z is n × width, and holds float32 `values` (n, e) at int32 `columns` (n, e). A column that
    repeats within a row adds up.
    """
    xp, n = backend.xp, len(others)
    products = xp.empty(others.shape, np.float32)
    cost = others.shape[1] * columns.shape[1]
    if isinstance(backend, CpuBackend):

        def fill(start: int, stop: int) -> None:
            _fill(columns, values, others, start, stop, np.zeros(width, np.float32), products)

        backend.share(fill, n, 8 * n * cost)
        return products

    step = max(1, _SLAB // max(width, cost))
    for start in range(0, n, step):
        rows = slice(start, min(start + step, n))
        offsets = xp.arange(rows.stop - start)[:, None] * width
        cells = (offsets + columns[rows]).ravel()
        dense = xp.bincount(cells, values[rows].ravel(), len(offsets) * width)
        theirs = dense[offsets[:, :, None] + columns[others[rows]]]
        products[rows] = (theirs * values[others[rows]]).sum(axis=2)
    return products


@lean_kernel
def _fill(
    columns: np.ndarray,
    values: np.ndarray,
    others: np.ndarray,
    start: int,
    stop: int,
    dense: np.ndarray,
    products: np.ndarray,
) -> None:
    entries = range(columns.shape[1])
    for row in range(start, stop):
        for entry in entries:
            dense[columns[row, entry]] += values[row, entry]
        for place in range(others.shape[1]):
            other, total = others[row, place], 0.0
            for entry in entries:
                total += dense[np.uint32(columns[other, entry])] * values[other, entry]
            products[row, place] = total
        for entry in entries:
            dense[columns[row, entry]] = 0
