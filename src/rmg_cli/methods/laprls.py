"""Laplacian regularised least squares (Belkin, Niyogi and Sindhwani 2006)."""

from typing import Any

import numpy as np
from scipy import sparse

from rmg_cli.graphs.neighbours import Neighbours
from rmg_cli.graphs.points import Matrix
from rmg_cli.graphs.rows import Affine, Rows, Where
from rmg_cli.kernels.backend import Array, Backend
from rmg_cli.kernels.serial_blas import serial_blas
from rmg_cli.methods.base import one_hot
from rmg_cli.methods.inputs import UNLABELLED, is_number, require, require_count, require_positive
from rmg_cli.methods.kernel_method import KernelMethod

_JITTER = 1e-12  # of the trace; landmarks that repeat would make the system singular
_FAINT = 1e-20  # scores below this come from the floor under the Gaussian's values


class LapRLS(KernelMethod):
    """Kernel ridge regression on one-hot labels, kept smooth over a nearest-neighbour graph.

    It minimises  Σ_labelled ‖y_i − f(x_i)‖² + ridge ‖f‖² + smoothing · fᵀ L f.

    Parameters
    ----------
    ridge : the paper's γ_A l, where l rows of n are labelled.
    smoothing : the paper's γ_I l / n². At 0 the unlabelled rows play no part.
    n_neighbors : neighbours of each row in the graph.
    kernel : "rbf", "poly" or "linear" (γ x · x′).
    gamma, degree, coef0, n_landmarks, random_state : as for `KORP`, but "auto" is exact only up
        to 2,500 rows.
    device, n_jobs : as for `ORP`.
    """

    _exact_rows = 2500
    _square_copies = 3

    def __init__(
        self,
        *,
        ridge: float = 0.005,
        smoothing: float = 0.045,
        n_neighbors: int = 10,
        kernel: str = "rbf",
        gamma: float | None = None,
        degree: int = 3,
        coef0: float = 1.0,
        n_landmarks: str | int | None = "auto",
        random_state: Any = None,
        device: str = "cpu",
        n_jobs: int | None = None,
    ) -> None:
        self.ridge = ridge
        self.smoothing = smoothing
        self.n_neighbors = n_neighbors
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_landmarks = n_landmarks
        self.random_state = random_state
        self.device = device
        self.n_jobs = n_jobs

    def check_params(self) -> None:
        super().check_params()
        require_positive("ridge", self.ridge)
        valid = is_number(self.smoothing) and self.smoothing >= 0
        require(valid, "smoothing", self.smoothing, "a number, at least 0")
        require_count("n_neighbors", self.n_neighbors)

    @serial_blas()
    def _fit_scores(self, X: Matrix, labels: np.ndarray, backend: Backend) -> np.ndarray:
        self.choices_ = {}
        xp, k = backend.xp, len(self.classes_)
        chosen = self._choose_landmarks(labels, backend)
        penalty = self._penalty(X, labels, backend)
        self._kernel_map, (K, _, between) = self._fit_kernel(X, chosen, backend)
        penalty = sparse.csr_matrix(penalty, dtype=K.dtype)  # or each product would convert all K
        rows, Y, m = Rows(K, backend), backend.asarray(one_hot(labels, k)), K.shape[1]

        def penalised(_: Array, where: Where) -> Array:
            return backend.sparse.csr_matrix(penalty[where]) @ K

        if between is None:
            system = rows.fill(xp.empty((m, m)), penalised, m)
            system[xp.arange(m), xp.arange(m)] += self.ridge
        else:
            system = self.ridge * between
            for part in rows.each(lambda block, where: block.T @ penalised(block, where), m):
                system += part
            system[xp.arange(m), xp.arange(m)] += _JITTER * (float(system.trace()) or 1.0)
            Y = backend.asarray(rows.sums(Y.__getitem__, k).T)
        self._function = Affine(backend.to_host(xp.linalg.solve(system, Y)), np.zeros(k))
        return _reached(backend.to_host(rows.apply(self._function)))

    def _penalty(self, X: Matrix, labels: np.ndarray, backend: Backend) -> sparse.csr_array:
        """J + smoothing · L, where the diagonal J marks the labelled rows."""
        W = Neighbours.of(X, self.n_neighbors, backend).graph() * self.smoothing
        return sparse.diags_array((labels != UNLABELLED) + W.sum(axis=1)) - W

    @serial_blas()
    @np.errstate(over="ignore", invalid="ignore")
    def _predict_scores(self, X: Matrix, backend: Backend) -> np.ndarray:
        return _reached(backend.to_host(self._kernel_map.apply(X, self._function, backend)))


def _reached(scores: np.ndarray) -> np.ndarray:
    """Clear the rows that neither the kernel nor the graph reaches, and those that overflow."""
    strength = np.abs(scores).max(axis=1)
    scores[~np.isfinite(strength) | (strength < _FAINT)] = 0
    return scores
