"""X, centred, scaled and on a device."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from rmg_cli.arrays.points import Points, SparsePoints, points_of
from rmg_cli.arrays.scaling import Scaling
from rmg_cli.kernels import get_backend
from rmg_cli.kernels.backend import Array, Backend, Matrix, Result, squared_norms

Where: TypeAlias = Any  # a slice of the rows, or their indices on the device

_CHUNK = 4096  # rows


class Affine(NamedTuple):
    """The map from a row x to  x · weights + offsets."""

    weights: np.ndarray  # (m, k)
    offsets: np.ndarray  # (k,)


@dataclass(frozen=True)
class ScaledMatrix:
    """The rows of X (n, m) under a scaling. X may be dense or sparse, and is never changed.

    `points` and `rows` make single-precision copies, for searches and for quick products. The
    other methods work in double precision, a block at a time, and make no copy. Blocks depend on
    the shapes alone, so results do not depend on the number of threads.
    """

    X: Matrix
    backend: Backend
    scaling: Scaling = Scaling()  # noqa: RUF009 (it is frozen)

    @classmethod
    def fit(cls, X: Matrix, backend: Backend) -> Self:
        return cls(X, backend, Scaling.fit(X))

    def __len__(self) -> int:
        return self.X.shape[0]

    def points(self) -> Points:
        """The rows, laid out for nearest-neighbour search."""
        X, backend, scaling = self.X, self.backend, self.scaling
        if scaling.sparse:
            return SparsePoints(backend, scaling.clipped(X))
        assert scaling.centre is not None
        how = scaling.centre, scaling.scale, scaling.limit
        if sparse.issparse(X):
            values = backend.empty_points(*X.shape)
            for rows in gen_batches(len(self), max(1, 2**24 // X.shape[1])):
                values[:, rows] = backend.to_points(X[rows].toarray(), *how)
        else:
            values = backend.to_points(X, *how)
        return points_of(values.T, backend)

    def host_rows(self, which: np.ndarray) -> Matrix:
        """The rows that `points_of` takes: sparse, or float32."""
        if self.scaling.sparse:
            return self.scaling.clipped(self.X[which])
        n, m = len(which), self.X.shape[1]
        rows = get_backend().empty_points(n, m).reshape(n, m)

        def fill(part: slice, _: Backend) -> None:
            for chunk in gen_batches(part.stop - part.start, 1 + 2**16 // m):
                rows[part][chunk] = self.scaling.clipped(self.X[which[part][chunk]])

        list(self.backend.map(fill, gen_batches(n, 1 + 2**21 // m)))
        return rows

    def rows(self, which: slice | np.ndarray) -> Matrix:
        """Some of the rows, in float32."""
        rows = self.scaling.clipped(self.X[which]).astype(np.float32)
        return rows if self.scaling.sparse else self.backend.asarray(rows)

    def map_rows(self, work: Callable[[Matrix], Array]) -> np.ndarray:
        """`work` on all the `rows`, a chunk at a time; the result is on the host."""

        def on_chunk(chunk: slice, worker: Backend) -> np.ndarray:
            return worker.to_host(work(self.rows(chunk)))

        return np.concatenate(list(self.backend.map(on_chunk, gen_batches(len(self), _CHUNK))))

    @cached_property
    def _on_device(self) -> Matrix:
        return self.backend.to_device(self.X)

    def each_block(
        self, work: Callable[[Matrix, Where], Result], k: int, rows: Array | None = None
    ) -> Iterator[Result]:
        """Yield `work(unscaled block, where)` in order, for work that makes k values a row."""
        X, (n, m), entries = self._on_device, self.X.shape, self.backend.block_entries
        is_sparse = sparse.issparse(X)
        stored = X.nnz // n if is_sparse else m
        # A block is large enough to repay reading, or writing, an m × k matrix once.
        step = 1 + min(max(entries, 3 * m * k), 32 * entries) // (stored + k)

        def work_on(start: int, _: Backend) -> Result:
            where = slice(start, start + step) if rows is None else rows[start : start + step]
            if rows is None:
                block = X if step >= n else X[where]
            else:
                block = X[self.backend.to_host(where) if is_sparse else where]
            return work(block.astype(np.float64, copy=False), where)

        return self.backend.map(work_on, range(0, n if rows is None else len(rows), step))

    def fill(
        self, out: Array, work: Callable[[Matrix, Where], Array], k: int, rows: Array | None = None
    ) -> Array:
        """Set `out[where] = work(unscaled block, where)` for each block."""

        def fill_one(block: Matrix, where: Where) -> None:
            out[where] = work(block, where)

        list(self.each_block(fill_one, k, rows))
        return out

    def affine(self, weights: np.ndarray, offsets: np.ndarray) -> Affine:
        """The map of unscaled rows that equals (weights, offsets) on the scaled ones."""
        weights, centre = np.multiply(weights, self.scaling.scale, order="C"), self.scaling.centre
        return Affine(weights, offsets if centre is None else offsets - centre @ weights)

    def mapping(self, affine: Affine) -> Callable[..., Array]:
        """`affine` as a function of a block."""
        weights, offsets = map(self.backend.asarray, affine)

        def apply(block: Matrix, _: Where = None) -> Array:
            values = self.backend.product(block, weights)
            values += offsets
            return values

        return apply

    def apply(self, affine: Affine) -> Array:
        """The image (n, k) of every row, on the device."""
        k = len(affine.offsets)
        return self.fill(self.backend.xp.empty((len(self), k)), self.mapping(affine), k)

    def sums(
        self, weights: Callable[[Where], Array], k: int, rows: Array | None = None
    ) -> np.ndarray:
        """k weighted sums of the rows, (k, m) on the host. `weights(where)` has k columns."""
        backend, xp, centre = self.backend, self.backend.xp, self.scaling.centre

        def add_up(block: Matrix, where: Where) -> tuple[Array, Array]:
            scaled = weights(where) * self.scaling.scale
            return backend.product(scaled.T, block), xp.ones(len(scaled)) @ scaled

        sums, masses = xp.zeros((k, self.X.shape[1])), xp.zeros(k)
        for total, mass in self.each_block(add_up, k, rows):
            sums += total
            masses += mass
        sums, masses = backend.to_host(sums), backend.to_host(masses)
        return sums if centre is None else sums - np.outer(masses, centre)

    def squared_norms(self) -> Array:
        xp, scaled = self.backend.xp, self.scaling.apply
        return self.fill(xp.empty(len(self)), lambda X, _: squared_norms(scaled(X, xp), xp), 1)

    def total_variance(self) -> float:
        """The sum of the columns' variances, less any row ten times as far out as 99% of rows."""
        norms = self.backend.to_host(self.squared_norms())
        counted = norms <= (100 * np.quantile(norms, 0.99, method="lower") or np.inf)
        weights = self.backend.asarray(counted[:, None] / counted.sum())
        mean = self.sums(weights.__getitem__, 1)[0]
        return max(float(norms[counted].mean() - mean @ mean), 0.0)
