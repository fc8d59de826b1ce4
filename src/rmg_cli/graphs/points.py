"""The rows of X as the kernels want them: dense or sparse, on a device."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from scipy import sparse

from rmg_cli.kernels.backend import Array, Backend, Blocks, Found
from rmg_cli.kernels.cpu.rows import fingerprints

Matrix: TypeAlias = Any  # a NumPy array or a SciPy CSR array, of floats
Targets: TypeAlias = Any  # an array (B, w, m) for dense points; `SparseTargets` for sparse ones

_SPARSE_WIDTH, _SPARSE_DENSITY = 1000, 0.02
# Training rows are scaled to within 2^30, so float32 squares neither overflow nor vanish.
_RADIUS_BITS = 30
# Farther out than this, float32 could not tell which training row is the nearest.
_LIMIT = 2.0 ** (_RADIUS_BITS + 10)


def to_dense(X: Matrix) -> np.ndarray:
    return X.toarray() if sparse.issparse(X) else X


def group_twins(X: Matrix, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct ones among `rows` in order of first appearance.

    Returns the position in `rows` of each one's first copy, and the number of each of `rows`.
    """
    _, firsts, groups = np.unique(fingerprints(X, rows), return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    numbers = np.empty_like(order)
    numbers[order] = np.arange(len(order))
    return firsts[order], numbers[groups]


@dataclass(frozen=True)
class Frame:
    """The shift and the power of two that fit a data set into float32; new rows get the same."""

    centre: np.ndarray | None  # None where the rows stay sparse
    scale: float

    @classmethod
    def of(cls, X: Matrix) -> Self:
        n, d = X.shape
        # The values choose the form, not their container, so both give the same result.
        if d > _SPARSE_WIDTH:
            sample = X[:: max(1, n // 64)]
            if (sample != 0).sum() < _SPARSE_DENSITY * sample.shape[0] * d:
                return cls(None, _power_of_two(max(float(X.max()), -float(X.min()))))
        # A median shrugs off outliers and, being one of the values, keeps whole numbers exact.
        sample = np.sort(to_dense(X[:: max(1, n // 32)]), axis=0)
        centre = sample[len(sample) // 2].astype(np.float64)
        radius = max(float(X.max()) - centre.min(), centre.max() - float(X.min()))
        # A no-data marker such as −3.4e38 is clipped, or all other distances would vanish.
        usual = (
            float((sample[len(sample) * 3 // 4] / 2 - sample[len(sample) // 4] / 2).max()) or np.inf
        )
        return cls(centre, _power_of_two(min(radius, usual * 2.0**_RADIUS_BITS)))

    def place(self, X: Matrix, backend: Backend) -> "Points":
        if self.centre is None:
            rows = sparse.csr_array(X, dtype=np.float64) * self.scale
            np.clip(rows.data, -_LIMIT, _LIMIT, out=rows.data)
            return SparsePoints(backend, rows)
        if sparse.issparse(X):
            step = max(1, 2**24 // X.shape[1])
            table = backend.xp.empty(X.shape[::-1], np.float32)
            for start in range(0, X.shape[0], step):
                slab = X[start : start + step].toarray()
                table[:, start : start + step] = backend.table(
                    slab, self.centre, self.scale, _LIMIT
                )
        else:
            table = backend.table(X, self.centre, self.scale, _LIMIT)
        return DensePoints(backend, table, backend.xp.arange(len(table), dtype=np.int32)[None])


def _power_of_two(radius: float) -> float:
    return 2.0 ** min(_RADIUS_BITS - int(np.frexp(radius)[1]), 1000)


@dataclass(frozen=True)
class DensePoints:
    """A table, as seen by a batch of graphs that each have their own columns."""

    backend: Backend
    table: Array  # (d, n)
    columns: Array  # (B, w)

    def __len__(self) -> int:
        return self.table.shape[1]

    def view(self, columns: np.ndarray, backend: Backend) -> Self:
        return replace(self, backend=backend, columns=backend.asarray(columns, np.int32))

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, table=self.table.take(self.backend.asarray(rows), axis=1))

    def as_targets(self) -> Targets:
        """Every row as a target, on all columns."""
        return self.table[None]

    def pick(self, rows: np.ndarray) -> Targets:
        """The rows (B, m) as each graph's targets."""
        lines = self.columns.astype(np.int64)[:, :, None] * len(self)
        return self.table.take(lines + self.backend.asarray(rows)[:, None, :])

    def nearest(self, targets: Targets, k: int, exact: bool = False) -> Found:
        targets = self.backend.asarray(targets)
        return self.backend.nearest(self.table, self.columns, targets, k, exact)

    def nearest_others(self, k: int) -> Found:
        return self.backend.nearest_others(self.table, k)

    def means(self, clusters: Array, m: int) -> Targets:
        return self.backend.cluster_means(self.table, self.columns, clusters, m)

    def distances(self, first: Targets, second: Targets) -> Array:
        """All the squared distances between two sets of targets: float64 (B, m₁, m₂)."""
        xp = self.backend.xp
        a, b = (self.backend.asarray(part, np.float64) for part in (first, second))
        a, b = (xp.where(xp.isfinite(part), part, 0) for part in (a, b))
        products = a.transpose(0, 2, 1) @ b
        return _expand(products, (a * a).sum(axis=1), (b * b).sum(axis=1), xp)

    def keep(self, targets: Targets) -> Targets:
        """The targets in the form that a fitted model stores."""
        return self.backend.to_host(targets)

    @staticmethod
    def join(batches: list[Targets]) -> Targets:
        return batches[0] if len(batches) == 1 else np.concatenate(batches)


@dataclass(frozen=True)
class SparseTargets:
    """B sets of m targets. Each graph has its own w of the B w columns."""

    by_column: sparse.csr_array  # (B w, B m)
    norms: np.ndarray  # (B, m): squared lengths; infinite for an unused target

    @classmethod
    def of(cls, rows: sparse.csr_array, n_graphs: int) -> Self:
        return cls(rows.T.tocsr(), rows.power(2).sum(axis=1).reshape(n_graphs, -1))

    def __getitem__(self, graphs: slice) -> Self:
        n_graphs, m = self.norms.shape
        (start, stop, _), w = graphs.indices(n_graphs), self.by_column.shape[0] // n_graphs
        if stop - start == n_graphs:
            return self
        return type(self)(
            self.by_column[start * w : stop * w, start * m : stop * m], self.norms[graphs]
        )


@dataclass(frozen=True)
class SparsePoints:
    """The same operations on wide, mostly zero rows, which are never made dense."""

    backend: Backend
    rows: sparse.csr_array  # (B n, B w): block diagonal, with a block for each graph
    n_graphs: int = 1

    def __len__(self) -> int:
        return self.rows.shape[0] // self.n_graphs

    @cached_property
    def _by_column(self) -> sparse.csr_array:
        return self.rows.T.tocsr()

    @cached_property
    def _blocks(self) -> Blocks:
        return self.backend.blocks(self.rows)

    def view(self, columns: np.ndarray, backend: Backend) -> Self:
        (n_graphs, w), n = columns.shape, len(self)
        lines = self._by_column[columns.ravel()]
        graphs = np.repeat(np.arange(n_graphs), np.diff(lines.indptr[::w]))
        parts = (lines.data, lines.indices + graphs * n, lines.indptr)
        rows = sparse.csc_array(parts, shape=(n_graphs * n, n_graphs * w)).tocsr()
        return type(self)(backend, rows, n_graphs)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, rows=self.rows[rows])

    def as_targets(self) -> Targets:
        return SparseTargets.of(self.rows, 1)

    def pick(self, rows: np.ndarray) -> Targets:
        stacked = rows + np.arange(self.n_graphs)[:, None] * len(self)
        return SparseTargets.of(self.rows[stacked.ravel()], self.n_graphs)

    def nearest(self, targets: Targets, k: int, exact: bool = False) -> Found:
        by_column, norms = self.backend.blocks(targets.by_column), targets.norms
        return self.backend.nearest_sparse(self._blocks, by_column, self.backend.asarray(norms), k)

    def nearest_others(self, k: int) -> Found:
        found = self.nearest(self.as_targets(), k + 1)
        return self.backend.without_self(found, self.backend.xp.arange(len(self)))

    def means(self, clusters: Array, m: int) -> Targets:
        clusters = (self.backend.to_host(clusters) + np.arange(self.n_graphs)[:, None] * m).ravel()
        sizes = np.bincount(clusters, minlength=self.n_graphs * m)
        members = sparse.csc_array(
            (1 / sizes[clusters], clusters, np.arange(len(clusters) + 1)),
            shape=(len(sizes), len(clusters)),
        )
        means = SparseTargets.of(members.tocsr() @ self.rows, self.n_graphs)
        means.norms.ravel()[sizes == 0] = np.inf
        return means

    def distances(self, first: Targets, second: Targets) -> Array:
        products = (first.by_column.T @ second.by_column).tocoo()
        result = np.zeros((*first.norms.shape, m := second.norms.shape[1]))
        result.reshape(-1, m)[products.row, products.col % m] = products.data
        a, b = (np.nan_to_num(side.norms, posinf=0) for side in (first, second))
        return self.backend.asarray(_expand(result, a, b, np))

    def keep(self, targets: Targets) -> Targets:
        return targets

    @staticmethod
    def join(batches: list[Targets]) -> Targets:
        return SparseTargets(
            sparse.block_diag([batch.by_column for batch in batches], format="csr"),
            np.concatenate([batch.norms for batch in batches]),
        )


Points: TypeAlias = DensePoints | SparsePoints


def _expand(products: Array, row_norms: Array, column_norms: Array, xp: Any) -> Array:
    products *= -2
    products += row_norms[..., :, None]
    products += column_norms[..., None, :]
    return xp.maximum(products, 0, out=products)
