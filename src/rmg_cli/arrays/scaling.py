"""The shift and the scale that a fit measures on X, and applies to new rows too."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from rmg_cli.kernels.backend import Matrix, to_dense

_SPARSE_WIDTH, _SPARSE_DENSITY = 1000, 0.02
_RADIUS_BITS = 30  # training rows are scaled to within 2^30, so float32 squares keep their digits
_TYPICAL_DISTANCES = 100.0  # farther out, one row would set a column's mean and variance


def stays_sparse(X: Matrix) -> bool:
    """Whether X is wide and mostly zero. The values decide, so every container gives one result."""
    n, d = X.shape
    if d <= _SPARSE_WIDTH:
        return False
    sample = X[:: max(1, n // 64)]
    return bool((sample != 0).sum() < _SPARSE_DENSITY * sample.shape[0] * d)


def extent(X: Matrix) -> tuple[float, float]:
    """X's least and greatest value. A large dense X is read from memory once, not twice."""
    is_split = not sparse.issparse(X) and X.flags.c_contiguous
    parts = np.array_split(X.ravel(), 1 + X.size // 2**17) if is_split else [X]
    ends = np.array([(part.min(), part.max()) for part in parts])
    return float(ends.min()), float(ends.max())


@dataclass(frozen=True)
class Scaling:
    """The map from a row x to (x − centre) · scale. By default it changes nothing."""

    centre: np.ndarray | None = None
    scale: float = 1.0
    sparse: bool = False  # whether the rows stay sparse; they then have no centre
    limit: float = 2.0 ** (_RADIUS_BITS + 10)  # single-precision values are clipped to ± this

    @classmethod
    def fit(cls, X: Matrix) -> Self:
        """Centre on the median, and scale by a power of two: both keep whole numbers exact."""
        low, high = extent(X)
        if stays_sparse(X):
            return cls(None, _power_of_two(max(high, -low)), sparse=True)
        sample = np.sort(to_dense(X[:: max(1, X.shape[0] // 32)]), axis=0)
        first, median, third = (sample[len(sample) * quarter // 4] for quarter in (1, 2, 3))
        centre = median.astype(np.float64)
        radius = max(high - centre.min(), centre.max() - low)
        # A no-data marker such as −3.4e38 is clipped, or all other distances would vanish.
        usual = float((third / 2 - first / 2).max()) or np.inf
        return cls(centre, _power_of_two(min(radius, usual * 2.0**_RADIUS_BITS)))

    def standardised(self, sample: Matrix) -> Self:
        """The scaling that centres `sample` on its mean, with a typical row at distance 1."""
        sample, scaling = self.in_form(sample).astype(np.float64), self
        squares = (self.apply(sample) ** 2).sum(axis=1)
        if not self.sparse:
            usual = squares <= _TYPICAL_DISTANCES**2 * _typical(squares)
            scaling = replace(self, centre=sample[usual].mean(axis=0))
            squares = (scaling.apply(sample) ** 2).sum(axis=1)
        scale = self.scale / np.sqrt(_typical(squares))
        return replace(scaling, scale=scale, limit=_TYPICAL_DISTANCES)

    def in_form(self, X: Matrix) -> Matrix:
        """X as a sparse array if the rows stay sparse, and as a dense one if not."""
        if not self.sparse:
            return to_dense(X)
        rows = sparse.csr_array(X, dtype=np.float64)
        if max(rows.nnz, *rows.shape) < 2**31:  # SciPy never narrows them
            rows.indices = rows.indices.astype(np.int32, copy=False)
            rows.indptr = rows.indptr.astype(np.int32, copy=False)
        return rows

    @np.errstate(over="ignore")
    def apply(self, X: Matrix, xp: Any = np) -> Matrix:
        """The scaled rows, in a new matrix of X's own kind. `xp` is a dense X's array module."""
        if self.centre is None:
            return X * self.scale
        if sparse.issparse(X):
            # A column whose median is not 0 is half full already, so this adds few entries.
            ones = sparse.csr_array(np.ones((X.shape[0], 1)))
            X = X - ones @ sparse.csr_array(self.centre[None])
        else:
            X = X - xp.asarray(self.centre)
        X *= self.scale
        return X

    def clipped(self, X: Matrix) -> Matrix:
        """The scaled rows on the host, in their form, and within what single precision can hold."""
        rows = self.apply(self.in_form(X))
        values = rows.data if self.sparse else rows
        np.clip(values, -self.limit, self.limit, out=values)
        return rows


def _power_of_two(radius: float) -> float:
    return 2.0 ** min(_RADIUS_BITS - int(np.frexp(radius)[1]), 1000)


def _typical(squares: np.ndarray) -> float:
    return np.median(squares) or squares.mean() or 1.0
