"""The symmetric nearest-neighbour graph, and the linking of new rows to it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from rmg_cli.arrays.points import SparseTargets, Targets
from rmg_cli.arrays.scaled_matrix import ScaledMatrix
from rmg_cli.arrays.scaling import Scaling
from rmg_cli.graphs.search import nearest_others
from rmg_cli.graphs.weights import gaussian_weights
from rmg_cli.kernels.backend import Backend, Matrix
from rmg_cli.kernels.row_hashes import row_hashes

_DECAY = 4.0  # a row's farthest neighbour weighs exp(−4)
_TELLING_COLUMNS = 32
_HASHED_TOGETHER = 4096  # rows


@dataclass
class NeighbourIndex:
    """The distinct training rows, kept on the host for searching from new rows."""

    scaling: Scaling
    targets: Targets
    members: sparse.csr_array  # (targets, rows): averages over each target's copies
    copies: np.ndarray  # of each target; 0 for one that is nobody's neighbour
    bandwidths: np.ndarray  # each target's distance to its k-th neighbour, counting copies
    k: int

    @classmethod
    def build(
        cls,
        scaling: Scaling,
        scaled: Matrix,
        groups: np.ndarray,
        near: np.ndarray,
        distances: np.ndarray,
        k: int,
    ) -> Self:
        """Row i is a copy of `scaled[groups[i]]`; `near` and `distances` are among `scaled`."""
        copies = np.bincount(groups)
        members = sparse.csr_array((1 / copies[groups], (groups, np.arange(len(groups)))))
        counted = np.cumsum(np.c_[copies - 1, copies[near]], axis=1)
        last = np.minimum((counted < k).sum(axis=1), near.shape[1])
        bandwidths = np.c_[np.zeros(len(near), np.float32), distances][np.arange(len(near)), last]
        targets = SparseTargets.of(scaled, 1) if scaling.sparse else scaled.T[None]
        return cls(scaling, targets, members, copies, bandwidths, k)

    def average(
        self, X: Matrix, values: np.ndarray, backend: Backend, weighted: bool = True
    ) -> np.ndarray:
        """The mean of `values` over each new row's k nearest training rows.

        Weights are the graph's, with the bandwidth of the nearest of those rows.
        """
        points = ScaledMatrix(X, backend, self.scaling).points()
        if not self.scaling.sparse:  # laid out only now, since most fits meet no new rows
            self.targets = np.ascontiguousarray(self.targets)
        count = min(self.k + 1, len(self.copies))
        found = points.nearest(self.targets, count, exact=True)
        indices, distances = map(backend.to_host, found)
        filled = np.minimum(self.copies[indices].cumsum(axis=1), self.k)
        weights = np.diff(filled, axis=1, prepend=0).astype(np.float64)
        if weighted:
            nearest = np.take_along_axis(indices, (weights > 0).argmax(axis=1, keepdims=True), 1)
            distances[weights == 0] = np.inf
            weights *= gaussian_weights(distances, self.bandwidths[nearest] / _DECAY, np)
        weights /= weights.sum(axis=1, keepdims=True)
        used, positions = np.unique(indices[0].T, return_inverse=True)
        links = neighbour_matrix(positions.reshape(-1, count), weights[0].T, len(used))
        return links @ (self.members[used] @ values)


@dataclass(frozen=True)
class KnnGraph:
    """Each row's k nearest other rows, on the host. Distances are scaled and squared."""

    indices: np.ndarray  # (n, k)
    distances: np.ndarray  # (n, k)
    bridges: np.ndarray  # (2, b): for each row with only duplicates as neighbours, a near other row
    index: NeighbourIndex

    @classmethod
    def build(cls, X: Matrix, k: int, backend: Backend) -> Self:
        """k is capped at n − 1."""
        n = X.shape[0]
        k = min(int(k), n - 1)
        # Ties are settled in a fixed shuffled order, since files are often sorted by class.
        order = np.random.default_rng(0).permutation(n)
        firsts, groups = group_duplicates(X, order, backend)
        rows, back, matrix = order[firsts], np.argsort(order), ScaledMatrix.fit(X, backend)
        scaled, exact_rows = matrix.host_rows(rows), backend.exact_search_rows
        if len(rows) > 1:
            near, distances, _ = nearest_others(scaled, min(k, len(rows) - 1), backend, exact_rows)
        else:
            near, distances = np.empty((1, 0), np.int32), np.empty((1, 0), np.float32)
        if (hub := _blank_hub(X, rows, near, groups)) is not None:
            rest = np.delete(np.arange(len(rows)), hub)
            others, distances[rest], _ = nearest_others(scaled[rest], k, backend, exact_rows)
            near[rest] = rest[others]
        index = NeighbourIndex.build(matrix.scaling, scaled, groups[back], near, distances, k)
        if hub is not None:
            index.copies[hub] = 0

        bridges = np.empty((2, 0), int)
        if len(rows) < n:
            near, distances, bridges = _among_duplicates(near, distances, groups, k)
        return cls(order[near[back]], distances[back], order[bridges], index)

    def weights(self) -> sparse.csr_array:
        """(W + Wᵀ) / 2, where W_ij = exp(−4 d_ij² / d_ik²) and duplicates weigh 1."""
        n = len(self.indices)
        distances = self.distances.astype(np.float64)
        weights = np.exp(-_DECAY * distances / np.maximum(distances[:, -1:], 1e-300))
        directed = neighbour_matrix(self.indices, weights / 2, n)
        if self.bridges.size:
            weakest = np.full(self.bridges.shape[1], np.exp(-_DECAY) / 2)
            directed = directed + sparse.csr_array((weakest, tuple(self.bridges)), shape=(n, n))
        return directed + directed.T.tocsr()


def group_duplicates(
    X: Matrix, rows: np.ndarray, backend: Backend
) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct ones among `rows` in order of first appearance.

    Returns the position in `rows` of each one's first copy, and the number of each of `rows`.
    """
    hashes, alike = np.zeros(len(rows), np.uint64), np.arange(len(rows))
    if not sparse.issparse(X) and X.shape[1] > 4 * _TELLING_COLUMNS:
        # A few columns tell most wide rows apart. Inverted, their hash equals no whole row's.
        hashes = ~_hashes(X[:, :: X.shape[1] // _TELLING_COLUMNS], rows, backend)
        _, groups, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
        alike = np.flatnonzero(sizes[groups] > 1)
    hashes[alike] = _hashes(X, rows[alike], backend)
    _, firsts, groups = np.unique(hashes, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    numbers = np.empty_like(order)
    numbers[order] = np.arange(len(order))
    return firsts[order], numbers[groups]


def _hashes(X: Matrix, rows: np.ndarray, backend: Backend) -> np.ndarray:
    parts = np.array_split(rows, 1 + len(rows) // _HASHED_TOGETHER)
    return np.concatenate(list(backend.map(lambda part, _: row_hashes(X, part), parts)))


def neighbour_matrix(indices: np.ndarray, weights: np.ndarray, width: int) -> sparse.csr_array:
    """The sparse matrix with `weights` (n, k) at the columns `indices` (n, k)."""
    n, k = indices.shape
    starts = np.arange(0, n * k + 1, k, dtype=np.int32 if n * k < 2**31 else np.int64)
    return sparse.csr_array((weights.ravel(), indices.ravel(), starts), shape=(n, width))


def _blank_hub(X: Matrix, rows: np.ndarray, near: np.ndarray, groups: np.ndarray) -> int | None:
    """The one of the distinct `rows`, if any, that is empty or repeated and is nearest to most.

    In many dimensions an empty document, or a row filled in with means, lies nearer to every row
    than their true neighbours do, and would take their places while saying nothing.
    """
    n, k = near.shape
    if n < max(50, k + 2):
        return None
    times_nearest = np.bincount(near[:, 0])
    hub = int(times_nearest.argmax())
    blank = (groups == hub).sum() > 1 or not abs(X[rows[[hub]]]).sum()
    return hub if blank and times_nearest[hub] > n / 2 else None


def _among_duplicates(
    near: np.ndarray, distances: np.ndarray, groups: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Turn the neighbours of distinct rows into those of all rows, and add the bridges.

    A row takes its duplicates first, around a ring so that they stay connected, then the copies of
    its nearest distinct rows, from a start of its own so that no copy becomes a hub.
    """
    n, n_groups = len(groups), len(near)
    sizes = np.bincount(groups)
    members, starts = np.argsort(groups, kind="stable"), np.cumsum(sizes) - sizes
    ranks = np.empty(n, int)
    ranks[members] = np.arange(n) - np.repeat(starts, sizes)

    def member(group: np.ndarray, turn: np.ndarray) -> np.ndarray:
        return members[starts[group] + turn % sizes[group]]

    sources = np.c_[np.arange(n_groups), near]
    supply = sizes[sources]
    supply[:, 0] -= 1
    filled = np.minimum(np.cumsum(supply, axis=1), k)
    taken = np.diff(filled, axis=1, prepend=0)

    def per_slot(values: np.ndarray) -> np.ndarray:
        return np.repeat(values.ravel(), taken.ravel()).reshape(n_groups, k)[groups]

    source = per_slot(sources)
    first_copy = np.where(source == groups[:, None], ranks[:, None] + 1, np.arange(n)[:, None])
    indices = member(source, first_copy + np.arange(k) - per_slot(filled - taken))

    enclosed = np.flatnonzero((sizes[groups] > k) & (n_groups > 1))
    outside = near[groups[enclosed], ranks[enclosed] % max(1, near.shape[1])]
    bridges = np.stack([enclosed, member(outside, enclosed)])
    return indices, per_slot(np.c_[np.zeros(n_groups, np.float32), distances]), bridges
