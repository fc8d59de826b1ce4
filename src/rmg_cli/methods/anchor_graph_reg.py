"""Anchor graph regularisation (Liu, He and Chang 2010)."""

from typing import Any

from rmg_cli.methods.anchor_vote import AnchorVote


class AnchorGraphReg(AnchorVote):
    """One anchor graph on all the columns.

    Parameters
    ----------
    n_anchors, n_neighbors, gamma, weights, kmeans_steps, tol, random_state, device, n_jobs :
        as for `RMG`.
    """

    def __init__(
        self,
        *,
        n_anchors: str | float = "auto",
        n_neighbors: int = 3,
        gamma: float = 0.01,
        weights: str = "gaussian",
        kmeans_steps: int = 10,
        tol: float = 1e-6,
        random_state: Any = None,
        device: str = "cpu",
        n_jobs: int | None = None,
    ) -> None:
        self.n_anchors = n_anchors
        self.n_neighbors = n_neighbors
        self.gamma = gamma
        self.weights = weights
        self.kmeans_steps = kmeans_steps
        self.tol = tol
        self.random_state = random_state
        self.device = device
        self.n_jobs = n_jobs

    def _ensemble(self, n_columns: int) -> tuple[int, int]:
        return 1, n_columns
