"""A blend of graph, kernel, linear and mixture models that needs no tuning."""

from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np
from scipy.special import softmax
from sklearn.base import clone

from rmg_cli.graphs.features import Features, placed
from rmg_cli.graphs.fusion import FusedGraph
from rmg_cli.graphs.points import Matrix
from rmg_cli.kernels.backend import Array, Backend
from rmg_cli.kernels.serial_blas import serial_blas
from rmg_cli.methods.base import SemiSupervisedClassifier
from rmg_cli.methods.blend import Blend
from rmg_cli.methods.folds import Folds
from rmg_cli.methods.fused_rmg import graph_opinion
from rmg_cli.methods.inputs import random_generator
from rmg_cli.methods.kernel_ridge import KernelRidge
from rmg_cli.methods.linear_models import Components, Linear

Model: TypeAlias = KernelRidge | Linear

MODELS = ("graph", "kernel", "linear", "mixture")
_AXES = 256
_FAIR_CUT = 0.2  # a cut this rough, against random labels, makes the graph about one model's equal


@dataclass(frozen=True)
class _Structure:
    """All that does not depend on the labels."""

    graph: FusedGraph
    features: Features
    rng: np.random.Generator

    @classmethod
    def of(cls, X: Matrix, rng: np.random.Generator, backend: Backend) -> Self:
        graph = FusedGraph.of(X, rng, backend)
        return cls(graph, Features.of(X, graph.index.frame, _AXES, rng), rng)


class AutoSSL(SemiSupervisedClassifier):
    """Four models, weighted by cross-validation on the labelled rows; nothing is left to tune.

    They are `FusedRMG`'s graph, for data that lie along manifolds; kernel ridge regression
    that finds the relevant columns; linear ridge regression; and a Gaussian mixture, for clusters.
    The weights are fitted to the held-out likelihood, which also calibrates the probabilities.

    Parameters
    ----------
    random_state : the seed of the graph and the folds.
    device : "cpu", "cuda" or "auto".
    n_jobs : threads; by default all that are allowed.

    Attributes
    ----------
    choices_ : each model's "weights"; "balancing", from 0 (none) to 1 (to the labelled shares);
        and the number of "folds", which is 0 if no class has two labels.
    """

    def __init__(
        self, *, random_state: Any = None, device: str = "cpu", n_jobs: int | None = None
    ) -> None:
        self.random_state = random_state
        self.device = device
        self.n_jobs = n_jobs

    def fit_each(self, X: Any, ys: Iterable[Any]) -> Iterator[Self]:
        """Yield `clone(self).fit(X, y)` for each y, building the graph only once."""
        shared: list[_Structure] = []
        for y in ys:
            model = clone(self)
            model._shared = shared
            yield model.fit(X, y)

    @serial_blas()
    def _fit_scores(self, X: Matrix, labels: np.ndarray, backend: Backend) -> np.ndarray:
        shared = self.__dict__.pop("_shared", [])
        if not shared:
            shared.append(_Structure.of(X, random_generator(self.random_state), backend))
        graph, features = shared[0].graph, shared[0].features
        folds = Folds.draw(labels, deepcopy(shared[0].rng))
        rows = placed(features.rows(X[folds.rows]), backend)
        components = Components(rows, features.axes, backend)
        blend_of = partial(Blend.fit, folds=folds, roughness=partial(graph.roughness, folds.rows))

        def cross_validate(fit: Callable[[int, Backend], tuple[Model, Array]]) -> Model:
            models, scores = zip(*backend.map(fit, range(len(folds))), strict=True)
            opinions.append(np.array([backend.to_host(own) for own in scores], np.float32))
            return models[0]

        self._graph_scores, opinion = graph_opinion(graph, labels, folds, backend)
        opinions = [opinion]
        # With few labels the prior decides: the cleaner the graph's cut, the more it is believed.
        alone = blend_of(opinions, np.ones(1)).probabilities[0]
        roughness = graph.roughness(folds.rows, alone) / (1 - folds.shares @ folds.shares)
        prior = np.array([0.5 + (_FAIR_CUT / roughness) ** 3, 1, 1, 1])

        kernel = cross_validate(lambda fold, own: KernelRidge.fit(rows, folds.seen(fold), own))
        linear = cross_validate(lambda fold, own: components.ridge(folds.seen(fold), own))
        start = blend_of(opinions, prior[:3]).probabilities
        mixture = cross_validate(
            lambda fold, own: components.mixture(folds.seen(fold), start[fold], own)
        )
        blend = blend_of(opinions, prior)

        self._index, self._features = graph.index, features
        self._models, self._slopes, self._bias = [kernel, linear, mixture], blend.slopes, blend.bias
        self.choices_ = {
            "weights": dict(zip(MODELS, blend.weights.round(2).tolist(), strict=True)),
            "balancing": round(blend.trust, 2),
            "folds": int(len(folds) - 1),
        }
        if len(folds.rows) < len(labels):
            probabilities = self._blend(X, self._graph_scores, np.float32, backend)
        else:
            probabilities = np.empty_like(self._graph_scores)
        probabilities[folds.rows] = blend.probabilities[0]
        return probabilities

    @serial_blas()
    def _predict_scores(self, X: Matrix, backend: Backend) -> np.ndarray:
        # In float64, so that a row's result does not depend on the rows that come with it.
        graph_scores = self._index.average(X, self._graph_scores, backend)
        return self._blend(X, graph_scores, np.float64, backend)

    def _blend(
        self, X: Matrix, graph_scores: np.ndarray, dtype: type, backend: Backend
    ) -> np.ndarray:
        def others(rows: Matrix) -> Array:
            rows = rows.astype(dtype, copy=False)
            parts = zip(self._slopes[1:], self._models, strict=True)
            return sum(slope * model.scores(rows, backend) for slope, model in parts)

        logits = self._slopes[0] * graph_scores + self._features.apply(others, X, backend)
        return softmax(logits + self._bias, axis=1)
