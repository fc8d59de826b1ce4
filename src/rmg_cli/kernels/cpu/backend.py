"""The CPU: allocates for the Numba kernels, and divides their work among threads."""

from collections.abc import Callable, Iterable, Iterator
from math import prod
from typing import Any

import numpy as np
import psutil
from scipy import sparse

from rmg_cli.kernels.backend import (
    Backend,
    Item,
    LinearSystem,
    Links,
    Matrix,
    Neighbours,
    Result,
    Screen,
    StackedCsr,
    squared_norms,
    to_dense,
)
from rmg_cli.kernels.cpu import (
    anchors,
    long_screen,
    neighbours,
    screen,
    search,
    solver,
    sweeps,
    threads,
    tiles,
)
from rmg_cli.kernels.cpu.simd import DOUBLE_LANES, LANES, aligned_zeros
from rmg_cli.kernels.cpu.sparse_screen import SparseScreen
from rmg_cli.kernels.cpu.tiles import TILE

_WORK_WORTH_A_THREAD = 2**22  # multiply-adds
_CHUNK = 384  # rows searched against as many at a time: a multiple of LANES and TILE
_FEW_ROWS = 6  # up to here, laying out tiles costs more than it saves
_SMALL_OPERAND = 2**22  # entries: a sparse factor up to this size is quicker dense
_NARROW = 4  # up to this width, rows lie so close that only exact distances tell them apart


class CpuBackend(Backend):
    name = "cpu"
    xp = np
    memory_advice = "use fewer rows or columns"
    block_entries = 2**18
    exact_search_rows = 40_000

    def to_host(self, array: np.ndarray) -> np.ndarray:
        return array

    def product(self, a: Matrix, b: Matrix) -> np.ndarray:
        if sparse.issparse(b) and prod(b.shape) <= _SMALL_OPERAND and sparse.issparse(a):
            b = b.toarray()
        return self.asarray(to_dense(a @ b))

    def free_memory(self) -> int:
        return psutil.virtual_memory().available

    def batch_size(self, n_graphs: int, n_rows: int, n_anchors: int, bytes_each: int) -> int:
        # Large enough to hide Python's overhead, small enough for the cache and to divide evenly.
        largest = max(1, min(2**15 // n_rows, 2**26 // bytes_each))
        n_batches = -(-n_graphs // largest)
        if n_graphs * n_rows > 2**11:
            n_batches += -n_batches % self.n_threads
        return -(-n_graphs // n_batches)

    def map(
        self, work: Callable[[Item, Backend], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        items = list(items)
        if len(items) == 1 or self.n_threads == 1:
            return (work(item, self) for item in items)
        alone = CpuBackend(1)
        return threads.in_order(lambda item: work(item, alone), items, self.n_threads)

    def parallel_for(
        self, work: Callable[[int, int], Result], size: int, cost: float, multiple: int = 1
    ) -> list[Result]:
        """Call `work(start, stop)` on parts of range(size), which costs `cost` multiply-adds."""
        n_parts = max(1, min(self.n_threads, int(cost // _WORK_WORTH_A_THREAD)))
        if n_parts == 1:
            return [work(0, size)]
        step = -(-size // (n_parts * multiple)) * multiple
        return list(
            self.map(lambda start, _: work(start, min(start + step, size)), range(0, size, step))
        )

    def to_points(
        self, X: np.ndarray, centre: np.ndarray, scale: float, limit: float
    ) -> np.ndarray:
        n, d = X.shape
        points = self.empty_points(n, d)
        step = max(16, 2**16 // d)  # a slab that stays in the cache while it is turned

        def fill(start: int, stop: int) -> None:
            for first in range(start, stop, step):
                rows = slice(first, min(first + step, stop))
                slab = np.subtract(X[rows], centre, dtype=np.float64)
                slab *= scale
                points[:, rows] = np.clip(slab, -limit, limit, out=slab).T

        self.parallel_for(fill, n, 32 * X.size)
        return points

    def nearest(
        self,
        points: np.ndarray,
        columns: np.ndarray,
        targets: np.ndarray,
        k: int,
        exact: bool = False,
    ) -> Neighbours:
        n, (n_graphs, width, m) = points.shape[1], targets.shape
        found = Neighbours(
            np.empty((n_graphs, k, n), np.int32), np.empty((n_graphs, k, n), np.float32)
        )

        def search_short(start: int, stop: int) -> None:
            found.indices[:, 0, start:stop] = search.OPEN
            if not exact and width > _NARROW and min(n, m) >= screen.FEWEST:
                space = screen.new_workspace(width, m)
                screen.screen(points, columns, targets, start, stop, space, *found)
            workspace = (
                tiles.new_block(width),
                *tiles.new_tiles(width, m),
                np.empty((2 * search.SHORT_LIST, LANES), np.int32),
                np.empty(stop - start, np.int64),
            )
            mask = 0 if exact else (1 << screen.index_bits(m)) - 1
            lists = found.indices, found.distances.view(np.int32)
            search.search_short(points, columns, targets, start, stop, mask, workspace, *lists)

        if n <= _FEW_ROWS:
            search.search_rows(points, columns, targets, np.empty(m, np.float32), *found)
        elif k <= search.SHORT_LIST and (exact or screen.keys_fit(width, m)):
            self.parallel_for(search_short, n, n * targets.size, screen.RUN_OF_ROWS)
        else:
            for graph in range(n_graphs):
                found.indices[graph], found.distances[graph] = self._nearest_many(
                    points, columns[graph], targets[graph], k, exact or width <= _NARROW
                )
        return found

    def _nearest_many(
        self, points: np.ndarray, columns: np.ndarray, targets: np.ndarray, k: int, exact: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        n = points.shape[1]
        merger = _Merger(points, columns, targets, k, exact, mutual=False)
        firsts = range(0, merger.n_tiles, _CHUNK)

        def merge(start: int, stop: int) -> None:
            merger([(start, stop, first, min(first + _CHUNK, merger.n_tiles)) for first in firsts])

        self.parallel_for(merge, n, n * targets.size, LANES)
        if len(rows := merger.doubtful_rows()):
            merger.indices[:, rows], merger.distances[:, rows] = self._nearest_many(
                points.take(rows, axis=1), columns, targets, k, exact=True
            )
        return merger.indices, merger.distances

    def nearest_others(self, points: np.ndarray, k: int) -> Neighbours:
        width, n = points.shape
        columns = np.arange(width, dtype=np.int32)
        merger = _Merger(points, columns, points, k, exact=width <= _NARROW, mutual=True)
        starts = np.arange(0, n, _CHUNK)
        stops = np.minimum(starts + _CHUNK, n)
        chunks = np.arange(len(starts))
        for turn in chunks:
            # Each chunk has one partner a turn, so no two threads touch the same list.
            partners = (turn - chunks) % len(chunks)
            late, early = chunks[partners <= chunks], partners[partners <= chunks]
            spans = np.c_[
                starts[late], stops[late], starts[early] // TILE, -(-stops[early] // TILE)
            ]
            self.parallel_for(
                lambda start, stop, spans=spans: merger(spans[start:stop]),  # type: ignore[misc]
                len(spans),
                len(spans) * _CHUNK**2 * (width + 32),
            )
        found = Neighbours(merger.indices[None], merger.distances[None])
        if len(rows := merger.doubtful_rows()):
            mended = self._nearest_others_of(rows, points.take(rows, axis=1), points, k)
            found.indices[..., rows], found.distances[..., rows] = mended
        return found

    def screen(self, rows: Matrix) -> Screen | None:
        if sparse.issparse(rows):
            return SparseScreen(rows)
        if rows.shape[1] > long_screen.WIDEST:
            return None
        return long_screen.LongScreen(rows, self.parallel_for)

    def nearest_sparse(
        self, rows: StackedCsr, by_column: StackedCsr, norms: np.ndarray, k: int
    ) -> Neighbours:
        (n_graphs, m), count = norms.shape, len(rows.indptr) - 1
        shape = (n_graphs, k, count // n_graphs)
        found = Neighbours(np.zeros(shape, np.int32), np.full(shape, np.inf, np.float32))

        def search_part(start: int, stop: int) -> None:
            neighbours.search_sparse(
                tuple(rows), tuple(by_column), norms, start, stop, np.empty(m), *found
            )

        self.parallel_for(search_part, count, 32 * count * m)
        return found

    def cluster_means(
        self,
        points: np.ndarray,
        columns: np.ndarray,
        clusters: np.ndarray,
        targets: np.ndarray,
        inertia: int,
    ) -> np.ndarray:
        means = targets.copy()

        def fill(start: int, stop: int) -> None:
            workspace = np.empty((anchors.AT_ONCE + 1, means.shape[2]))
            anchors.cluster_means(points, columns, clusters, inertia, start, stop, workspace, means)

        cost = 32 * columns.size * points.shape[1]
        self.parallel_for(fill, columns.shape[1], cost, anchors.AT_ONCE)
        return means

    def gram(self, links: Links, m: int) -> StackedCsr:
        n_graphs, r, n = links.indices.shape
        most = n_graphs * min(n * r * r, m * m) + 1
        indptr, indices, data = blocks = (
            np.empty(n_graphs * m + 1, np.int64),
            np.empty(most, np.int32),
            np.empty(most),
        )
        workspace = (
            np.empty(m, np.int64),
            np.empty(r * n, np.int32),
            np.empty(r * n, np.float32),
            np.empty(m, np.int32),
            np.zeros(m),
        )
        anchors.gram(*links, workspace, blocks)
        return StackedCsr(indptr, indices[: indptr[-1]], data[: indptr[-1]])

    def solve(
        self, system: LinearSystem, rhs: np.ndarray, tol: float, max_iter: int
    ) -> tuple[np.ndarray, int]:
        solution = np.empty_like(rhs)
        # float32 takes twice the right-hand sides in one pass.
        dtype = np.float32 if system.is_rough and rhs.shape[2] > DOUBLE_LANES else np.float64

        def in_precision(matrix: StackedCsr) -> tuple[np.ndarray, ...]:
            return matrix.indptr, matrix.indices, matrix.data.astype(dtype, copy=False)

        base = in_precision(system.base)
        gram = in_precision(system.gram) if system.gamma else base  # not read without gamma
        plain = (base, gram, float(system.gamma), float(system.ridge))

        def solve_part(start: int, stop: int) -> int:
            workspace = solver.new_workspace(rhs.shape[1], dtype)
            return solver.conjugate_gradients(
                plain, rhs, start, stop, float(tol), int(max_iter), workspace, solution
            )

        cost = 100 * len(system.gram.data) * rhs.shape[2]
        steps = self.parallel_for(solve_part, rhs.shape[2], cost, solver.lanes_of(dtype))
        return solution, max(steps)

    def diffuse(
        self, step: StackedCsr, sources: np.ndarray, U: np.ndarray, n_steps: int
    ) -> np.ndarray:
        U = U.copy()

        def diffuse_part(start: int, stop: int) -> None:
            workspace = aligned_zeros((3, len(U), DOUBLE_LANES), np.float64)
            solver.diffuse(tuple(step), sources, start, stop, int(n_steps), workspace, U)

        cost = n_steps * len(step.data) * U.shape[1]
        self.parallel_for(diffuse_part, U.shape[1], cost, DOUBLE_LANES)
        return U

    def add_row_scores(self, links: Links, values: np.ndarray, scores: np.ndarray) -> None:
        anchors.add_row_scores(*links, values, scores)

    def row_products(
        self, columns: np.ndarray, values: np.ndarray, width: int, others: np.ndarray
    ) -> np.ndarray:
        products = np.empty(others.shape, np.float32)

        def fill(start: int, stop: int) -> None:
            workspace = np.zeros(width, np.float32)
            anchors.row_products(columns, values, others, start, stop, workspace, products)

        self.parallel_for(fill, len(others), 8 * others.size * columns.shape[1])
        return products

    def _sweep(self, walk: StackedCsr, rows: np.ndarray, costs: np.ndarray, *state: Any) -> None:
        width = costs.shape[1] + DOUBLE_LANES

        def sweep_part(start: int, stop: int) -> None:
            workspace = np.zeros((2, width * DOUBLE_LANES))
            sweeps.sweep(tuple(walk), rows[start:stop], costs, workspace, *state)

        self.parallel_for(sweep_part, len(rows), 64 * len(rows) * width)


class _Merger:
    """The lists of one long search, and the targets laid out for it."""

    def __init__(
        self,
        points: np.ndarray,
        columns: np.ndarray,
        targets: np.ndarray,
        k: int,
        exact: bool,
        mutual: bool,
    ) -> None:
        n = points.shape[1]
        self.points, self.columns, self.exact, self.mutual = points, columns, exact, mutual
        self.tiles, self.ids = tiles.new_tiles(*targets.shape)
        self.n_tiles = tiles.fill_tiles(targets, exact, self.tiles, self.ids)
        self.indices = np.zeros((k, n), np.int32)
        self.distances = np.full((k, n), np.inf, np.float32)
        self.rows = np.arange(n)
        self.worst = np.full(n + LANES, np.inf, np.float32)

    def __call__(self, spans: Iterable[tuple[int, int, int, int]]) -> None:
        neighbours.merge_nearest(
            self.points,
            self.columns,
            self.tiles,
            self.ids,
            np.array(spans, np.int64, order="C"),
            self.exact,
            self.mutual,
            (tiles.new_block(len(self.columns)), np.empty((TILE, LANES), np.float32), self.rows),
            (self.indices, self.distances, self.worst),
        )

    def doubtful_rows(self) -> np.ndarray:
        """The rows whose neighbours are so near that rounding may have chosen them."""
        np.maximum(self.distances, 0, out=self.distances)
        if self.exact:
            return np.empty(0, int)
        features = self.points if self.mutual else self.points[self.columns]
        norms = squared_norms(features.T)
        return np.flatnonzero(self.distances[-1] < tiles.CANCELLATION_RATIO * norms)
