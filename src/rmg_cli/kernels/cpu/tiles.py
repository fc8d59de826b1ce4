"""Distances between a block of rows, held in vector lanes, and a tile of six targets."""

from typing import Any

import numpy as np

from rmg_cli.kernels.cpu.jit import inline, kernel
from rmg_cli.kernels.cpu.simd import LANES, aligned_zeros, fma, load, load_one, splat, store

TILE = 6
# |x|² − 2 x·t + |t|² is three digits short of float32 below this fraction of |x|².
CANCELLATION_RATIO = 1e-4


def new_block(width: int) -> np.ndarray:
    """Workspace for `fill_block`."""
    return aligned_zeros((width, LANES), np.float32)


def new_tiles(width: int, m: int) -> tuple[np.ndarray, np.ndarray]:
    """Workspace for `fill_tiles`."""
    n_tiles = -(-m // TILE)
    return np.empty((n_tiles, width + 1, TILE), np.float32), np.empty(n_tiles * TILE, np.int32)


@kernel
def fill_tiles(targets: np.ndarray, exact: bool, tiles: np.ndarray, ids: np.ndarray) -> int:
    """Lay out the targets (w, m) in use, times −2 unless `exact`; return the number of tiles.

    A tile's last entry is where its sums start: |t|², or 0 if `exact`, or infinity for padding.
    """
    width, m = targets.shape
    used = 0
    for target in range(m):
        ids[used] = target
        used += targets[0, target] < np.inf
    n_tiles, factor = (used + TILE - 1) // TILE, np.float32(1 if exact else -2)
    for tile in range(n_tiles):
        first = tile * TILE
        for slot in range(first, first + TILE):
            ids[slot] = ids[slot if slot < used else 0]
            tiles[tile, width, slot - first] = 0 if slot < used else np.inf
        for feature in range(width):
            for position in range(TILE):
                value = targets[feature, np.uint32(ids[np.uint64(first + position)])]
                tiles[tile, feature, position] = factor * value
                if not exact:
                    tiles[tile, width, position] += value * value
    return n_tiles


@inline
def fill_block(
    points: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    first: int,
    count: int,
    block: np.ndarray,
) -> Any:
    """Copy `count` of the rising `rows`, and return their squared lengths."""
    norms = splat(np.float32(0))
    adjacent = count == LANES and rows[first + LANES - 1] - rows[first] == LANES - 1
    for feature in range(len(columns)):
        column = np.uint32(columns[feature])
        if adjacent:
            store(block, feature * LANES, load(points, column * points.shape[1] + rows[first]))
        else:
            for lane in range(count):
                block[feature, lane] = points[column, np.uint64(rows[first + lane])]
        values = load(block, feature * LANES)
        norms = fma(values, values, norms)
    return norms


@inline
def exact_distances(block: np.ndarray, tiles: np.ndarray, tile: int) -> Any:
    """Six vectors: the distances from the block's rows to each of the tile's targets."""
    first = tile * (len(block) + 1) * TILE
    t = first + len(block) * TILE
    a, b, c = load_one(tiles, t), load_one(tiles, t + 1), load_one(tiles, t + 2)
    d, e, f = load_one(tiles, t + 3), load_one(tiles, t + 4), load_one(tiles, t + 5)
    for feature in range(len(block)):
        x, t = load(block, feature * LANES), first + feature * TILE
        a, b = _add_square(x, tiles, t, a), _add_square(x, tiles, t + 1, b)
        c, d = _add_square(x, tiles, t + 2, c), _add_square(x, tiles, t + 3, d)
        e, f = _add_square(x, tiles, t + 4, e), _add_square(x, tiles, t + 5, f)
    return a, b, c, d, e, f


@inline
def expanded_distances(block: np.ndarray, norms: Any, tiles: np.ndarray, tile: int) -> Any:
    """The same as |x|² − 2 x·t + |t|², with half the operations."""
    first = tile * (len(block) + 1) * TILE
    t = first + len(block) * TILE
    a, b = norms + load_one(tiles, t), norms + load_one(tiles, t + 1)
    c, d = norms + load_one(tiles, t + 2), norms + load_one(tiles, t + 3)
    e, f = norms + load_one(tiles, t + 4), norms + load_one(tiles, t + 5)
    for feature in range(len(block)):
        x, t = load(block, feature * LANES), first + feature * TILE
        a, b = fma(x, load_one(tiles, t), a), fma(x, load_one(tiles, t + 1), b)
        c, d = fma(x, load_one(tiles, t + 2), c), fma(x, load_one(tiles, t + 3), d)
        e, f = fma(x, load_one(tiles, t + 4), e), fma(x, load_one(tiles, t + 5), f)
    return a, b, c, d, e, f


@inline
def _add_square(x: Any, tiles: np.ndarray, offset: int, total: Any) -> Any:
    difference = x - load_one(tiles, offset)
    return fma(difference, difference, total)
