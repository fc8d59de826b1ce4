"""Near neighbours in linear time: exact searches inside the cells of a few random partitions."""

from typing import TypeAlias

import numpy as np

from rmg_cli.graphs.features import Features, times
from rmg_cli.graphs.points import Frame, Matrix
from rmg_cli.kernels.backend import Backend

Lists: TypeAlias = tuple[np.ndarray, np.ndarray]  # neighbours and their distances, both (n, k)

CELL = 4096
_PARTITIONS = 4
_EXACT_CELLS = 6  # up to this many cells, one exact search is about as quick
_SKETCH = 24  # the principal components that partitions are drawn in


def near_neighbours(
    X: Matrix,
    rows: np.ndarray,
    k: int,
    frame: Frame,
    rng: np.random.Generator,
    backend: Backend,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find k near others for each of `rows`, which are distinct and in random order.

    Returns `rows` reordered so that neighbours lie close in memory, then positions in that order
    and squared distances, both (n, k) and nearest first.
    """

    def search(cell: np.ndarray, own: Backend) -> Lists:
        found = frame.place(X[rows[cell]], own).nearest_others(k)
        near, far = (own.to_host(part)[0].T for part in found)
        return cell.astype(np.int32)[near], far

    n, size = len(rows), max(CELL, 4 * k)
    if n <= _EXACT_CELLS * size:
        return rows, *search(np.arange(n), backend)

    features = Features.of(X, frame, _SKETCH, rng)
    sketch = features.apply(lambda part: times(part, features.axes, backend), X, backend)[rows]
    order = np.concatenate(_partition(sketch, np.arange(n), rng, size // 8))
    rows, sketch = rows[order], sketch[order]
    indices, distances = np.full((n, k), -1, np.int32), np.full((n, k), np.inf, np.float32)

    def improve(cell: np.ndarray, own: Backend) -> None:
        indices[cell], distances[cell] = _merge((indices[cell], distances[cell]), search(cell, own))

    for _ in range(_PARTITIONS):
        list(backend.map(improve, _partition(sketch, np.arange(n), rng, size)))
    return rows, indices, distances


def _merge(old: Lists, new: Lists) -> Lists:
    """The nearest of two sets of lists, each neighbour once. Pairs are sorted as one integer."""
    indices, distances = (np.hstack(parts) for parts in zip(old, new, strict=True))
    # First by index, since a neighbour found twice may have two roundings of its distance.
    keys = np.sort(indices.astype(np.int64) << 32 | distances.view(np.uint32), axis=1)
    indices, bits = keys >> 32, keys & 0xFFFFFFFF
    bits[:, 1:][indices[:, 1:] == indices[:, :-1]] = np.float32(np.inf).view(np.uint32)
    keys = np.sort(bits << 32 | indices & 0xFFFFFFFF, axis=1)[:, : old[0].shape[1]]
    return keys.astype(np.int32), (keys >> 32).astype(np.uint32).view(np.float32)


def _partition(
    sketch: np.ndarray, members: np.ndarray, rng: np.random.Generator, largest: int
) -> list[np.ndarray]:
    """Cut `members` into equal cells, each time across a random direction of wide spread."""
    n_cells = -(-len(members) // largest)
    if n_cells == 1:
        return [rng.permutation(members)]
    sample = sketch[rng.choice(members, 64)]
    direction = rng.standard_normal(64, np.float32) @ (sample - sample.mean(axis=0))
    middle = len(members) * (n_cells // 2) // n_cells
    halves = np.split(members[np.argpartition(sketch[members] @ direction, middle)], [middle])
    return [cell for half in halves for cell in _partition(sketch, np.sort(half), rng, largest)]
