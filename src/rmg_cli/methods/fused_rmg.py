"""Random Multi-Graphs fused into one sparse graph."""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from rmg_cli.graphs.fusion import FusedGraph
from rmg_cli.graphs.points import Matrix
from rmg_cli.kernels.backend import Backend
from rmg_cli.kernels.serial_blas import serial_blas
from rmg_cli.methods.base import SemiSupervisedClassifier
from rmg_cli.methods.blend import Blend
from rmg_cli.methods.folds import Folds
from rmg_cli.methods.inputs import UNLABELLED, random_generator, require_count
from rmg_cli.methods.rmg import column_count


def graph_opinion(
    graph: FusedGraph, labels: np.ndarray, folds: Folds, backend: Backend
) -> tuple[np.ndarray, np.ndarray]:
    """The graph's scores for all rows from all labels, and its opinion of the sampled rows."""
    n_classes = len(folds.shares)
    scores = graph.spread(labels, n_classes, backend)
    opinion = [scores[folds.rows]]
    for fold in range(1, len(folds)):
        seen = labels.copy()
        seen[folds.rows[folds.hidden(fold)]] = UNLABELLED
        opinion.append(graph.spread(seen, n_classes, backend)[folds.rows])
    return scores, np.array(opinion, np.float32)


class FusedRMG(SemiSupervisedClassifier):
    """Label propagation on one graph, fused from RMG's random anchor graphs.

    Each row keeps edges to the near rows with which it most often shares an anchor. The classes
    are then balanced to the labelled rows' shares, as far as the data bear those shares out.

    Parameters
    ----------
    k_g : the number of anchor graphs.
    k_f : columns for each, as in `RMG`; "auto" is 4√d, up to 0.7 d.
    n_neighbors : the edges that each row keeps.
    random_state : the seed of the columns, the anchors and the folds.
    device : "cpu", "cuda" or "auto".
    n_jobs : threads; by default all that are allowed.

    Attributes
    ----------
    choices_ : "balancing", from 0 (none) to 1 (to the labelled shares).
    """

    def __init__(
        self,
        *,
        k_g: int = 40,
        k_f: str | float = "auto",
        n_neighbors: int = 8,
        random_state: Any = None,
        device: str = "cpu",
        n_jobs: int | None = None,
    ) -> None:
        self.k_g = k_g
        self.k_f = k_f
        self.n_neighbors = n_neighbors
        self.random_state = random_state
        self.device = device
        self.n_jobs = n_jobs

    def check_params(self) -> None:
        super().check_params()
        require_count("k_g", self.k_g)
        require_count("n_neighbors", self.n_neighbors)
        self._column_count(1)

    def _column_count(self, d: int) -> int | None:
        return None if self.k_f == "auto" else column_count(self.k_f, d)

    @serial_blas()
    def _fit_scores(self, X: Matrix, labels: np.ndarray, backend: Backend) -> np.ndarray:
        rng, n_columns = random_generator(self.random_state), self._column_count(X.shape[1])
        graph = FusedGraph.of(
            X, rng, backend, n_graphs=self.k_g, n_columns=n_columns, k=self.n_neighbors
        )
        folds = Folds.draw(labels, rng)
        scores, opinion = graph_opinion(graph, labels, folds, backend)
        blend = Blend.fit([opinion], np.ones(1), folds, partial(graph.roughness, folds.rows))
        self._index = graph.index
        self.choices_ = {"balancing": round(blend.trust, 2)}
        reached = scores.any(axis=1, keepdims=True)
        return softmax(blend.slopes * scores + blend.bias, axis=1) * reached

    def _predict_scores(self, X: Matrix, backend: Backend) -> np.ndarray:
        return self._index.average(X, self.label_distributions_, backend)
