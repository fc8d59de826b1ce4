"""Each row's nearest others: all of them among few rows, and a checked 90% or more among many."""

from functools import partial
from math import isqrt
from typing import NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from rmg_cli.arrays.points import points_of
from rmg_cli.graphs.cells import GROUP, Cells, sketch_of
from rmg_cli.kernels.backend import Backend, Matrix, Screen
from rmg_cli.kernels.serial_blas import serial_blas

_PROBES = 200  # rows that are searched among all, to plan the search and then to check it
_PLANNED_RECALL, _LEAST_RECALL = 0.96, 0.92  # both leave room for the probes' luck
_SURE, _USUAL, _ROUGH = 10.0, 2.0, 0.5  # margins of a `Screen`
_SMALLEST_CELL = 128  # rows
_UNSCREENED_SHARE = 8  # candidates for each member, if their layout must be paid for in each cell
_FEWEST_PER_NEIGHBOUR = 200  # candidates: this many cost little, and spare the cells' edges
_ROWS_PER_NEIGHBOUR = 100  # with fewer, the search is exact
_PIECE = 1024  # queries that are screened together
_CHUNK = 2**21  # stored numbers of the candidates that are laid out together


class NearestOthers(NamedTuple):
    indices: np.ndarray  # (n, k), nearest first
    distances: np.ndarray  # (n, k), squared
    order: np.ndarray  # the rows, arranged so that neighbours tend to come close together


def nearest_others(
    rows: Matrix, k: int, backend: Backend, exact_rows: int, needed: int | None = None
) -> NearestOthers:
    """`rows` are scaled, distinct, in random order and on the host; k is below their number.

    The check is on each row's `needed` nearest, which are by default all k.
    """
    n = rows.shape[0]
    if n > max(exact_rows, _ROWS_PER_NEIGHBOUR * k) and (
        found := _search_cells(rows, k, min(k, needed or k), backend)
    ):
        return found
    lists = points_of(rows, backend).nearest_others(k)
    indices, distances = (backend.to_host(part)[0].T for part in lists)
    return NearestOthers(indices, distances, np.arange(n))


@serial_blas()
def _search_cells(rows: Matrix, k: int, needed: int, backend: Backend) -> NearestOthers | None:
    """Search with as many candidates as the probes need, unless that saves nothing."""
    n, screen = rows.shape[0], backend.screen(rows)
    probes = np.arange(n, dtype=np.int32)[-_PROBES:]  # the cells favour the first rows
    true = _Search(rows, needed, screen, _SURE)
    halves = np.array_split(probes, 2)
    list(backend.map(partial(true.among, np.arange(n, dtype=np.int32)), halves))
    sketch = sketch_of(rows, backend, np.random.default_rng(0))

    def plan(size: int) -> tuple[Cells, int]:
        cells = Cells.fit(sketch, size, backend)

        def rank(group: slice, _: Backend) -> np.ndarray:
            return cells.ranks(probes[group], true.indices[probes[group]])

        ranks = np.concatenate(list(backend.map(rank, gen_batches(len(probes), GROUP))))
        return cells, max(
            int(np.quantile(ranks, _PLANNED_RECALL)), _FEWEST_PER_NEIGHBOUR * needed, 2 * k
        )

    # Ranking all rows for each cell, and searching within the cells, then both grow as n √n.
    cells, count = plan(size := max(_SMALLEST_CELL, isqrt(n // 2)))
    if not screen and count > 2 * _UNSCREENED_SHARE * size:
        cells, count = plan(count // _UNSCREENED_SHARE)
    margin = _ROUGH if k >= 3 * needed else _USUAL
    while screen or count < n / 3:
        found = _Search(rows, k, screen, margin)
        found.in_cells(cells, count, backend)
        if _recall(found, true, probes) >= _LEAST_RECALL:
            return NearestOthers(found.indices, found.distances, cells.order)
        count, margin, screen = 2 * count, 2 * margin, screen if count < n else None
    return None


class _Search:
    """Lists (n, k) of nearest others. Threads may fill those of different rows at once."""

    def __init__(self, rows: Matrix, k: int, screen: Screen | None, margin: float) -> None:
        self.rows, self.k, self.screen, self.margin = rows, k, screen, margin
        shape = rows.shape[0], k
        self.indices, self.distances = np.zeros(shape, np.int32), np.zeros(shape, np.float32)

    def in_cells(self, cells: Cells, count: int, backend: Backend) -> None:
        def search(group: np.ndarray, worker: Backend) -> None:
            for cell, candidates in zip(group, cells.candidates(group, count), strict=True):
                self.among(candidates, cells.members(cell), worker)

        used = np.flatnonzero(np.diff(cells.starts))
        n_groups = max(len(used) // GROUP, min(len(used), 32))  # enough to share among threads
        list(backend.map(search, np.array_split(used, n_groups)))

    def among(self, candidates: np.ndarray, queries: np.ndarray, backend: Backend) -> None:
        if screen := self.screen:
            pieces = np.array_split(queries, -(-len(queries) // _PIECE))
            lists = self.indices, self.distances
            queries = np.concatenate(
                [screen(own, candidates, self.margin, lists) for own in pieces]
            )
        if not len(queries):
            return
        points, found = points_of(self.rows[queries], backend), []
        n_chunks = 1 + len(candidates) * self.rows.size // (self.rows.shape[0] * _CHUNK)
        for chunk in np.array_split(candidates, n_chunks):
            targets = points_of(self.rows[chunk], backend).as_targets()
            near, far = (backend.to_host(part)[0].T for part in points.nearest(targets, self.k + 1))
            found.append((chunk[near], far))
        near, far = map(np.hstack, zip(*found, strict=True))
        far[near == queries[:, None]] = np.inf
        nearest = np.argsort(far, axis=1, kind="stable")[:, : self.k]
        self.indices[queries] = np.take_along_axis(near, nearest, 1)
        self.distances[queries] = np.take_along_axis(far, nearest, 1)


def _recall(found: _Search, true: _Search, probes: np.ndarray) -> float:
    """The share of the nearest that were found, where any of those that tie for last will do."""
    is_true = (found.indices[probes, :, None] == true.indices[probes, None]).any(axis=2)
    is_tied = np.isclose(found.distances[probes], true.distances[probes, -1:], 1e-5, 0)
    return float(np.minimum((is_true | is_tied).sum(axis=1), true.k).mean() / true.k)
