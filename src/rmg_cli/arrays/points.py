"""The two layouts of `ScaledMatrix.points`, dense and sparse, and the searches on them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from scipy import sparse

from rmg_cli.kernels.backend import Array, Backend, Matrix, Neighbours, StackedCsr, squared_norms

Targets: TypeAlias = Any  # an array (B, w, m) for dense points; `SparseTargets` for sparse ones

_PART = 2**22  # stored values


@dataclass(frozen=True)
class DensePoints:
    """Points, as seen by a batch of graphs that each have their own columns."""

    backend: Backend
    values: Array  # (d, n)
    columns: Array  # (B, w)

    def __len__(self) -> int:
        return self.values.shape[1]

    def viewable(self) -> Self:
        """These points, laid out for `view` once, before threads share them."""
        return self

    def view(self, columns: np.ndarray, backend: Backend) -> Self:
        return replace(self, backend=backend, columns=backend.asarray(columns, np.int32))

    def views(self, columns: np.ndarray, backend: Backend) -> Iterator[Self]:
        """The `view` of all rows, in as many parts as it takes to bound their memory."""
        yield self.view(columns, backend)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values.take(self.backend.asarray(rows), axis=1))

    def as_targets(self) -> Targets:
        """Every row as a target, on all columns."""
        return self.values[None]

    def pick(self, rows: np.ndarray) -> Targets:
        """The rows (B, m) as each graph's targets."""
        features = self.columns.astype(np.int64)[:, :, None] * len(self)
        return self.values.take(features + self.backend.asarray(rows)[:, None, :])

    def without_copies(self, targets: Targets) -> Targets:
        """Put the later copies of a target out of use. A few binary columns make many."""
        xp = self.backend.xp
        sums = (
            targets * xp.sqrt(xp.arange(2, targets.shape[1] + 2, dtype=np.float32))[:, None]
        ).sum(axis=1)
        order = xp.argsort(sums, axis=1, kind="stable")
        graphs, ranks = xp.nonzero(xp.diff(xp.take_along_axis(sums, order, 1), axis=1) == 0)
        earlier, later = order[graphs, ranks], order[graphs, ranks + 1]
        same = (targets[graphs, :, earlier] == targets[graphs, :, later]).all(axis=1)
        targets[graphs[same], :, later[same]] = np.inf
        return targets

    def nearest(self, targets: Targets, k: int, exact: bool = False) -> Neighbours:
        targets = self.backend.asarray(targets)
        return self.backend.nearest(self.values, self.columns, targets, k, exact)

    def nearest_others(self, k: int) -> Neighbours:
        return self.backend.nearest_others(self.values, k)

    def kmeans_step(self, targets: Targets, inertia: int) -> Targets:
        """Move each target to the mean of its nearest rows and `inertia` copies of itself."""
        clusters = self.nearest(targets, 1).indices[:, 0]
        return self.backend.cluster_means(self.values, self.columns, clusters, targets, inertia)

    def distances(self, first: Targets, second: Targets) -> Array:
        """All the squared distances between two sets of targets: float64 (B, m₁, m₂)."""
        xp = self.backend.xp
        a, b = (self.backend.asarray(part, np.float64) for part in (first, second))
        a, b = (xp.where(xp.isfinite(part), part, 0) for part in (a, b))
        products = a.transpose(0, 2, 1) @ b
        return _expand(products, (a * a).sum(axis=1), (b * b).sum(axis=1), xp)

    def to_host(self, targets: Targets) -> Targets:
        """The targets as a fitted model stores them."""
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
        norms = squared_norms(rows).reshape(n_graphs, -1)
        return cls(rows.T.tocsr(), norms)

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
    by_column: tuple[sparse.csr_array, ...] = ()  # the transposes of some rows at a time

    def __len__(self) -> int:
        return self.rows.shape[0] // self.n_graphs

    @cached_property
    def _csr(self) -> StackedCsr:
        return self.backend.to_csr(self.rows)

    def viewable(self) -> Self:
        step = -(-len(self) // (1 + self.rows.nnz // _PART))
        parts = (self.rows[at : at + step].T.tocsr() for at in range(0, len(self), step))
        return replace(self, by_column=tuple(parts))

    def view(self, columns: np.ndarray, backend: Backend) -> Self:
        parts = [part[columns.ravel()] for part in self.by_column]
        features = parts[0] if len(parts) == 1 else sparse.hstack(parts, format="csr")
        return self._of_features(features, len(columns), backend)

    def views(self, columns: np.ndarray, backend: Backend) -> Iterator[Self]:
        for part in self.by_column:
            yield self._of_features(part[columns.ravel()], len(columns), backend)

    @classmethod
    def _of_features(cls, features: sparse.csr_array, n_graphs: int, backend: Backend) -> Self:
        """`features` is (B w, n): each graph's columns."""
        width, n = features.shape
        graphs = np.repeat(np.arange(n_graphs), np.diff(features.indptr[:: width // n_graphs]))
        parts = (features.data, features.indices + graphs * n, features.indptr)
        return cls(backend, sparse.csc_array(parts, shape=(n_graphs * n, width)).tocsr(), n_graphs)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.backend, self.rows[rows])

    def as_targets(self) -> Targets:
        return SparseTargets.of(self.rows, 1)

    def pick(self, rows: np.ndarray) -> Targets:
        stacked = rows + np.arange(self.n_graphs)[:, None] * len(self)
        return SparseTargets.of(self.rows[stacked.ravel()], self.n_graphs)

    def without_copies(self, targets: Targets) -> Targets:
        return targets  # the search gains nothing, and a Lloyd step drops them

    def nearest(self, targets: Targets, k: int, exact: bool = False) -> Neighbours:
        by_column, norms = self.backend.to_csr(targets.by_column), targets.norms
        return self.backend.nearest_sparse(self._csr, by_column, self.backend.asarray(norms), k)

    def nearest_others(self, k: int) -> Neighbours:
        found = self.nearest(self.as_targets(), k + 1)
        return self.backend.without_self(found, self.backend.xp.arange(len(self)))

    def kmeans_step(self, targets: Targets, inertia: int) -> Targets:
        m, clusters = targets.norms.shape[1], self.nearest(targets, 1).indices[:, 0]
        clusters = (self.backend.to_host(clusters) + np.arange(self.n_graphs)[:, None] * m).ravel()
        sizes = np.bincount(clusters, minlength=self.n_graphs * m) + inertia
        members = sparse.csc_array(
            (1 / sizes[clusters], clusters, np.arange(len(clusters) + 1)),
            shape=(len(sizes), len(clusters)),
        )
        rows = members.tocsr() @ self.rows
        if inertia:
            rows += sparse.diags_array(inertia / sizes) @ targets.by_column.T.tocsr()
        means = SparseTargets.of(rows, self.n_graphs)
        means.norms.ravel()[sizes == 0] = np.inf
        return means

    def distances(self, first: Targets, second: Targets) -> Array:
        products = (first.by_column.T @ second.by_column).tocoo()
        result = np.zeros((*first.norms.shape, m := second.norms.shape[1]))
        result.reshape(-1, m)[products.row, products.col % m] = products.data
        a, b = (np.nan_to_num(side.norms, posinf=0) for side in (first, second))
        return self.backend.asarray(_expand(result, a, b, np))

    def to_host(self, targets: Targets) -> Targets:
        return targets

    @staticmethod
    def join(batches: list[Targets]) -> Targets:
        return SparseTargets(
            sparse.block_diag([batch.by_column for batch in batches], format="csr"),
            np.concatenate([batch.norms for batch in batches]),
        )


Points: TypeAlias = DensePoints | SparsePoints


def points_of(rows: Matrix, backend: Backend) -> Points:
    """Rows that are already scaled, as points."""
    if sparse.issparse(rows):
        return SparsePoints(backend, rows)
    columns = backend.xp.arange(rows.shape[1], dtype=np.int32)[None]
    return DensePoints(backend, backend.asarray(rows.T), columns)


def _expand(products: Array, row_norms: Array, column_norms: Array, xp: Any) -> Array:
    products *= -2
    products += row_norms[..., :, None]
    products += column_norms[..., None, :]
    return xp.maximum(products, 0, out=products)
