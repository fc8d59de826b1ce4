"""Laplacian orthogonal optimal reverse prediction (after Yu and Lu 2016)."""

import numpy as np

from rmg_cli.graphs.neighbours import Neighbours, neighbour_matrix
from rmg_cli.graphs.points import Matrix
from rmg_cli.kernels.backend import Array, Backend
from rmg_cli.methods.inputs import is_number, require, require_count
from rmg_cli.methods.reverse.base import OrthogonalCentres
from rmg_cli.methods.reverse.label_step import LabelStep, SmoothedLabels
from rmg_cli.methods.reverse.spaces import Space


class LOORP(OrthogonalCentres):
    """OORP with soft labels that are kept smooth over a nearest-neighbour graph.

    Parameters
    ----------
    lam : λ, the weight of smoothness, in units of the total variance. At 0 this is OORP.
    n_neighbors : neighbours of each row in the graph.
    shared_scale : as for `OORP`.
    mu, max_iter, device, n_jobs : as for `ORP`.
    """

    def __init__(
        self,
        *,
        mu: float = 0.1,
        lam: float = 100.0,
        n_neighbors: int = 5,
        shared_scale: bool | str = False,
        max_iter: int = 100,
        device: str = "cpu",
        n_jobs: int | None = None,
    ) -> None:
        self.mu = mu
        self.lam = lam
        self.n_neighbors = n_neighbors
        self.shared_scale = shared_scale
        self.max_iter = max_iter
        self.device = device
        self.n_jobs = n_jobs

    def check_params(self) -> None:
        super().check_params()
        require(is_number(self.lam) and self.lam >= 0, "lam", self.lam, "a number, at least 0")
        require_count("n_neighbors", self.n_neighbors)

    def _label_step(self, X: Matrix, labels: np.ndarray, space: Space) -> LabelStep:
        self._index = None
        if self.lam == 0:
            return super()._label_step(X, labels, space)
        neighbours = Neighbours.of(X, self.n_neighbors, space.rows.backend)
        n, t = neighbours.indices.shape
        directed = neighbour_matrix(neighbours.indices, np.full((n, t), 1 / (2 * t)), n)
        self._index = neighbours.index
        graph = directed + directed.T
        return SmoothedLabels(space, space.spread(), labels, len(self.classes_), graph, self.lam)

    def _training_scores(self, label_step: LabelStep) -> np.ndarray:
        if not isinstance(label_step, SmoothedLabels):
            return super()._training_scores(label_step)
        Y = label_step.backend.to_host(label_step.Y)
        self._bonus = 2 * self.lam * label_step.spread * Y
        self._temperature += self.lam * label_step.spread / 2
        return Y

    def _new_costs(self, X: Matrix, backend: Backend) -> Array:
        """e_j − 2 λ v ȳ_j, where ȳ is the mean of Y over the t nearest training rows."""
        costs = super()._new_costs(X, backend)
        if self._index is None:
            return costs
        bonus = self._index.average(X, self._bonus, backend, weighted=False)
        return costs - backend.asarray(bonus)
