"""Learning with local and global consistency (Zhou, Bousquet, Lal, Weston and Schölkopf 2004)."""

from typing import Any

import numpy as np

from rmg_cli.kernels.backend import Backend
from rmg_cli.methods.inputs import is_number, require
from rmg_cli.methods.propagation import GraphPropagation, degrees


class LLGC(GraphPropagation):
    """Label spreading: (I − α D^(−½) W D^(−½)) F = Y.

    Parameters
    ----------
    alpha : between 0 and 1; the larger, the farther labels spread.
    graph, n_neighbors, sigma, tol, max_iter, device, n_jobs : as for `GFHF`.
    """

    def __init__(
        self,
        *,
        alpha: float = 0.9,
        graph: str = "knn",
        n_neighbors: int = 10,
        sigma: float | None = None,
        tol: float = 1e-6,
        max_iter: int | None = None,
        device: str = "cpu",
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.graph = graph
        self.n_neighbors = n_neighbors
        self.sigma = sigma
        self.tol = tol
        self.max_iter = max_iter
        self.device = device
        self.n_jobs = n_jobs

    def check_params(self) -> None:
        super().check_params()
        require(
            is_number(self.alpha) and 0 < self.alpha < 1, "alpha", self.alpha, "between 0 and 1"
        )

    def _propagate(self, W: Any, Y: np.ndarray, backend: Backend) -> np.ndarray:
        # The same system as (D − α W) D^(−½) F = D^½ Y, which needs no scaled copy of W.
        degree = degrees(W, backend)
        root = np.sqrt(degree)[:, None]
        W *= self.alpha
        return root * self._solve(degree, W, root * Y, backend)
