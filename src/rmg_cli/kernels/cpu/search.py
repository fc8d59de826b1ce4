"""Nearest-target search for short lists, which stay in registers, and for single rows.

Distances are handled as integers, which float32 bits of one sign order like. A *key* has the target
in its low bits, so that a minimum keeps both.
"""

from typing import Any

import numpy as np

from rmg_cli.kernels.cpu.jit import inline, kernel
from rmg_cli.kernels.cpu.simd import (
    LANES,
    as_integers,
    greater,
    lesser,
    load_one,
    splat,
    store,
    where_less,
)
from rmg_cli.kernels.cpu.tiles import TILE, exact_distances, fill_block, fill_tiles

SHORT_LIST = 3
OPEN = -1  # the first index of a row that is still to be searched


@inline
def keep_key(kept: Any, key: Any) -> Any:
    first, second, third = kept
    second, third = lesser(second, greater(first, key)), lesser(third, greater(second, key))
    return lesser(first, key), second, third


@inline
def keep_keys(kept: Any, six: Any, k: int) -> Any:
    """If k is 1, a tile offers only its nearest, and the later keys are only about right."""
    a, b, c, d, e, f = six
    if k == 1:
        return keep_key(kept, lesser(lesser(lesser(a, b), lesser(c, d)), lesser(e, f)))
    for key in six:
        kept = keep_key(kept, key)
    return kept


@kernel
def search_short(
    points: np.ndarray,
    columns: np.ndarray,
    targets: np.ndarray,
    start: int,
    stop: int,
    index_mask: int,
    workspace: tuple[np.ndarray, ...],
    indices: np.ndarray,
    distance_bits: np.ndarray,
) -> None:
    """Search for the OPEN ones of rows start to stop; lists are (B, k, n), up to SHORT_LIST.

    Distances lose the bits of `index_mask` to keys. If it is 0, targets are tracked apart.
    """
    block, tiles, ids, lanes, rows = workspace
    k, far, nobody = indices.shape[1], as_integers(splat(np.float32(np.inf))), splat(np.int32(0))
    high = splat(np.int32(~index_mask))
    for graph in range(len(columns)):
        n_open = 0
        for row in range(start, stop):
            rows[n_open] = row
            n_open += indices[graph, 0, row] == OPEN
        n_tiles = fill_tiles(targets[graph], np.bool_(True), tiles, ids) if n_open else 0
        for first in range(0, n_open, LANES):
            count = min(LANES, n_open - first)
            fill_block(points, columns[graph], rows, first, count, block)
            kept, i, j, last = (far, far, far), nobody, nobody, nobody
            for tile in range(n_tiles if index_mask else 0):
                a, b, c, d, e, f = exact_distances(block, tiles, tile)
                slot = tile * TILE
                keys = (
                    (as_integers(a) & high) + load_one(ids, slot),
                    (as_integers(b) & high) + load_one(ids, slot + 1),
                    (as_integers(c) & high) + load_one(ids, slot + 2),
                    (as_integers(d) & high) + load_one(ids, slot + 3),
                    (as_integers(e) & high) + load_one(ids, slot + 4),
                    (as_integers(f) & high) + load_one(ids, slot + 5),
                )
                kept = keep_keys(kept, keys, k)
            for tile in range(0 if index_mask else n_tiles):
                slot = tile * TILE
                for distance in exact_distances(block, tiles, tile):
                    bits, target = as_integers(distance), load_one(ids, slot)
                    last = where_less(bits, kept[1], j, where_less(bits, kept[2], target, last))
                    j = where_less(bits, kept[0], i, where_less(bits, kept[1], target, j))
                    i = where_less(bits, kept[0], target, i)
                    kept, slot = keep_key(kept, bits), slot + 1
            for position, vector in enumerate((*kept, i, j, last)):
                store(lanes, position * LANES, vector)
            for lane in range(count):
                at = np.uint64(rows[first + lane])
                for rank in range(k):
                    key = lanes[rank, lane]
                    indices[graph, rank, at] = lanes[SHORT_LIST + rank, lane] + (key & index_mask)
                    distance_bits[graph, rank, at] = key & ~index_mask


@kernel
def search_rows(
    points: np.ndarray,
    columns: np.ndarray,
    targets: np.ndarray,
    sums: np.ndarray,
    indices: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Search one row at a time: quicker than tiles when there are too few to fill the lanes."""
    (n_graphs, width, m), last = targets.shape, indices.shape[1] - 1
    for graph in range(n_graphs):
        own_indices, own_distances = indices[graph], distances[graph]
        for row in range(points.shape[1]):
            for target in range(m):
                sums[target] = 0
            for feature in range(width):
                value = points[columns[graph, feature], row]
                for target in range(m):
                    difference = value - targets[graph, feature, target]
                    sums[target] += difference * difference
            for rank in range(last + 1):
                own_indices[rank, row], own_distances[rank, row] = 0, np.inf
            worst = np.float32(np.inf)
            for target in range(m):
                if sums[target] < worst:
                    insert(own_indices, own_distances, row, target, sums[target])
                    worst = own_distances[last, row]


@inline
def insert(
    indices: np.ndarray, distances: np.ndarray, row: int, target: int, distance: float
) -> None:
    """Put a target in a row's sorted list, if it is near enough; lists are (k, n)."""
    at, last = np.uint64(row), len(indices) - 1
    rank = last
    while rank >= 0:
        here = np.uint64(rank)
        held = distances[here, at]
        if held < distance or (held == distance and indices[here, at] <= target):
            break
        if rank < last:
            indices[np.uint64(rank + 1), at] = indices[here, at]
            distances[np.uint64(rank + 1), at] = held
        rank -= 1
    if rank < last:
        indices[np.uint64(rank + 1), at], distances[np.uint64(rank + 1), at] = target, distance
