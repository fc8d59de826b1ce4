"""Two things in X that would drown all else in a sum of squares: wild cells, and huge offsets."""

import warnings
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import bdtrc
from sklearn.utils import gen_batches

from rmg_cli.arrays.scaled_matrix import ScaledMatrix
from rmg_cli.arrays.scaling import Scaling, stays_sparse
from rmg_cli.kernels.backend import Backend, Matrix, squared_norms, to_dense

_GAP = 8.0  # a wild row is this many times as far from the median as the farthest ordinary row
_FEWEST_ROWS = 20  # among fewer, nothing can be called ordinary
# An offset of this many typical distances is removed. Rows that stay sparse are never centred.
_DENSE_OFFSET, _SPARSE_OFFSET = 1e4, 2.0


class ValidRange(NamedTuple):
    low: float
    high: float
    median: float  # takes the place of a value outside


@dataclass(frozen=True)
class Repair:
    """What a fit changes in X, and then in new rows. For ordinary data it is nothing."""

    offsets: np.ndarray | None = None
    ranges: dict[int, ValidRange] = field(default_factory=dict)  # of the columns with wild cells
    n_cells: int = 0

    @classmethod
    @np.errstate(over="ignore", invalid="ignore")
    def fit(cls, X: Matrix, labels: np.ndarray, extent: tuple[float, float], cpu: Backend) -> Self:
        """`extent` is X's least and greatest value. Labels are -1 where there is none."""
        # At random, since markers can fall in step with a stride.
        sample = X[np.random.default_rng(0).choice(len(labels), min(len(labels), 17), False)]
        centre = _median_row(sample)
        deviations = Scaling(centre).apply(sample)
        distances = np.sqrt(squared_norms(deviations))
        ratio = _SPARSE_OFFSET if stays_sparse(X) else _DENSE_OFFSET
        is_offset = abs(centre) > ratio * (np.median(distances) or distances.max() or np.inf)
        offsets = centre * is_offset if is_offset.any() else None

        # Most data is cleared at once: no cell lies far beyond those of the most central row.
        peaks = to_dense(abs(deviations).max(axis=1))
        radius = max(extent[1] - centre.min(), centre.max() - extent[0])
        unit = peaks[peaks > 0].min(initial=radius) or 1.0
        if len(labels) < _FEWEST_ROWS or (peaks.any() and radius <= _GAP * unit):
            return cls(offsets)
        scaling = Scaling(centre if centre.any() else None, 1 / unit)
        squares = ScaledMatrix(X, cpu, scaling).squared_norms()
        return cls(offsets, *_wild_columns(X, squares, labels))

    def apply(self, X: Matrix) -> Matrix:
        """X itself if there is nothing to repair, and otherwise a copy."""
        X = self._without_wild_cells(X) if self.ranges else X
        return X if self.offsets is None else Scaling(self.offsets).apply(X)

    def _without_wild_cells(self, X: Matrix) -> Matrix:
        X, columns = X.copy(), np.array(list(self.ranges))
        low, high, median = np.transpose(list(self.ranges.values()))
        for batch in gen_batches(X.shape[0], max(1, 2**22 // len(columns))):
            values = to_dense(X[batch][:, columns])
            rows, at = np.nonzero((values < low) | (values > high))
            with warnings.catch_warnings(action="ignore", category=sparse.SparseEfficiencyWarning):
                X[batch.start + rows, columns[at]] = median[at]
        return X


def _median_row(sample: Matrix) -> np.ndarray:
    centre, n = np.zeros(sample.shape[1]), sample.shape[0]
    used = np.flatnonzero(2 * (sample != 0).sum(axis=0) >= n)
    centre[used] = np.sort(to_dense(sample[:, used]), axis=0)[n // 2]
    return centre


def _wild_columns(
    X: Matrix, squares: np.ndarray, labels: np.ndarray
) -> tuple[dict[int, ValidRange], int]:
    """The valid range of each column that has wild cells, and how many such cells there are.

    A wide gap in `squares`, the rows' distances from the median, parts ordinary rows from far ones.
    A far row's cell is wild if it lies outside its column by more than the widest column's range,
    and if such cells are neither a cluster nor a class.
    """
    n, ranges, counts = len(labels), dict[int, ValidRange](), dict[int, int]()
    levels = np.sort(squares)[n // 4 :]
    gaps = (levels[1:] > _GAP**2 * levels[:-1]) & (levels[:-1] > 0)
    for level in levels[:-1][gaps][::-1]:
        ordinary, far = X[squares <= level], np.flatnonzero(squares > level)
        lows, highs = (to_dense(end).ravel() for end in (ordinary.min(0), ordinary.max(0)))
        margin, far_rows = (highs - lows).max(), X[far]
        below, above = (to_dense(end).ravel() for end in (far_rows.min(0), far_rows.max(0)))
        few_rows = len(far) <= max(3, n // 50)
        for column in np.flatnonzero((below < lows - margin) | (above > highs + margin)).tolist():
            low, high = lows[column] - margin, highs[column] + margin
            values = to_dense(far_rows[:, [column]]).ravel()
            wild = (values < low) | (values > high)
            # No-data markers can be many, but they repeat. A column of 0 and 1000 has none.
            markers = len(np.unique(values[wild])) <= 2 and lows[column] < highs[column]
            if (few_rows or markers) and not _mark_a_class(far[wild], labels):
                median = np.median(to_dense(ordinary[:, [column]]))
                ranges[column], counts[column] = ValidRange(low, high, median), int(wild.sum())
    return ranges, sum(counts.values())


def _mark_a_class(rows: np.ndarray, labels: np.ndarray) -> bool:
    """Whether `rows` hold most of some class's labels, and more than chance explains."""
    sizes = np.bincount(labels + 1)
    held = np.bincount(labels[rows] + 1, minlength=len(sizes))
    by_chance = bdtrc(held - 1, sizes, len(rows) / len(labels))
    return bool(((2 * held > sizes) & (by_chance < 0.02))[1:].any())
