"""What AnchorGraphReg and RMG share: solve on some anchor graphs, and let them vote."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from rmg_cli.arrays.points import Points
from rmg_cli.arrays.scaled_matrix import ScaledMatrix
from rmg_cli.arrays.scaling import Scaling
from rmg_cli.graphs.anchors import AnchorGraphs, AnchorPlan, build_anchor_graphs
from rmg_cli.graphs.solvers import solve_anchor_labels
from rmg_cli.kernels.backend import Array, Backend, Links, Matrix
from rmg_cli.methods.base import SemiSupervisedClassifier
from rmg_cli.methods.labels import UNLABELLED
from rmg_cli.methods.parameters import FRACTION, POSITIVE, count, one_of, random_generator

_SAFE_TOL = 1e-4  # a looser one can stop before the labels have spread
_TIGHT_TOL = 1e-6  # for labels that crowd together, and have far to go
_REACHED = 0.8  # the mean total of a row's scores; on tables, some graphs join it to no label
_MOST_BEHIND = 0.01  # the share of the unlabelled rows that may fall short of that


def anchor_count(n_anchors: str | float, n: int, n_classes: int) -> int:
    """The number of anchors that "auto", a fraction or a count means for n rows."""
    if n_anchors == "auto" and n >= 1000:
        return min(n // 10, 2000)
    if isinstance(n_anchors, str):
        # A handful of labels goes farthest over few anchors; from a few hundred rows, more pay.
        return min(max(min(n * n // 1200, n // 2), n // 10, 2 * n_classes, 6), n)
    return min(
        max(2, int(n_anchors * n + 1e-9)) if FRACTION.allows(n_anchors) else int(n_anchors), n
    )


class AnchorVote(SemiSupervisedClassifier):
    """Each row is a mix of its nearest anchors, whose scores solve eq. (13).

    Parameters
    ----------
    n_anchors : int, float or "auto"
        The anchors of each graph: a count, or a fraction of the rows. "auto" is a tenth of the
        rows, up to 2,000; under 1,000 rows it grows from a tenth to a half.
    n_neighbors : int
        The anchors that each row is linked to.
    gamma : float
        The weight of smoothness against the fit to the labels.
    weights : {"gaussian", "lae"}
        The links' weights: from a Gaussian kernel, or by Local Anchor Embedding.
    kmeans_steps : int or "auto"
        The Lloyd steps that move the anchors from random rows. "auto" makes one pass over the rows
        in three mini-batches, or two Lloyd steps if there are few rows.
    tol : float
        The relative residual at which the solver stops. Above 1e-4 it holds only for a soft vote
        with many labels. If those have not reached 99% of the rows, the fit is redone with 1e-6.

    Attributes
    ----------
    n_anchors_ : int
        The anchors that each graph has.
    """

    n_anchors: str | float
    n_neighbors: int
    gamma: float
    weights: str
    kmeans_steps: int | str
    tol: float
    random_state: Any
    _constraints: ClassVar = {
        "n_anchors": one_of("auto") | count(2) | FRACTION,
        "n_neighbors": count(),
        "gamma": POSITIVE,
        "weights": one_of("gaussian", "lae"),
        "kmeans_steps": one_of("auto") | count(0),
        "tol": POSITIVE,
    }

    @abstractmethod
    def _ensemble(self, n_columns: int) -> tuple[int, int]:
        """The number of graphs, and of the columns that each one sees."""

    @property
    def _is_soft(self) -> bool:
        return True

    def _vote(self, links: Links, anchor_scores: Array, scores: Array, backend: Backend) -> None:
        backend.add_row_scores(links, anchor_scores, scores)  # eq. (14)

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
        self._scaling = Scaling.fit(X)
        points = ScaledMatrix(X, backend, self._scaling).points()
        is_free = labels == UNLABELLED
        # A loose tolerance leaves faint scores wrong. Few labels and hard votes both rely on them.
        may_hurry = self._is_soft and (~is_free).sum() > plan.n_anchors / 4
        tol = self.tol if may_hurry else min(self.tol, _SAFE_TOL)
        scores = self._fit_graphs(points, plan, labels, tol)
        # Solved exactly, a row's scores sum to 1 in each graph that joins it to a label.
        is_behind = (scores @ np.ones(c))[is_free] < _REACHED * n_graphs
        if tol > _SAFE_TOL and is_behind.sum() > _MOST_BEHIND * len(is_behind):
            scores = self._fit_graphs(points, plan, labels, _TIGHT_TOL)
        return scores

    def _fit_graphs(
        self, points: Points, plan: AnchorPlan, labels: np.ndarray, tol: float
    ) -> np.ndarray:
        """Keep the graphs and their anchors' scores, and return the sum of their votes."""
        backend, c, rows = points.backend, len(self.classes_), np.flatnonzero(labels != UNLABELLED)
        known = (backend.asarray(rows), backend.asarray(labels[rows]))

        def solve(graphs: AnchorGraphs, links: Links, worker: Backend) -> tuple[Any, ...]:
            m = graphs.n_anchors
            solution = solve_anchor_labels(links, m, *known, c, self.gamma, tol, worker)
            return graphs, links, solution

        scores = backend.xp.zeros((len(labels), c))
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
        for batch, links in self._graphs.link(ScaledMatrix(X, backend, self._scaling).points()):
            self._vote(links, backend.asarray(self._anchor_scores[batch]), scores, backend)
        return backend.to_host(scores)
