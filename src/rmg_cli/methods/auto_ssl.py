"""A blend of a graph, a kernel and a mixture model that needs no tuning."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone

from rmg_cli.graphs.features import Features, placed
from rmg_cli.graphs.fusion import FusedGraph
from rmg_cli.graphs.points import Matrix
from rmg_cli.kernels.backend import Array, Backend
from rmg_cli.kernels.serial_blas import serial_blas
from rmg_cli.methods.base import SemiSupervisedClassifier
from rmg_cli.methods.blend import Blend
from rmg_cli.methods.experts import Components, KernelRidge
from rmg_cli.methods.folds import Folds
from rmg_cli.methods.fused_rmg import graph_opinion
from rmg_cli.methods.inputs import UNLABELLED, random_generator
from rmg_cli.methods.shares import balancing_bias

AXES = 256
ROUNDS = 2
R0, RP, PK, PF, PM = 0.25, 2.0, 1.0, 0.5, 1.0
MODELS = ("graph", "kernel", "focused kernel", "mixture")


@dataclass(frozen=True)
class _Structure:
    """All that does not depend on the labels."""

    graph: FusedGraph
    features: Features
    rng: np.random.Generator

    @classmethod
    def of(cls, X: Matrix, rng: np.random.Generator, backend: Backend) -> Self:
        graph = FusedGraph.of(X, rng, backend)
        return cls(graph, Features.of(X, graph.index.frame, AXES, rng), rng)


class AutoSSL(SemiSupervisedClassifier):
    """Four models, weighted by cross-validation on the labelled rows; nothing is left to tune.

    They are `FusedRMG`'s graph, for data that lie along manifolds; kernel ridge regression, on
    all columns alike and focused on the relevant ones; and a Gaussian mixture, for clusters.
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
        shared = vars(self).pop("_shared", [])
        if not shared:
            shared.append(_Structure.of(X, random_generator(self.random_state), backend))
        graph, features = shared[0].graph, shared[0].features
        folds = Folds.draw(labels, deepcopy(shared[0].rng))
        rows = placed(features.rows(X[folds.rows]), backend)
        roughness = partial(graph.roughness, folds.rows)

        self._graph_scores, opinion = graph_opinion(graph, labels, folds, backend)
        kernels, opinions = _kernel_opinions(rows, folds, backend)
        opinions = [opinion, *opinions]

        # With few labels the prior decides: the cleaner the graph's cut, the more it is believed.
        scaled = (
            3
            * (opinion[0] - opinion[0].mean(0))
            / (folds.unseen(opinion)[0].std(axis=0).mean() + 1e-12)
        )
        rough = roughness(scaled + balancing_bias(scaled, folds.counts / folds.counts.sum()))
        prior = np.array([1 + (R0 / rough) ** RP, PK, PF, PM])
        first = Blend.fit(opinions, prior[:3] / prior[:3].sum(), folds, roughness)

        components = Components(rows, features.axes, backend)
        mixtures, opinion = zip(
            *backend.map(
                lambda fold, own: components.fit_mixture(
                    folds.seen(fold), first.probabilities[fold], own
                ),
                range(len(folds)),
            ),
            strict=True,
        )
        blend = Blend.fit([*opinions, np.array(opinion)], prior / prior.sum(), folds, roughness)

        self._index, self._features = graph.index, features
        self._models, self._slopes, self._bias = [*kernels, mixtures[0]], blend.slopes, blend.bias
        self.choices_ = {
            "weights": dict(zip(MODELS, blend.weights.round(2).tolist(), strict=True)),
            "balancing": round(blend.trust, 2),
            "folds": int(len(folds) - 1),
        }
        self._rough = rough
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


def _kernel_opinions(
    rows: Matrix, folds: Folds, backend: Backend
) -> tuple[list[KernelRidge], list[np.ndarray]]:
    """The plain and the focused kernel: fitted to all labels, and their opinions."""
    is_sparse = sparse.issparse(rows)
    spreads = None if is_sparse else backend.to_host(rows.var(axis=0)).astype(np.float64)

    def fit(fold: int, own: Backend) -> tuple[list[KernelRidge], list[np.ndarray]]:
        labels = folds.seen(fold)
        known = np.flatnonzero(labels != UNLABELLED)
        given = rows[known if is_sparse else own.asarray(known)]
        plain = focused = KernelRidge.fit(given, labels[known], own)
        for _ in range(0 if is_sparse else ROUNDS):
            focused = focused.refocus(given, labels[known], spreads, own)
        return [plain, focused], [
            own.to_host(model.scores(rows, own)) for model in (plain, focused)
        ]

    models, scores = zip(*backend.map(fit, range(len(folds))), strict=True)
    return models[0], list(np.array(scores, np.float64).swapaxes(0, 1))
