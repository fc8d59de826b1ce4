"""Nearest-target search for long lists, which stay in memory: dense, and sparse."""

import numpy as np

from rmg_cli.kernels.cpu.jit import kernel
from rmg_cli.kernels.cpu.search import insert
from rmg_cli.kernels.cpu.simd import (
    DOUBLE_LANES,
    LANES,
    lanes_at_most,
    load,
    load_one,
    lowest_bit,
    splat,
    store,
)
from rmg_cli.kernels.cpu.tiles import TILE, exact_distances, expanded_distances, fill_block


@kernel
def merge_nearest(
    points: np.ndarray,
    columns: np.ndarray,
    tiles: np.ndarray,
    ids: np.ndarray,
    spans: np.ndarray,
    exact: bool,
    mutual: bool,
    workspace: tuple[np.ndarray, ...],
    lists: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """For each span (start, stop, first tile, last tile), offer those targets to those rows.

    `lists` is (indices (k, n), distances (k, n), worst (n + LANES,)); `worst` repeats each
    list's last distance. If `mutual`, the targets are the points themselves: only those before
    a row are measured, and each distance goes to both lists.
    """
    block, lane_distances, rows = workspace
    indices, distances, worst = lists
    last = len(indices) - 1
    for span in range(len(spans)):
        start, stop = spans[span, 0], spans[span, 1]
        for first in range(start, stop, LANES):
            count = min(LANES, stop - first)
            norms = fill_block(points, columns, rows, first, count, block)
            present = (1 << count) - 1
            end = spans[span, 3]
            if mutual:
                end = min(end, (first + LANES) // TILE + 1)
            for tile in range(spans[span, 2], end):
                if exact:
                    six = exact_distances(block, tiles, tile)
                else:
                    six = expanded_distances(block, norms, tiles, tile)
                store(lane_distances, 0, six[0])
                store(lane_distances, LANES, six[1])
                store(lane_distances, 2 * LANES, six[2])
                store(lane_distances, 3 * LANES, six[3])
                store(lane_distances, 4 * LANES, six[4])
                store(lane_distances, 5 * LANES, six[5])
                for position in range(TILE):
                    slot = tile * TILE + position
                    measured = load(lane_distances, position * LANES)
                    for_rows = lanes_at_most(measured, load(worst, first)) & present
                    for_target = 0
                    if mutual:
                        later = present & (-1 << min(max(slot + 1 - first, 0), LANES))
                        for_rows &= later
                        for_target = lanes_at_most(measured, load_one(worst, slot)) & later
                    while for_rows:
                        lane = lowest_bit(for_rows)
                        for_rows &= for_rows - 1
                        row = first + lane
                        insert(indices, distances, row, ids[slot], lane_distances[position, lane])
                        worst[row] = distances[last, row]
                    while for_target:
                        lane = lowest_bit(for_target)
                        for_target &= for_target - 1
                        insert(
                            indices, distances, slot, first + lane, lane_distances[position, lane]
                        )
                        worst[slot] = distances[last, slot]


@kernel
def search_sparse(
    rows: tuple[np.ndarray, np.ndarray, np.ndarray],
    by_column: tuple[np.ndarray, np.ndarray, np.ndarray],
    norms: np.ndarray,
    start: int,
    stop: int,
    sums: np.ndarray,
    indices: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Search for rows start to stop of the B n; see `Backend.nearest_sparse`."""
    row_starts, row_columns, row_values = rows
    column_starts, column_targets, column_values = by_column
    (_, k, n), m = indices.shape, len(sums)
    last_empty = -1
    for stacked in range(start, stop):
        graph, row = stacked // n, stacked % n
        own_indices, own_distances = indices[graph], distances[graph]
        if row_starts[stacked] == row_starts[stacked + 1]:
            # On a few of the columns most rows are empty, and all those have one answer.
            if last_empty >= graph * n:
                for rank in range(k):
                    own_indices[rank, row] = own_indices[rank, last_empty % n]
                    own_distances[rank, row] = own_distances[rank, last_empty % n]
                continue
            last_empty = stacked
        for target in range(m):
            sums[target] = norms[graph, target]
        own_norm = 0.0
        for entry in range(row_starts[stacked], row_starts[stacked + 1]):
            column, value = row_columns[entry], row_values[entry]
            own_norm += value * value
            for other in range(column_starts[column], column_starts[column + 1]):
                at = np.uint64(other)
                sums[np.uint64(column_targets[at] - graph * m)] -= 2 * value * column_values[at]
        bound = np.inf
        for first in range(0, m, DOUBLE_LANES):
            if first + DOUBLE_LANES <= m and not lanes_at_most(load(sums, first), splat(bound)):
                continue
            for target in range(first, min(first + DOUBLE_LANES, m)):
                if sums[target] < bound:
                    distance = np.float32(max(sums[target] + own_norm, 0.0))
                    insert(own_indices, own_distances, row, target, distance)
                    bound = own_distances[k - 1, row] - own_norm
