"""Supervised SVMs on Nyström's features, to be trained again and again. They run on the CPU.

Conjugate gradients train all the classes together, so a step reads the features only twice. Each
class's Hessian preconditions its steps, and is renewed only when they become slow.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
from scipy.linalg import LinAlgError, blas, cholesky, lapack, solve_triangular
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import gen_batches

from rmg_cli.arrays.scaled_matrix import ScaledMatrix
from rmg_cli.errors import InputError
from rmg_cli.kernels.backend import Backend
from rmg_cli.methods.kernel.base import KernelMatrix
from rmg_cli.methods.kernel.margins import TOO_LARGE_ADVICE, signs
from rmg_cli.methods.kernel.newton import line_search

_MAX_STEPS = 500
_STEPS_PER_HESSIAN = 6
_HESSIAN_ROWS = 8  # for each feature; more rows than this are sampled
_LONGEST_STEP = 4.0  # in multiples of Newton's
_BLOCK_ENTRIES = 2**21
_NEGLIGIBLE = 1e-8  # of the first pivot; smaller ones would only magnify rounding


class PrimalSvms:
    """An SVM for each class against the rest. Each training starts from the last one's result.

    K's values are overwritten by Nyström's features.
    """

    def __init__(self, K: KernelMatrix, n_classes: int, tol: float, backend: Backend) -> None:
        assert K.between is not None
        self._n_classes, self._backend = n_classes, backend
        self._whitening = whitening = _whitening(K.between)
        self._features = features = K.values[:, : whitening.shape[1]]
        ScaledMatrix(K.values, backend).fill(
            features, lambda block, _: block @ whitening, len(whitening)
        )
        self._svms = [_Svm(features, tol) for _ in range(1 if n_classes == 2 else n_classes)]

    def train(self, labels: np.ndarray, costs: np.ndarray) -> None:
        """Row i's loss counts costs[i] times."""
        svms = self._svms
        for svm, y in zip(svms, signs(labels, self._n_classes), strict=True):
            svm.start(y, costs)
        for _ in range(_MAX_STEPS):
            if not (svms := self._step(svms)):
                return
        message = f"the training stopped before it converged: {TOO_LARGE_ADVICE}"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)

    def _step(self, svms: list["_Svm"]) -> list["_Svm"]:
        """Improve each, and return those that have not yet converged."""
        features, each = self._features, range(len(svms))
        pulls = np.array([svm.pulls for svm in svms], features.dtype)
        sums = sum(self._by_block(lambda rows: pulls[:, rows] @ features[rows]), np.zeros((1, 1)))
        found = self._backend.map(lambda k, _: svms[k].choose_direction(sums[k]), each)
        directions = np.array([*found], features.dtype)
        changes = np.vstack([*self._by_block(lambda rows: features[rows] @ directions.T)])
        moved = [*self._backend.map(lambda k, _: svms[k].move(changes[:, k]), each)]
        return [svms[k] for k in each if moved[k]]

    def _by_block(self, work: Callable[[slice], np.ndarray]) -> Iterator[np.ndarray]:
        blocks = gen_batches(len(self._features), 1 + _BLOCK_ENTRIES // len(self._whitening))
        return self._backend.map(lambda rows, _: work(rows), blocks)

    @property
    def unbiased(self) -> np.ndarray:
        """K α (n, functions) on the training rows."""
        return np.array([svm.unbiased for svm in self._svms]).T

    @property
    def biases(self) -> np.ndarray:
        return np.array([svm.weights[0] for svm in self._svms])

    @property
    def coefficients(self) -> np.ndarray:
        """α (m, functions)."""
        return self._whitening @ np.column_stack([svm.weights[1:] for svm in self._svms])


class _Svm:
    """One class's way down  ½ ‖weights‖² + Σ cost_i max(0, 1 − y_i f_i)².  The bias comes first."""

    def __init__(self, features: np.ndarray, tol: float) -> None:
        self._features = features
        self._tol = max(tol, np.sqrt(np.finfo(features.dtype).eps))  # or rounding would never end
        self.weights, self.unbiased = np.zeros(1 + features.shape[1]), np.zeros(len(features))
        self._factor: np.ndarray | None = None  # Cholesky's, of an earlier Hessian

    def start(self, y: np.ndarray, costs: np.ndarray) -> None:
        self._y, self._costs, self._n_steps = y, costs, 0
        self._last: tuple[np.ndarray, float] | None = None  # a gradient and its squared length
        self._measure()

    def _measure(self) -> None:
        self._slack = 1 - self._y * (self.unbiased + self.weights[0])
        self.pulls = 2 * self._costs * self._y * np.maximum(self._slack, 0)

    def choose_direction(self, pulled_features: np.ndarray) -> np.ndarray:
        """By Polak and Ribière's rule. Returns the features' part of the direction."""
        self._n_steps += 1
        if self._factor is None or self._n_steps % _STEPS_PER_HESSIAN == 0:
            self._factor, self._last = self._factor_hessian(), None
        gradient = self.weights - np.r_[self.pulls.sum(), pulled_features]
        solve = blas.get_blas_funcs("trsv", [self._factor])  # LAPACK's is slow for one vector
        solved = solve(self._factor, solve(self._factor, gradient, lower=1), lower=1, trans=1)
        direction = -_LONGEST_STEP * solved.astype(np.float64)
        if self._last:
            before, length = self._last
            direction += max(0, (gradient - before) @ solved / length) * self._direction
        self._direction: np.ndarray = direction
        self._last = gradient, gradient @ solved
        return direction[1:]

    def move(self, changes: np.ndarray) -> bool:
        """Go the best distance, given the direction's effect on K α. Says whether that was far."""
        direction, changes = self._direction, changes.astype(np.float64)
        gain = self._y * (changes + direction[0])
        near = np.flatnonzero((self._slack > np.minimum(gain, 0)) & (self._costs > 0))
        penalty = self.weights @ direction / 2, direction @ direction / 2
        step = line_search(self._costs[near], self._slack[near], gain[near], *penalty)
        self.weights += step * direction
        self.unbiased += step * changes
        self._measure()
        return step > 0 and max(step, 1 / _LONGEST_STEP) * abs(gain).max() > self._tol

    @np.errstate(over="ignore", invalid="ignore")
    def _factor_hessian(self) -> np.ndarray:
        width, dtype = len(self.weights), self._features.dtype
        rows = np.flatnonzero(self.pulls)
        costs = 2 * self._costs[rows]
        if len(rows) > _HESSIAN_ROWS * width:  # a systematic sample, in proportion to cost
            unit = costs.sum() / (_HESSIAN_ROWS * width)
            is_drawn = np.diff(np.cumsum(costs) // unit, prepend=0) > 0
            rows, costs = rows[is_drawn], np.maximum(costs[is_drawn], unit)
        block = np.ones((len(rows), width), dtype)
        block[:, 1:] = self._features[rows]
        block *= np.sqrt(costs).astype(dtype)[:, None]
        hessian = block.T @ block
        # The small excess outweighs rounding, which could make it indefinite.
        np.fill_diagonal(hessian, 1 + hessian.diagonal() * (1 + width * np.finfo(dtype).eps))
        if np.isfinite(hessian.diagonal()).all():
            with suppress(LinAlgError):
                return cholesky(hessian.T, lower=True, overwrite_a=True, check_finite=False)
        raise InputError(f"the training cannot go on: {TOO_LARGE_ADVICE}")


def _whitening(between: np.ndarray) -> np.ndarray:
    """T (m, rank) with Tᵀ K_mm T = I, by pivoted Cholesky.

    Eigenvectors would mix landmarks that do not reach each other, and so hide unreached rows.
    """
    factor, pivots, rank, _ = lapack.dpstrf(between, tol=_NEGLIGIBLE * between.diagonal().max())
    whitening = np.zeros((len(between), rank))
    whitening[pivots[:rank] - 1] = solve_triangular(factor[:rank, :rank], np.eye(rank))
    return whitening
