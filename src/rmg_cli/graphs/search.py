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
_TIED = 5e-4  # the relative difference of squared distances that tie
_LISTED = 3  # for each neighbour of a probe, in case of ties
_SMALLEST_CELL = 128  # rows
_UNSCREENED_SHARE = 8  # candidates for each member, if their layout must be paid for in each cell
_FEWEST_PER_NEIGHBOUR = 200  # candidates: this many cost little, and spare the cells' edges
_ROWS_PER_NEIGHBOUR = 100  # with fewer, the search is exact
_UNSCREENED_WORTHWHILE = 1 / 3  # see `Screen`
_ROWS_PER_LONER, _LONERS_TOGETHER = 20, 256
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
    is_large = n > max(exact_rows, _ROWS_PER_NEIGHBOUR * k)
    if is_large and (found := _search_cells(rows, k, min(k, needed or k), backend)):
        return found
    lists = points_of(rows, backend).nearest_others(k)
    indices, distances = (backend.to_host(part)[0].T for part in lists)
    return NearestOthers(indices, distances, np.arange(n))


@serial_blas()
def _search_cells(rows: Matrix, k: int, needed: int, backend: Backend) -> NearestOthers | None:
    """Search with as many candidates as the probes need, unless that saves nothing."""
    n, screen = rows.shape[0], backend.screen(rows)
    probes = _Probes(_Search(rows, _LISTED * needed, screen, _SURE), needed, backend)
    sketch = sketch_of(rows, backend, np.random.default_rng(0))
    # Ranking all rows for each cell, and searching within the cells, then both grow as n √n.
    cells = Cells.fit(sketch, size := max(_SMALLEST_CELL, isqrt(n // 2)), backend)
    count = probes.candidates_needed(cells, backend)
    if not screen and count > 2 * _UNSCREENED_SHARE * size:
        cells = Cells.fit(sketch, count // _UNSCREENED_SHARE, backend)
        count = probes.candidates_needed(cells, backend)
    count = max(count, _FEWEST_PER_NEIGHBOUR * needed, 4 * k)
    margin = _ROUGH if k >= 3 * needed else _USUAL
    recall = -1.0
    while count < n * (screen.worthwhile_share if screen else _UNSCREENED_WORTHWHILE):
        found = _Search(rows, k, screen, margin)
        found.in_cells(cells, count, backend)
        found.among_loners(backend)
        before, recall = recall, probes.recall(found)
        if recall >= _LEAST_RECALL:
            return NearestOthers(found.indices, found.distances, cells.order)
        if recall <= before:
            break
        count, margin = 2 * count, 2 * margin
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

    def among_loners(self, backend: Backend) -> None:
        """Search again among the rows whose last neighbour is farthest.

        A small, far group gets no centre and is split among the cells. It is too small for the
        probes to notice, but may well be a rare class.
        """
        n, last = len(self.indices), self.distances[:, -1]
        loners = np.sort(np.argsort(-last, kind="stable")[: n // _ROWS_PER_LONER]).astype(np.int32)
        pieces = np.array_split(loners, 1 + len(loners) // _LONERS_TOGETHER)

        def search(piece: np.ndarray, worker: Backend) -> None:
            self.among(np.union1d(loners, self.indices[piece]), piece, worker)

        list(backend.map(search, pieces))

    def among(self, candidates: np.ndarray, queries: np.ndarray, backend: Backend) -> None:
        if screen := self.screen:
            pieces = np.array_split(queries, -(-len(queries) // _PIECE))
            how = candidates, self.margin, (self.indices, self.distances)
            queries = np.concatenate([screen(piece, *how) for piece in pieces])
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


class _Probes:
    """A few rows and their true neighbours. Of those that tie for the last place, any will do."""

    def __init__(self, search: _Search, needed: int, backend: Backend) -> None:
        everyone = np.arange(len(search.indices), dtype=np.int32)
        self.rows, self.needed = everyone[-_PROBES:], needed  # the cells favour the first rows
        list(backend.map(partial(search.among, everyone), np.array_split(self.rows, 2)))
        self.others, distances = search.indices[self.rows], search.distances[self.rows]
        self.radii = distances[:, needed - 1 : needed]
        self.is_near = distances <= self.radii * (1 + _TIED)

    def candidates_needed(self, cells: Cells, backend: Backend) -> int:
        def rank(group: slice, _: Backend) -> np.ndarray:
            return cells.ranks(self.rows[group], self.others[group])

        ranks = np.concatenate(list(backend.map(rank, gen_batches(len(self.rows), GROUP))))
        easiest = np.sort(np.where(self.is_near, ranks, np.inf))[:, : self.needed]
        return int(np.quantile(easiest, _PLANNED_RECALL))

    def recall(self, found: _Search) -> float:
        wanted = np.where(self.is_near, self.others, -1)
        is_right = (found.indices[self.rows, :, None] == wanted[:, None]).any(axis=2)
        is_right |= np.isclose(found.distances[self.rows], self.radii, _TIED, 0)
        return float(np.minimum(is_right.sum(axis=1) / self.needed, 1).mean())
