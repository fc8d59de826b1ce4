"""The screen for long lists: rounded rows pick a few candidates, which are then measured exactly.

Candidates are dealt into *spans*, and each span keeps a short list of keys for each query.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rmg_cli.kernels.cpu.jit import inline, kernel
from rmg_cli.kernels.cpu.rounded import FAR, FINEST_STEP, LARGEST_SCORE, TOP_LEVEL, tile_scores
from rmg_cli.kernels.cpu.search import SHORT_LIST, insert, keep_keys
from rmg_cli.kernels.cpu.simd import (
    LANES,
    aligned_zeros,
    fma,
    greater,
    lanes_at_most,
    lesser,
    load,
    lowest_bit,
    splat,
    store,
    sum_of_lanes,
    where_less,
)
from rmg_cli.kernels.cpu.tiles import TILE

_BITS = 7  # of a key, for the place in its span
_LONGEST_SPAN = 2**_BITS // TILE * TILE
_SPANS_PER_NEIGHBOUR = 3  # so that a span seldom holds more neighbours than it keeps
_DEVIATION = 0.58  # grid steps: what rounding does to the difference of two distances
_TRUSTING = 2.0  # up to this margin, a sample that lies on the grid speaks for all rows
_MOST_OPEN = 0.2  # of the queries; for more, a search in float32 tiles repays its layout
_NEAR = 100  # squared steps
_FINE, _FEW = 50, 1.3  # see `is_fine`
_GRID_SAMPLE = 1024  # rows
_ROOM = FAR >> _BITS + 1  # in a key, for a score, and as much for what clipping cut off
WIDEST = _ROOM // LARGEST_SCORE


class _Rounded(NamedTuple):
    """What it takes to use rounded distances as they are."""

    will_do: np.ndarray  # for each query
    offsets: np.ndarray
    unit: np.float32  # a step's square
    is_clipped: np.ndarray  # for each row; those must be measured all the same


class LongScreen:
    """A `Screen` of float32 rows (n, w). The grid holds nearly all rows, and clips the others."""

    worthwhile_share = 1.5  # even all of them

    def __init__(self, rows: np.ndarray, parallel_for: Callable[..., object]) -> None:
        (n, width), self.rows = rows.shape, rows
        ranked = np.sort(rows[:_GRID_SAMPLE], axis=0)
        low, per_step = _fit_grid(ranked)
        levels = (ranked - low) * per_step
        merges = (np.diff(ranked, axis=0) > 0) & (np.diff(levels.round(), axis=0) == 0)
        self.is_on_grid = abs(levels - levels.round()).max() < 0.01 and not merges.any()
        stored = np.zeros((n + 1, -(-width // 4) * 4), np.int8)  # the last row is padding
        self.squares, self.offsets = np.zeros((2, n + 1), np.int32)
        self.is_clipped = np.zeros(n + 1, bool)
        parts = stored, self.squares, self.offsets, self.is_clipped
        parallel_for(lambda *part: _round(rows, low, per_step, *part, *parts), n, 32 * rows.size)
        # What was cut off adds at least its square to a distance from any row inside.
        clipped = np.flatnonzero(self.is_clipped)
        for some in np.array_split(clipped, 1 + len(clipped) * width // 2**20):
            levels = (rows[some] - low.astype(np.float64)) * per_step
            excess = ((levels - levels.clip(0, TOP_LEVEL)) ** 2).sum(axis=1)
            self.squares[some] += np.minimum(excess, 2 * _ROOM).astype(np.int32)
        self.targets, self.unit = stored.view(np.int32), per_step**-2

    def __call__(
        self, queries: np.ndarray, candidates: np.ndarray, margin: float, lists: Any
    ) -> np.ndarray:
        k, n_blocks = lists[0].shape[1], -(-len(queries) // LANES)
        ids, starts = self._deal(candidates, k)
        padded = np.resize(queries, (n_blocks, LANES))
        words = aligned_zeros((n_blocks, self.targets.shape[1], LANES), np.int32)
        levels = TOP_LEVEL // 2 - self.targets[padded].view(np.int8)
        words[:] = levels.view(np.int32).transpose(0, 2, 1)
        keys = aligned_zeros((n_blocks, len(ids) * SHORT_LIST, LANES), np.int32)
        _score(words, self.targets, ids, starts, keys)

        limits, counts = np.empty((2, n_blocks, LANES), np.int32)
        offsets = self.offsets[padded]
        best = aligned_zeros((k + 1, LANES), np.int32)  # the query is a candidate too
        # On the grid, as binary data is, ties are true ones and would only fill the margin.
        steps = 0.0 if self.is_on_grid and margin <= _TRUSTING else margin * _DEVIATION
        # Very near rows can lie a step apart in every feature, so they count as farther out.
        _limit(keys, offsets + _NEAR + 4 * self.rows.shape[1], steps, best, limits, counts)
        # With as many keys in doubt as there are spans, some span has surely dropped one.
        is_open = (counts > len(ids)) | self.is_clipped[padded]
        # Where the last neighbour is many steps away and has few rivals, measuring changes little.
        is_fine = 2 * (limits >> _BITS) + offsets > (_FINE * margin) ** 2
        rounded = _Rounded(
            is_fine & (counts <= _FEW * (k + 1)), offsets, self.unit, self.is_clipped
        )
        limits[is_open] = limits.ravel()[len(queries) :] = -FAR
        open_rows = queries[is_open.ravel()[: len(queries)]]
        if len(open_rows) > _MOST_OPEN * len(queries):
            return queries
        indices, distances = lists
        distances[queries] = np.inf
        _measure(
            self.rows, padded, open_rows, ids, keys, limits, tuple(rounded), indices.T, distances.T
        )
        return queries[:0]

    def _deal(self, candidates: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows in each span, and where their keys start."""
        n_tiles = len(candidates) // (_SPANS_PER_NEIGHBOUR * (k + 1) * TILE)
        length, padding = min(max(n_tiles, 1) * TILE, _LONGEST_SPAN), len(self.rows)
        ids = np.full((-(-len(candidates) // length), length), padding, np.int32)
        ids.ravel()[: len(candidates)] = candidates
        starts = (self.squares[ids] >> 1 << _BITS) + np.arange(length, dtype=np.int32)
        starts[-1, ids[-1] == padding] = FAR
        return ids, starts


def _fit_grid(ranked: np.ndarray) -> tuple[np.ndarray, np.float32]:
    """Each feature's lowest level, and the levels in a unit. Each column of `ranked` is sorted."""
    reach = (ranked[-3] - ranked[2]) / 4
    low, high = np.maximum(ranked[0], ranked[2] - reach), np.minimum(ranked[-1], ranked[-3] + reach)
    step = max((high - low).max() / TOP_LEVEL, np.float32(FINEST_STEP))
    # A narrow feature's spare levels go to the side on which it has its tail.
    below = (ranked[len(ranked) // 2] - low) / np.maximum(high - low, step)
    return low - np.floor(below * (TOP_LEVEL - (high - low) / step)) * step, 1 / step


@kernel
def _round(
    rows: np.ndarray,
    low: np.ndarray,
    per_step: float,
    start: int,
    stop: int,
    stored: np.ndarray,
    squares: np.ndarray,
    offsets: np.ndarray,
    is_clipped: np.ndarray,
) -> None:
    zero, top, slack = np.float32(0), np.float32(TOP_LEVEL), np.float32(2)
    for row in range(start, stop):
        values, own, square, total, outside = rows[row], stored[row], 0, 0, 0
        for feature in range(len(values)):
            exact = (values[feature] - low[feature]) * per_step
            outside += (exact < -slack) | (exact > top + slack)
            exact = exact if exact > zero else zero
            level = np.int32((exact if exact < top else top) + np.float32(0.5))
            own[feature] = TOP_LEVEL // 2 - level
            square, total = square + int(np.int32(level * level)), total + int(level)
        squares[row], offsets[row] = square, square - (TOP_LEVEL - 1) * total
        is_clipped[row] = outside


@kernel
def _score(
    words: np.ndarray, targets: np.ndarray, ids: np.ndarray, starts: np.ndarray, keys: np.ndarray
) -> None:
    far = splat(np.int32(FAR))
    for span in range(len(ids)):
        for block in range(len(words)):
            kept = (far, far, far)
            for slot in range(0, ids.shape[1], TILE):
                six = tile_scores(words[block], targets, ids[span], starts[span], slot, _BITS)
                kept = keep_keys(kept, six, SHORT_LIST)
            for rank, key in enumerate(kept):
                store(keys[block], (span * SHORT_LIST + rank) * LANES, key)


@kernel
def _limit(
    keys: np.ndarray,
    offsets: np.ndarray,
    margin: float,
    best: np.ndarray,
    limits: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Each query's key `margin` steps beyond the last of its `best`, and its keys up to there."""
    last, zero, one = len(best) - 1, splat(np.int32(0)), splat(np.int32(1))
    for block in range(len(keys)):
        for rank in range(last + 1):
            store(best, rank * LANES, splat(np.int32(FAR)))
        for entry in range(keys.shape[1]):
            key = load(keys[block], entry * LANES)
            for rank in range(last + 1 if lanes_at_most(key, load(best, last * LANES)) else 0):
                held = load(best, rank * LANES)
                store(best, rank * LANES, lesser(held, key))
                key = greater(held, key)
        for lane in range(LANES):
            distance = np.sqrt(max(2 * (best[last, lane] >> _BITS) + offsets[block, lane], 0))
            slack = int(margin * (distance + margin / 2)) << _BITS
            limits[block, lane] = min(best[last, lane] + slack, FAR - 1)
        limit, count = load(limits, block * LANES), zero
        for entry in range(keys.shape[1]):
            count = count + where_less(limit, load(keys[block], entry * LANES), zero, one)
        store(counts, block * LANES, count)


@inline
def _offer(
    rows: np.ndarray, row: int, other: int, indices: np.ndarray, distances: np.ndarray
) -> None:
    if other == row or other == len(rows):
        return
    width, sums = rows.shape[1], splat(np.float32(0))
    for first in range(0, width - LANES + 1, LANES):
        difference = load(rows[row], first) - load(rows[other], first)
        sums = fma(difference, difference, sums)
    total = sum_of_lanes(sums)
    for feature in range(np.uint64(width // LANES * LANES), np.uint64(width)):
        rest = rows[row, feature] - rows[other, feature]
        total += rest * rest
    insert(indices, distances, row, other, total)


@kernel
def _measure(
    rows: np.ndarray,
    queries: np.ndarray,
    open_rows: np.ndarray,
    ids: np.ndarray,
    keys: np.ndarray,
    limits: np.ndarray,
    rounded: tuple[Any, ...],
    indices: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Offer queries the keys within their limits, and open rows all; lists are (k, n)."""
    will_do, offsets, unit, is_clipped = rounded
    for span in range(len(ids)):  # outermost, so that a candidate is fetched from memory once
        for block in range(len(keys)):
            for entry in range(span * SHORT_LIST, (span + 1) * SHORT_LIST):
                lanes = lanes_at_most(load(keys[block], entry * LANES), load(limits[block], 0))
                while lanes:
                    lane = lowest_bit(lanes)
                    lanes &= lanes - 1
                    row, key = queries[block, lane], keys[block, entry, lane]
                    other = ids[span, key & (2**_BITS - 1)]
                    if not will_do[block, lane] or is_clipped[other]:
                        _offer(rows, row, other, indices, distances)
                    elif other != row:
                        squared = max(2 * (key >> _BITS) + offsets[block, lane], 0)
                        distance = np.float32(squared * unit)
                        insert(indices, distances, row, other, distance)
        for row in open_rows:
            for other in ids[span]:
                _offer(rows, row, other, indices, distances)
