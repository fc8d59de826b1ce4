"""Orthogonal optimal reverse prediction (after Yu and Lu 2016)."""

import numpy as np

from rmg_cli.graphs.points import Matrix
from rmg_cli.kernels.backend import Backend
from rmg_cli.methods.reverse.base import OrthogonalCentres
from rmg_cli.methods.reverse.spaces import Space


class OORP(OrthogonalCentres):
    """ORP with the centres on orthogonal axes through one point. It needs c ≤ d + 1.

    Parameters
    ----------
    shared_scale : whether all centres lie equally far along their axes. "auto" says so when
        some class has fewer than 20 labels.
    mu, max_iter, device, n_jobs : as for `ORP`.
    """

    def __init__(
        self,
        *,
        mu: float = 0.1,
        shared_scale: bool | str = False,
        max_iter: int = 100,
        device: str = "cpu",
        n_jobs: int | None = None,
    ) -> None:
        self.mu = mu
        self.shared_scale = shared_scale
        self.max_iter = max_iter
        self.device = device
        self.n_jobs = n_jobs

    def _space(self, X: Matrix, labels: np.ndarray, backend: Backend) -> Space:
        k, d = len(self.classes_), X.shape[1]
        if k > d + 1:
            raise ValueError(
                f"OORP cannot keep {k} classes apart: orthogonal centres need at least {k - 1} "
                f"columns, and X has {d} feature(s). Use ORP or KOORP"
            )
        return super()._space(X, labels, backend)
