"""One of `simplex_sweeps`. Lanes hold classes while neighbours are added, then rows to project."""

from typing import Any

import numpy as np

from rmg_cli.kernels.cpu.jit import inline, kernel
from rmg_cli.kernels.cpu.simd import (
    ALL_DOUBLE_LANES,
    DOUBLE_LANES,
    fma,
    lanes_at_most,
    load,
    load_one,
    splat,
    store,
    where_less,
)


@inline
def _project(tile: np.ndarray, k: int) -> None:
    """Project each lane of k vectors onto the simplex, by Michelot's rising threshold."""
    zero, one = splat(0.0), splat(1.0)
    top = load(tile, 0)
    for j in range(1, k):
        value = load(tile, j * DOUBLE_LANES)
        top = where_less(top, value, value, top)
    # Measured from the largest, the entries that survive keep their digits at any size of costs.
    threshold = splat(-1.0)
    for _ in range(k + 1):
        total, count = zero - one, zero
        for j in range(k):
            value = load(tile, j * DOUBLE_LANES) - top
            total = total + where_less(threshold, value, value, zero)
            count = count + where_less(threshold, value, one, zero)
        risen = total / count
        if lanes_at_most(risen, threshold) == ALL_DOUBLE_LANES:
            break
        threshold = where_less(threshold, risen, risen, threshold)
    for j in range(k):
        value = load(tile, j * DOUBLE_LANES) - top - threshold
        store(tile, j * DOUBLE_LANES, where_less(zero, value, value, zero))


@kernel
def sweep(
    walk: Any,
    rows: np.ndarray,
    costs: np.ndarray,
    workspace: np.ndarray,
    momentum: float,
    old: np.ndarray,
    new: np.ndarray,
    Y: np.ndarray,
) -> None:
    starts, others, weights = walk
    means, tile = workspace[0], workspace[1]
    k, lanes = np.uint64(costs.shape[1]), np.uint64(DOUBLE_LANES)  # unsigned indices never wrap
    width = (k + lanes - np.uint64(1)) // lanes * lanes
    for first in range(0, len(rows), DOUBLE_LANES):
        count = np.uint64(min(DOUBLE_LANES, len(rows) - first))
        for lane in range(count):
            row = rows[first + np.int64(lane)]
            for j in range(np.uint64(0), k, lanes):
                total = splat(0.5) * load(old, np.uint64(row) * k + j)
                for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                    neighbour = load(old, np.uint64(others[entry]) * k + j)
                    total = fma(load_one(weights, entry), neighbour, total)
                store(means, lane * width + j, total)
        for lane in range(count):
            at = np.uint64(rows[first + np.int64(lane)])
            for j in range(k):
                tile[j * lanes + lane] = means[lane * width + j] - costs[at, j]
        _project(tile, costs.shape[1])
        for lane in range(count):
            at = np.uint64(rows[first + np.int64(lane)])
            for j in range(k):
                projected = tile[j * lanes + lane]
                new[at * k + j] = projected + momentum * (projected - Y[at, j])
                Y[at, j] = projected
