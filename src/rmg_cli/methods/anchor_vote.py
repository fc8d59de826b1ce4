"""What AnchorGraphReg and RMG share: solve on some anchor graphs, and let them vote."""

from abc import abstractmethod
from typing import Any

import numpy as np

from rmg_cli.graphs.anchors import AnchorGraphs, AnchorPlan, build_anchor_graphs
from rmg_cli.graphs.points import Frame, Matrix
from rmg_cli.graphs.solvers import solve_anchor_labels
from rmg_cli.kernels.backend import Array, Backend, Links
from rmg_cli.methods.base import SemiSupervisedClassifier
from rmg_cli.methods.inputs import (
    UNLABELLED,
    is_count,
    is_fraction,
    random_generator,
    require,
    require_choice,
    require_count,
    require_positive,
)


def anchor_count(n_anchors: str | float, n: int, n_classes: int) -> int:
    """The number of anchors that "auto", a fraction or a count means for n rows."""
    if n_anchors == "auto" and n >= 1000:
        count = min(n // 10, 2000)
    elif isinstance(n_anchors, str):
        # A handful of labels spreads best over few anchors; from a few hundred rows, more pay.
        count = max(min(n * n // 1200, n // 2), n // 10, 2 * n_classes, 6)
    else:
        count = int(n_anchors) if is_count(n_anchors) else max(2, int(n_anchors * n + 1e-9))
    return min(count, n)


class AnchorVote(SemiSupervisedClassifier):
    n_anchors: str | float
    n_neighbors: int
    gamma: float
    weights: str
    kmeans_steps: int
    tol: float
    random_state: Any

    @abstractmethod
    def _ensemble(self, n_columns: int) -> tuple[int, int]:
        """The number of graphs, and of the columns that each one sees."""

    def _vote(self, links: Links, anchor_scores: Array, scores: Array, backend: Backend) -> None:
        backend.spread(links, anchor_scores, scores)  # eq. (14)

    def check_params(self) -> None:
        super().check_params()
        count = self.n_anchors
        valid = count == "auto" or is_count(count, 2) or is_fraction(count)
        require(valid, "n_anchors", count, "'auto', a count of 2 or more, or a fraction up to 1.0")
        require_count("n_neighbors", self.n_neighbors)
        require_positive("gamma", self.gamma)
        require_choice("weights", self.weights, ("gaussian", "lae"))
        require_count("kmeans_steps", self.kmeans_steps, 0)
        require_positive("tol", self.tol)

    def _fit_scores(self, X: Matrix, labels: np.ndarray, backend: Backend) -> np.ndarray:
        (n, d), c = X.shape, len(self.classes_)
        n_graphs, n_columns = self._ensemble(d)
        plan = AnchorPlan.draw(
            X,
            random_generator(self.random_state),
            n_graphs=n_graphs,
            n_columns=n_columns,
            n_anchors=anchor_count(self.n_anchors, n, c),
            n_neighbors=self.n_neighbors,
            kmeans_steps=self.kmeans_steps,
            weights=self.weights,
        )
        self.n_anchors_ = plan.n_anchors
        self._frame = Frame.of(X)
        points = self._frame.place(X, backend)
        rows = np.flatnonzero(labels != UNLABELLED)
        known = (backend.asarray(rows), backend.asarray(labels[rows]))

        def solve(graphs: AnchorGraphs, links: Links, own: Backend) -> tuple[Any, ...]:
            m = graphs.n_anchors
            return (
                graphs,
                links,
                solve_anchor_labels(links, m, *known, c, self.gamma, self.tol, own),
            )

        scores = backend.xp.zeros((n, c))
        batches, solutions = [], []
        for graphs, links, anchor_scores in build_anchor_graphs(points, plan, solve):
            self._vote(links, anchor_scores, scores, backend)
            batches.append(graphs)
            solutions.append(backend.to_host(anchor_scores))
        self._graphs = AnchorGraphs.join(batches, points)
        self._anchor_scores = np.concatenate(solutions)
        return backend.to_host(scores)

    def _predict_scores(self, X: Matrix, backend: Backend) -> np.ndarray:
        scores = backend.xp.zeros((X.shape[0], len(self.classes_)))
        for batch, links in self._graphs.link(self._frame.place(X, backend)):
            self._vote(links, backend.asarray(self._anchor_scores[batch]), scores, backend)
        return backend.to_host(scores)
