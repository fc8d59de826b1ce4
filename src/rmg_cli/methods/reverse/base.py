"""What the five estimators share. Each chooses a space, a model step and a label step."""

import warnings
from itertools import islice
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from rmg_cli.graphs.points import Matrix
from rmg_cli.graphs.rows import Rows, frame_for
from rmg_cli.kernels.backend import Array, Backend
from rmg_cli.kernels.serial_blas import serial_blas
from rmg_cli.methods.base import SemiSupervisedClassifier
from rmg_cli.methods.inputs import UNLABELLED, is_number, require, require_count
from rmg_cli.methods.reverse.label_step import Centres, LabelStep, NearestCentre
from rmg_cli.methods.reverse.model_step import free_centres, orthogonal_centres
from rmg_cli.methods.reverse.solver import Iteration, ModelStep, alternate
from rmg_cli.methods.reverse.spaces import LinearSpace, Space

_FEW_LABELS = 20  # with fewer in some class, a scale of its own can fit that class's noise


class MergedClassesWarning(UserWarning):
    """The class means span too few dimensions for orthogonal centres to keep them all apart."""


class ReversePrediction(SemiSupervisedClassifier):
    """Free centres in the space of X, and one-hot labels.

    Attributes
    ----------
    objective_ : (n_iter_,) J after each iteration.
    n_iter_ : the iterations taken.
    centres_ : (c, d) the class centres, where they lie in the space of X.
    choices_ : what was settled by "auto" parameters.
    """

    mu: float
    max_iter: int
    choices_: dict[str, Any]

    def check_params(self) -> None:
        super().check_params()
        require(is_number(self.mu) and self.mu >= 0, "mu", self.mu, "a number, at least 0")
        require_count("max_iter", self.max_iter)

    def _space(self, X: Matrix, labels: np.ndarray, backend: Backend) -> Space:
        return LinearSpace(X, frame_for(X), backend)

    def _model_step(self, labels: np.ndarray, spread: float) -> ModelStep:
        return lambda gram, masses, scales: free_centres(len(masses))

    def _label_step(self, X: Matrix, labels: np.ndarray, space: Space) -> LabelStep:
        return NearestCentre(space, space.spread(), labels, len(self.classes_))

    @serial_blas()
    def _fit_scores(self, X: Matrix, labels: np.ndarray, backend: Backend) -> np.ndarray:
        self.choices_ = {}
        label_step = self._label_step(X, labels, self._space(X, labels, backend))
        iterations = alternate(self._model_step(labels, label_step.spread), label_step, self.mu)
        objective = []
        for last in islice(iterations, self.max_iter):
            objective.append(last.objective)
            if not last.moved:
                break
        else:
            warnings.warn(
                f"labels were still moving after max_iter={self.max_iter} iterations",
                ConvergenceWarning,
                stacklevel=4,
            )
        scale = label_step.space.rows.frame.scale
        self.objective_ = np.array([max(value, 0) / scale / scale for value in objective])
        self.n_iter_ = len(objective)
        self._keep(last, label_step)
        return self._training_scores(label_step)

    def _keep(self, last: Iteration, label_step: LabelStep) -> None:
        """Store, on the host, what describes the fit and what `predict` needs."""
        self._costs, space = label_step.costs, label_step.space
        self._temperature = _nearest_gap(last.centres) / 4 or label_step.spread
        if isinstance(space, LinearSpace):
            self._costs = self._costs._replace(weights=space.widened(self._costs.weights))
            self.centres_ = space.points_of_x(last.centres.images)

    def _training_scores(self, label_step: LabelStep) -> np.ndarray:
        return self._soften(label_step.space.rows.apply(label_step.costs), label_step.backend)

    @serial_blas()
    @np.errstate(over="ignore", invalid="ignore")
    def _predict_scores(self, X: Matrix, backend: Backend) -> np.ndarray:
        return self._soften(self._new_costs(X, backend), backend)

    def _new_costs(self, X: Matrix, backend: Backend) -> Array:
        return Rows(X, backend).apply(self._costs)

    def _soften(self, costs: Array, backend: Backend) -> np.ndarray:
        xp = backend.xp
        costs -= costs[xp.arange(len(costs)), costs.argmin(axis=1)][:, None]
        costs /= -self._temperature
        scores = backend.to_host(xp.exp(costs, out=costs))
        return np.where(np.isnan(scores), 0, scores)  # a row that overflows is out of reach


def _nearest_gap(centres: Centres) -> float:
    """The mean squared distance from a centre to the nearest other."""
    gaps = centres.lengths[:, None] + centres.lengths - 2 * centres.images @ centres.duals.T
    np.fill_diagonal(gaps, np.inf)
    return max(float(gaps.min(axis=1).mean()), 0.0)


class OrthogonalCentres(ReversePrediction):
    """Centres m + δ_j r_j, with orthonormal r_j. `scales_` (c,) holds δ."""

    shared_scale: bool | str

    def check_params(self) -> None:
        super().check_params()
        shared = self.shared_scale
        valid = shared == "auto" if isinstance(shared, str) else isinstance(shared, bool | np.bool_)
        require(valid, "shared_scale", shared, "True, False or 'auto'")

    def _model_step(self, labels: np.ndarray, spread: float) -> ModelStep:
        fewest = np.bincount(labels[labels != UNLABELLED]).min()
        shared = bool(fewest < _FEW_LABELS if self.shared_scale == "auto" else self.shared_scale)
        self.choices_["shared_scale"] = shared
        return lambda gram, masses, scales: orthogonal_centres(gram, masses, spread, scales, shared)

    def _keep(self, last: Iteration, label_step: LabelStep) -> None:
        super()._keep(last, label_step)
        scales, rank = last.mixing.scales, last.mixing.rank
        assert scales is not None and rank is not None
        self.scales_ = scales / label_step.space.rows.frame.scale
        if 0 < rank < len(scales) - 1 and isinstance(label_step, NearestCentre):
            warnings.warn(
                f"the means of the {len(scales)} classes span only {rank} dimensions, so "
                "orthogonal centres may merge classes; use ORP, or KOORP with kernel='rbf'",
                MergedClassesWarning,
                stacklevel=5,
            )
