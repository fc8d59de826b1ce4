"""Poisson learning (Calder, Cook, Thorpe and Slepčev 2020)."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from rmg_cli.graphs.neighbours import Neighbours
from rmg_cli.graphs.points import Matrix
from rmg_cli.graphs.solvers import solve_sparse
from rmg_cli.kernels.backend import Backend
from rmg_cli.methods.base import SemiSupervisedClassifier, one_hot
from rmg_cli.methods.inputs import require_count, require_positive


class Poisson(SemiSupervisedClassifier):
    """Labels are sources and sinks rather than fixed values, so even one a class carries far.

    Solves L U = Y − Ȳ at the labelled rows and 0 elsewhere, with U's degree-weighted mean zero.
    Each connected piece of the graph has its own Ȳ; otherwise there would be no solution.

    Parameters
    ----------
    n_neighbors : neighbours of each row in the graph.
    tol : the relative residual at which the solver stops.
    device : "cpu", "cuda" or "auto".
    n_jobs : threads; by default all that are allowed.
    """

    def __init__(
        self,
        *,
        n_neighbors: int = 10,
        tol: float = 1e-6,
        device: str = "cpu",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.tol = tol
        self.device = device
        self.n_jobs = n_jobs

    def check_params(self) -> None:
        super().check_params()
        require_count("n_neighbors", self.n_neighbors)
        require_positive("tol", self.tol)

    def _fit_scores(self, X: Matrix, labels: np.ndarray, backend: Backend) -> np.ndarray:
        neighbours = Neighbours.of(X, self.n_neighbors, backend)
        self._index, W = neighbours.index, neighbours.graph()
        Y = one_hot(labels, len(self.classes_))
        n_pieces, piece = connected_components(W, directed=False)
        counts = np.zeros((n_pieces, Y.shape[1]))
        np.add.at(counts, piece, Y)
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        sources = Y - shares[piece] * Y.any(axis=1, keepdims=True)

        # Jacobi-scaled conjugate gradients, started from zero, keep the weighted mean at zero.
        laplacian = sparse.diags_array(W.sum(axis=1)) - W
        U = solve_sparse(laplacian, sources, backend, self.tol)
        # Only a piece's own classes get a score, and a piece with one class has U = 0.
        return (U - U.min(axis=1, keepdims=True) + (U.std() or 1) / Y.shape[1]) * (counts > 0)[
            piece
        ]

    def _predict_scores(self, X: Matrix, backend: Backend) -> np.ndarray:
        return self._index.average(X, self.label_distributions_, backend)
