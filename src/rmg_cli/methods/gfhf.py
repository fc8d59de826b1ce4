"""Gaussian fields and harmonic functions (Zhu, Ghahramani and Lafferty 2003)."""

from typing import Any

import numpy as np
from scipy import sparse

from rmg_cli.kernels.backend import Backend
from rmg_cli.methods.propagation import GraphPropagation, degrees


class GFHF(GraphPropagation):
    """The harmonic solution: each unlabelled row is the weighted mean of its neighbours.

    Parameters
    ----------
    graph : "knn", "dense" (the Gaussian graph over all pairs) or "precomputed" (X holds the
        weights: n × n in `fit`, new rows × training rows in `predict`).
    n_neighbors : neighbours of each row in the "knn" graph.
    sigma : σ of the "dense" graph; by default σ² is the mean squared distance between rows.
    tol : the relative residual at which the sparse solver stops.
    max_iter : a limit on its steps; by default ten for each row.
    device : "cpu", "cuda" or "auto".
    n_jobs : threads; by default all that are allowed.
    """

    def __init__(
        self,
        *,
        graph: str = "knn",
        n_neighbors: int = 10,
        sigma: float | None = None,
        tol: float = 1e-6,
        max_iter: int | None = None,
        device: str = "cpu",
        n_jobs: int | None = None,
    ) -> None:
        self.graph = graph
        self.n_neighbors = n_neighbors
        self.sigma = sigma
        self.tol = tol
        self.max_iter = max_iter
        self.device = device
        self.n_jobs = n_jobs

    def _propagate(self, W: Any, Y: np.ndarray, backend: Backend) -> np.ndarray:
        # (D_uu − W_uu) F_u = W_ul Y_l
        free = np.flatnonzero(~Y.any(axis=1))
        if len(free):
            if sparse.issparse(W):
                pull, among_free = W @ Y, W[free][:, free]
            else:
                at = backend.asarray(free)
                pull, among_free = backend.to_host(W @ backend.asarray(Y)), W[at[:, None], at]
            Y[free] = self._solve(degrees(W, backend)[free], among_free, pull[free], backend)
        return Y
