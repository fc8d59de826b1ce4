"""Random Multi-Graphs fused into one sparse graph."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from rmg_cli.graphs.fusion import FusedGraph
from rmg_cli.kernels.backend import Backend, Matrix
from rmg_cli.kernels.serial_blas import serial_blas
from rmg_cli.methods.anchor.rmg import COLUMN_COUNT, column_count
from rmg_cli.methods.base import SemiSupervisedClassifier
from rmg_cli.methods.docstrings import inherit_docs
from rmg_cli.methods.ensemble.blend import Blend
from rmg_cli.methods.ensemble.folds import Folds, FoldScores
from rmg_cli.methods.ensemble.propagation import cut_rate, propagate_folds
from rmg_cli.methods.ensemble.settings import Settings
from rmg_cli.methods.parameters import count, one_of, random_generator


@inherit_docs
@dataclass(kw_only=True, eq=False, repr=False)
class FusedRMG(SemiSupervisedClassifier):
    """Label propagation on one graph, fused from RMG's random anchor graphs.

    Each row keeps edges to the near rows with which it most often shares an anchor. The classes
    are then balanced to the labelled rows' proportions, as far as the data bear those out.

    Parameters
    ----------
    k_g : int
        The number of anchor graphs.
    k_f : int, float or str
        The columns of each, as in `RMG`. "auto" is 4√d, up to 0.7 d.
    n_neighbors : int
        The edges that each row keeps.

    Attributes
    ----------
    choices_ : dict
        "balancing", from 0 (none) to 1 (to the labelled rows' proportions).

    References
    ----------
    .. [1] Zhang, Sun, Zhong and Dong (2017). Random Multi-Graphs: a semi-supervised learning
       framework for classification of high dimensional data. Image and Vision Computing 60.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from rmg_cli import FusedRMG
    >>> X, y = load_digits(return_X_y=True)
    >>> y[180:] = -1
    >>> FusedRMG(random_state=0).fit(X, y).transduction_[-3:]
    array([8, 9, 8])
    """

    k_g: int = 40
    k_f: str | float = "auto"
    n_neighbors: int = 8
    random_state: Any = None
    device: str = "cpu"
    n_jobs: int | None = None

    settings: ClassVar[Settings] = Settings()
    _constraints: ClassVar = {
        "k_g": count(),
        "k_f": one_of("auto") | COLUMN_COUNT,
        "n_neighbors": count(),
    }

    @serial_blas()
    def _fit_scores(self, X: Matrix, labels: np.ndarray, backend: Backend) -> np.ndarray:
        n_columns = None if self.k_f == "auto" else column_count(self.k_f, X.shape[1])
        settings = replace(
            self.settings, n_graphs=self.k_g, n_columns=n_columns, n_neighbors=self.n_neighbors
        )
        rng = random_generator(self.random_state)
        graph = FusedGraph.build(X, settings, rng, backend)
        folds = Folds.draw(labels, settings, rng)
        every = range(len(folds))
        scores, by_fold = propagate_folds(graph, labels, folds, every, settings, backend)
        assert scores is not None
        fold_scores = FoldScores.measure(by_fold, folds)
        blend = Blend.fit(
            [fold_scores], np.ones(1), folds, partial(cut_rate, graph, folds), settings
        )
        self._index = graph.index
        self.choices_ = {"balancing": round(blend.balancing, 2)}
        reached = scores.any(axis=1, keepdims=True)
        return blend.link.probabilities(blend.slopes * scores) * reached

    def _predict_scores(self, X: Matrix, backend: Backend) -> np.ndarray:
        return self._index.average(X, self.label_distributions_, backend)
