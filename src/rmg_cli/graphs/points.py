"""The rows of X as the kernels want them: dense or sparse, on a device."""

from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from scipy import sparse

from rmg_cli.kernels.backend import Array, Backend, Found
from rmg_cli.kernels.cpu.rows import fingerprints

Matrix: TypeAlias = Any  # a NumPy array or a SciPy CSR array, of floats
Targets: TypeAlias = Any  # an array (B, w, m) for dense points; a list of CSR arrays for sparse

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
        return cls(centre, _power_of_two(radius))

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
class SparsePoints:
    """The same operations on wide, mostly zero rows, which are never made dense."""

    backend: Backend
    rows: sparse.csr_array
    parts: list[sparse.csr_array] | None = None  # each graph's columns of `rows`

    def __len__(self) -> int:
        return self.rows.shape[0]

    @property
    def _parts(self) -> list[sparse.csr_array]:
        return [self.rows] if self.parts is None else self.parts

    def view(self, columns: np.ndarray, backend: Backend) -> Self:
        return replace(self, backend=backend, parts=[self.rows[:, own] for own in columns])

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, rows=self.rows[rows], parts=None)

    def as_targets(self) -> Targets:
        return [self.rows]

    def pick(self, rows: np.ndarray) -> Targets:
        return [part[own] for part, own in zip(self._parts, rows, strict=True)]

    def nearest(self, targets: Targets, k: int, exact: bool = False) -> Found:
        each = [
            self.backend.nearest_sparse(part, own, k)
            for part, own in zip(self._parts, targets, strict=True)
        ]
        return Found(*(self.backend.xp.concatenate(field) for field in zip(*each, strict=True)))

    def nearest_others(self, k: int) -> Found:
        found = self.nearest(self.as_targets(), k + 1)
        return self.backend.without_self(found, self.backend.xp.arange(len(self)))

    def means(self, clusters: Array, m: int) -> Targets:
        means = []
        for part, own in zip(self._parts, self.backend.to_host(clusters), strict=True):
            _, own, sizes = np.unique(own, return_inverse=True, return_counts=True)
            means.append(sparse.csr_array((1 / sizes[own], (own, np.arange(len(own))))) @ part)
        return means

    def distances(self, first: Targets, second: Targets) -> Array:
        shape = [max(own.shape[0] for own in side) for side in (first, second)]
        result = np.zeros((len(first), *shape))
        for out, a, b in zip(result, first, second, strict=True):
            norms = (a.power(2).sum(axis=1), b.power(2).sum(axis=1))
            out[: a.shape[0], : b.shape[0]] = _expand((a @ b.T).toarray(), *norms, np)
        return self.backend.asarray(result)

    def keep(self, targets: Targets) -> Targets:
        return targets

    @staticmethod
    def join(batches: list[Targets]) -> Targets:
        return [own for batch in batches for own in batch]


Points: TypeAlias = DensePoints | SparsePoints


def _expand(products: Array, row_norms: Array, column_norms: Array, xp: Any) -> Array:
    products *= -2
    products += row_norms[..., :, None]
    products += column_norms[..., None, :]
    return xp.maximum(products, 0, out=products)
