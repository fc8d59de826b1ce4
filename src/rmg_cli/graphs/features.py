"""Rows at unit spread for matrix products, and their principal components."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from rmg_cli.graphs.points import Frame, Matrix, to_dense
from rmg_cli.kernels.backend import Array, Backend

_SAMPLE = 8192  # rows that the centre, the spread and the axes are measured on
_LIMIT = 100.0  # in typical distances: farther out, one row would set a column's mean and spread
_CHUNK = 4096
_SPARSE_COLUMNS = 2048  # the axes of sparse rows use only this many, the heaviest


@dataclass(frozen=True)
class Features:
    """The map to rows whose typical distance from their centre is 1. All is on the host."""

    centre: np.ndarray | None  # None where the rows stay sparse
    scale: float
    axes: Matrix  # (d, p), the widest first; sparse if the rows are

    @classmethod
    def of(cls, X: Matrix, frame: Frame, n_axes: int, rng: np.random.Generator) -> Self:
        sample = X[rng.permutation(X.shape[0])[:_SAMPLE]].astype(np.float64)
        if frame.centre is None:
            centre, squares = None, (sparse.csr_array(sample) * frame.scale).power(2).sum(axis=1)
        else:
            sample = to_dense(sample)
            squares = (((sample - frame.centre) * frame.scale) ** 2).sum(axis=1)
            centre = sample[squares <= _LIMIT**2 * _typical(squares)].mean(axis=0)
            squares = (((sample - centre) * frame.scale) ** 2).sum(axis=1)
        scale = frame.scale / np.sqrt(_typical(squares))
        rows = cls(centre, scale, np.empty(0)).rows(sample)
        return cls(centre, scale, _principal_axes(rows, n_axes, rng))

    def rows(self, X: Matrix) -> Matrix:
        """Float32 rows, dense unless they are wide and mostly zero."""
        if self.centre is None:
            rows = sparse.csr_array(X, dtype=np.float64) * self.scale
            np.clip(rows.data, -_LIMIT, _LIMIT, out=rows.data)
            return rows.astype(np.float32)
        rows = (to_dense(X) - self.centre) * self.scale
        return np.clip(rows, -_LIMIT, _LIMIT, out=rows).astype(np.float32, order="C")

    def apply(self, work: Callable[[Matrix], Array], X: Matrix, backend: Backend) -> np.ndarray:
        """`work` on the placed rows of X, a chunk at a time; the result is on the host."""

        def on_chunk(start: int, own: Backend) -> np.ndarray:
            return own.to_host(work(placed(self.rows(X[start : start + _CHUNK]), own)))

        return np.concatenate(list(backend.map(on_chunk, range(0, X.shape[0], _CHUNK))))


def _typical(squares: np.ndarray) -> float:
    return np.median(squares) or squares.mean() or 1.0


def _principal_axes(rows: Matrix, n_axes: int, rng: np.random.Generator) -> Matrix:
    def leading(part: Matrix) -> np.ndarray:
        count, seed = min(n_axes, *part.shape), rng.integers(2**31)
        _, spreads, axes = randomized_svd(part, count, n_iter=1, random_state=seed)
        return axes[spreads >= 1e-4 * spreads[0]].T.copy()

    if not sparse.issparse(rows):
        return leading(rows)
    used = np.argsort(-rows.power(2).sum(axis=0), kind="stable")[:_SPARSE_COLUMNS]
    choice = sparse.eye_array(rows.shape[1], dtype=np.float32, format="csc")[:, used].tocsr()
    return choice @ sparse.csr_array(leading(rows @ choice))


def placed(rows: Matrix, backend: Backend) -> Matrix:
    """Dense rows go to the device; sparse rows stay on the host."""
    return rows if sparse.issparse(rows) else backend.asarray(rows)


def times(rows: Matrix, matrix: Matrix, backend: Backend) -> Array:
    """The product of placed rows and a matrix, dense and on the device."""
    if sparse.issparse(rows):
        return backend.asarray(to_dense(rows @ matrix))
    return rows @ backend.asarray(matrix)
