"""Kernel orthogonal optimal reverse prediction (after Yu and Lu 2016)."""

from typing import Any

from rmg_cli.methods.reverse.base import OrthogonalCentres
from rmg_cli.methods.reverse.kernel_centres import KernelCentres


class KOORP(KernelCentres, OrthogonalCentres):
    """OORP in a kernel's feature space.

    Parameters
    ----------
    shared_scale : as for `OORP`, but "auto" by default. `choices_` records the outcome.
    kernel, gamma, degree, coef0, n_landmarks, random_state : as for `KORP`.
    mu, max_iter, device, n_jobs : as for `ORP`.
    """

    def __init__(
        self,
        *,
        mu: float = 0.1,
        shared_scale: bool | str = "auto",
        kernel: str = "rbf",
        gamma: float | None = None,
        degree: int = 3,
        coef0: float = 1.0,
        n_landmarks: str | int | None = "auto",
        max_iter: int = 100,
        random_state: Any = None,
        device: str = "cpu",
        n_jobs: int | None = None,
    ) -> None:
        self.mu = mu
        self.shared_scale = shared_scale
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_landmarks = n_landmarks
        self.max_iter = max_iter
        self.random_state = random_state
        self.device = device
        self.n_jobs = n_jobs
