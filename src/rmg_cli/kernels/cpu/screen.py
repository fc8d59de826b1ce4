"""The first stage of a quick search for short lists: rounded points settle most rows."""

from typing import Any

import numpy as np

from rmg_cli.kernels.cpu.jit import inline, kernel
from rmg_cli.kernels.cpu.rounded import FAR, FINEST_STEP, LARGEST_SCORE, TOP_LEVEL, tile_scores
from rmg_cli.kernels.cpu.search import OPEN, SHORT_LIST, keep_keys
from rmg_cli.kernels.cpu.simd import (
    LANES,
    aligned_zeros,
    as_integers,
    fma,
    greater,
    greatest_lane,
    least_lane,
    lesser,
    load,
    load_one,
    splat,
    store,
    where_less,
)
from rmg_cli.kernels.cpu.tiles import TILE

RUN_OF_ROWS = 1024  # if its first rows mostly stay open, so does the whole run
FEWEST = 64  # rows and targets; with fewer, rounding them costs as much as it saves
_RESOLVED = 100  # squared steps, and one for each feature: nearer, rounding may have chosen


def keys_fit(width: int, m: int) -> bool:
    return m <= 2**14 and LARGEST_SCORE * width << index_bits(m) < FAR


def index_bits(m: int) -> int:
    return (m - 1).bit_length()


def new_workspace(width: int, m: int) -> tuple[Any, ...]:
    n_words = -(-width // 4)
    return (
        np.arange(width, dtype=np.int32),
        np.empty(width, np.float32),
        aligned_zeros((n_words + 2, LANES), np.int32),
        np.zeros((m + 1, n_words), np.int32),  # the last is padding, and stays 0
        np.empty(m + TILE, np.int32),
        np.empty(m + TILE, np.int32),
        np.empty((SHORT_LIST, LANES), np.int32),
        np.int32(index_bits(m)),
    )


@inline
def _extent(values: np.ndarray, least: Any, most: Any) -> Any:
    """Stretch the vectors `least` and `most` over the finite `values`."""
    for first in range(0, len(values), LANES):
        some = load(values, min(first, len(values) - LANES))
        least = lesser(least, some)
        most = greater(most, where_less(some, splat(np.float32(np.inf)), some, most))
    return least, most


@inline
def _round(
    points: np.ndarray, columns: np.ndarray, first: int, grid: Any, words: np.ndarray
) -> None:
    """Pack a block of points into `words`, whose last two vectors get |x|² and the offsets."""
    low, step = grid
    n_words, per_step = len(words) - 2, splat(np.float32(1) / step)
    sums = squares = packed = splat(np.int32(0))
    for feature in range(len(columns)):
        above = load(points, columns[feature] * points.shape[1] + first) - load_one(low, feature)
        # Beside 2²³, float32 holds whole numbers only, in its lowest bits.
        level = as_integers(fma(above, per_step, splat(np.float32(2**23))))
        level = level & splat(np.int32(TOP_LEVEL))
        sums, squares = sums + level, squares + level * level
        packed = packed + (level << splat(np.int32(8 * (feature & 3)))) if feature & 3 else level
        store(words, (feature >> 2) * LANES, packed)
    store(words, n_words * LANES, squares)
    store(words, (n_words + 1) * LANES, squares - sums * splat(np.int32(TOP_LEVEL - 1)))


@kernel
def screen(
    points: np.ndarray,
    columns: np.ndarray,
    targets: np.ndarray,
    start: int,
    stop: int,
    workspace: tuple[Any, ...],
    indices: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Settle those of rows start to stop that the grid can, and leave the rest OPEN."""
    in_order, low, words, packed, ids, starts, keys, bits = workspace
    (_, width, m), (_, k, n), n_words = targets.shape, indices.shape, len(words) - 2
    for graph in range(len(columns)):
        own_columns, own_targets = columns[graph], targets[graph]
        step = np.float32(0)
        for feature in range(width):
            least, most = splat(np.float32(np.inf)), splat(np.float32(-np.inf))
            least, most = _extent(points[own_columns[feature]], least, most)
            least, most = _extent(own_targets[feature], least, most)
            low[feature] = least_lane(least)
            step = max(step, (greatest_lane(most) - low[feature]) / np.float32(TOP_LEVEL))
        if step < FINEST_STEP:
            continue

        used = first = 0
        for target in range(m):
            if target % LANES == 0:
                first = min(target, m - LANES)
                _round(own_targets, in_order, first, (low, step), words)
            for word in range(n_words):
                # 31 − t in each byte; the high bits stop a borrow from the next.
                packed[target, word] = (0x9F9F9F9F - words[word, target - first]) ^ 0x80808080
            ids[used], starts[used] = target, (words[n_words, target - first] >> 1 << bits) + target
            used += own_targets[0, target] < np.inf
        for slot in range(used, used + TILE):
            ids[slot], starts[slot] = m, FAR

        row = start
        while row < stop and used > SHORT_LIST * TILE:
            first, end = min(row, n - LANES), min(row + LANES, stop)
            _round(points, own_columns, first, (low, step), words)
            far = splat(np.int32(FAR))
            kept = (far, far, far)
            for slot in range(0, used, TILE):
                kept = keep_keys(kept, tile_scores(words, packed, ids, starts, slot, bits), k)
            store(keys, 0, kept[0])
            store(keys, LANES, kept[1])
            store(keys, 2 * LANES, kept[2])
            settled = 0  # with k = 1, the second nearest shows whether the targets are crowded
            for lane in range(row - first, end - first):
                offset, at = words[n_words + 1, lane], np.uint64(first + lane)
                if 2 * (keys[max(k, 2) - 1, lane] >> bits) + offset >= _RESOLVED + width:
                    settled += 1
                    for rank in range(k):
                        squared = max(2 * (keys[rank, lane] >> bits) + offset, 0)
                        indices[graph, rank, at] = keys[rank, lane] & ((1 << bits) - 1)
                        distances[graph, rank, at] = np.float32(squared) * step * step
            is_futile = row % RUN_OF_ROWS == 0 and 2 * settled < LANES
            for tried in range(row, end if is_futile else 0):
                indices[graph, 0, tried] = OPEN
            row += RUN_OF_ROWS if is_futile else LANES
