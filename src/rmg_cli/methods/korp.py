"""Kernel optimal reverse prediction (Xu, White and Schuurmans 2009)."""

from typing import Any

from rmg_cli.methods.reverse.kernel_centres import KernelCentres


class KORP(KernelCentres):
    """ORP in a kernel's feature space.

    Parameters
    ----------
    kernel : "rbf", exp(−γ ‖x − x′‖²); "poly", (γ x · x′ + coef0)^degree; "linear"; or
        "precomputed" (X holds a positive semidefinite kernel's values: n × n in `fit`, new rows ×
        training rows in `predict`).
    gamma : γ; by default 1 / the sum of the columns' variances.
    degree, coef0 : of the "poly" kernel.
    n_landmarks : how many rows to draw for Nyström's approximation, labelled ones first, or None
        for the exact kernel. "auto" is exact up to 5,000 rows and then draws 1,000; past 250,000
        rows it draws fewer, down to 200.
    random_state : seeds that draw; nothing else is random.
    mu, max_iter, device, n_jobs : as for `ORP`.
    """

    def __init__(
        self,
        *,
        mu: float = 0.1,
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
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_landmarks = n_landmarks
        self.max_iter = max_iter
        self.random_state = random_state
        self.device = device
        self.n_jobs = n_jobs
