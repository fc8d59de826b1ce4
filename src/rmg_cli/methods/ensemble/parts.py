"""The table of the models that AutoSSL blends. A new one is a function and a line in `PARTS`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np
from scipy import sparse
from scipy.special import softmax

from rmg_cli.arrays.principal_axes import principal_axes
from rmg_cli.arrays.scaling import Scaling
from rmg_cli.graphs.fusion import FusedGraph
from rmg_cli.graphs.neighbours import NeighbourIndex
from rmg_cli.kernels.backend import Array, Backend, Matrix
from rmg_cli.methods.ensemble.blend import Blend
from rmg_cli.methods.ensemble.folds import Folds, FoldScores, centred, row_blocks
from rmg_cli.methods.ensemble.forest import Forest
from rmg_cli.methods.ensemble.graph_cut import is_continuous, with_plain_edges
from rmg_cli.methods.ensemble.kernel_ridge import KernelRidge
from rmg_cli.methods.ensemble.linear_models import Components
from rmg_cli.methods.ensemble.propagation import cut_rate, propagate_folds
from rmg_cli.methods.ensemble.reuse import ScoreCache
from rmg_cli.methods.ensemble.settings import Settings
from rmg_cli.methods.ensemble.signal import Signal
from rmg_cli.methods.labels import UNLABELLED


@dataclass
class Structure:
    """All that does not depend on the labels, so that fits on one X can share it."""

    graph: FusedGraph
    scaling: Scaling  # to standardised rows
    axes: Matrix
    denoised: tuple[Signal, FusedGraph] | None  # only where most of X is noise
    rng: np.random.Generator  # as building left it
    _to_cut: sparse.csr_array | None = None

    @classmethod
    def build(
        cls, X: Matrix, settings: Settings, rng: np.random.Generator, backend: Backend
    ) -> Self:
        graph = FusedGraph.build(X, settings, rng, backend)
        scaling, axes = principal_axes(X, graph.index.scaling, settings.n_axes, rng)
        denoised = None
        if signal := Signal.find(X, scaling, settings, rng):
            smaller = replace(settings, n_graphs=settings.n_denoised_graphs)
            denoised = signal, FusedGraph.build(signal.of(X, backend), smaller, rng, backend)
        return cls(graph, scaling, axes, denoised, rng)

    def weights_to_cut(self, X: Matrix, settings: Settings, backend: Backend) -> sparse.csr_array:
        """Built on first use, since only a known class prior needs them."""
        if self._to_cut is None:
            self._to_cut = with_plain_edges(X, self.graph, settings, backend)
        return self._to_cut


class GraphScores(NamedTuple):
    """A graph's model: scores for the training rows, which a new row takes from its neighbours."""

    training: np.ndarray
    neighbours: NeighbourIndex
    signal: Signal | None = None  # the graph was built on this, and not on X

    def of_new_rows(self, X: Matrix, backend: Backend) -> np.ndarray:
        X = self.signal.of(X, backend) if self.signal else X
        return self.neighbours.average(X, self.training, backend)


class FittedPart(NamedTuple):
    model: Any  # `GraphScores`, or one that has `scores(rows, backend)`; None if not wanted
    fold_scores: FoldScores
    prior_weight: float = 1.0


@dataclass
class Problem:
    """What a part is fitted to. `fitted` holds the parts that came before it."""

    structure: Structure
    labels: np.ndarray
    known_prior: np.ndarray | None  # the classes' shares of all rows
    folds: Folds
    rows: Matrix  # the folds' sample, standardised
    settings: Settings
    rng: np.random.Generator
    backend: Backend
    cache: ScoreCache | None = None
    needs_models: bool = True  # or only the scores of the sample
    fitted: dict[str, FittedPart] = field(default_factory=dict)

    def fit_parts(self) -> Blend:
        for name in self.settings.parts:
            self._part = name  # under which its scores are cached
            if part := PARTS[name](self):
                self.fitted[name] = part
        return self.blend(*self.fitted.values())

    @cached_property
    def components(self) -> Components:
        return Components(self.rows, self.structure.axes, self.settings, self.backend)

    @cached_property
    def may_cut(self) -> bool:
        if self.known_prior is None:
            return False
        is_small = len(self.labels) * len(self.known_prior) <= self.settings.max_cut_scores
        return is_small and is_continuous(self.backend.to_host(self.rows))

    @property
    def every_fold(self) -> range:
        return range(len(self.folds))

    @property
    def wideness(self) -> float:
        return self.settings.wideness(self.rows.shape[1])

    def blend(self, *parts: FittedPart) -> Blend:
        _, fold_scores, prior_weights = zip(*parts, strict=True)
        return Blend.fit(
            fold_scores,
            np.array(prior_weights),
            self.folds,
            partial(cut_rate, self.structure.graph, self.folds),
            self.settings,
            wideness=self.wideness,
            known_prior=self._prior_of_unlabelled(),
        )

    def seeds(self) -> list[int]:
        """One for each fold. Cached scores must not depend on which fit came first."""
        if self.cache:
            return [crc32(self._part.encode() + key) for key in self._keys]
        return self.rng.integers(2**31, size=len(self.folds)).tolist()

    def _prior_of_unlabelled(self) -> np.ndarray | None:
        if self.known_prior is None:
            return None
        counts = np.bincount(self.labels[self.labels != UNLABELLED])
        # One row is added, so that no class is ruled out by shares that are a little off.
        left = np.maximum(len(self.labels) * self.known_prior - counts, 0) + self.known_prior
        return left / left.sum()

    def cross_validate(
        self, fit: Callable[[int, Backend], tuple[Any, Array]], reusable: Iterable[int]
    ) -> FittedPart:
        """`fit(fold, backend)` returns a model, and its scores for `rows`.

        The scores of the `reusable` folds depend on nothing but the labels that they see.
        """

        def fit_one(fold: int, worker: Backend) -> tuple[Any, np.ndarray]:
            model, scores = fit(fold, worker)
            return None if fold else model, centred(worker.to_host(scores))

        def fit_many(folds: list[int]) -> tuple[Any, Sequence[np.ndarray]]:
            models, by_fold = zip(*self.backend.map(fit_one, folds), strict=True)
            return models[0], by_fold

        return self._fit_or_reuse(fit_many, reusable)

    def propagate(self, graph: FusedGraph, signal: Signal | None = None) -> FittedPart:
        def fit_many(folds: list[int]) -> tuple[Any, Sequence[np.ndarray]]:
            how = self.labels, self.folds, folds, self.settings, self.backend
            scores, by_fold = propagate_folds(graph, *how)
            return None if scores is None else GraphScores(scores, graph.index, signal), by_fold

        return self._fit_or_reuse(fit_many, self.every_fold)

    def _fit_or_reuse(
        self,
        fit_many: Callable[[list[int]], tuple[Any, Sequence[np.ndarray]]],
        reusable: Iterable[int],
    ) -> FittedPart:
        cache, model, scores = self.cache, None, dict[int, np.ndarray]()
        if cache:
            keys = {fold: (self._part, self._keys[fold]) for fold in reusable}
            scores = cache.take(
                {fold: keys[fold] for fold in keys if fold or not self.needs_models}
            )
        if missing := [fold for fold in self.every_fold if fold not in scores]:
            model, by_fold = fit_many(missing)
            scores |= zip(missing, by_fold, strict=True)
        if cache:
            cache.offer({keys[fold]: scores[fold] for fold in missing if fold in keys})
        by_fold = [scores[fold] for fold in self.every_fold]
        return FittedPart(model, FoldScores.measure(by_fold, self.folds))

    @cached_property
    def _keys(self) -> list[bytes]:
        seen = partial(self.folds.without_hidden, self.labels)
        return [ScoreCache.key(self.folds.rows, seen(fold)) for fold in self.every_fold]


def _graph(problem: Problem) -> FittedPart:
    graph, folds, settings = problem.structure.graph, problem.folds, problem.settings
    part = problem.propagate(graph)
    # The cleaner the graph's cut, the more it is believed. Two clean parts are often mere luck.
    by_chance = 1 - folds.class_prior @ folds.class_prior
    cut = cut_rate(graph, folds, problem.blend(part).logits[0].argmax(axis=1)) / by_chance
    power = min(len(folds.counts) - 1, 3)
    return part._replace(prior_weight=0.5 + (settings.fair_cut / cut) ** power)


def _denoised_graph(problem: Problem) -> FittedPart | None:
    if problem.structure.denoised is None:
        return None
    signal, graph = problem.structure.denoised
    return problem.propagate(graph, signal)._replace(prior_weight=problem.settings.denoised_weight)


def _kernel(problem: Problem) -> FittedPart:
    rows, seen, settings = problem.rows, problem.folds.seen, problem.settings
    return problem.cross_validate(
        lambda fold, worker: KernelRidge.fit(rows, seen(fold), settings, worker), problem.every_fold
    )


def _linear(problem: Problem) -> FittedPart:
    ridge, seen = problem.components.ridge, problem.folds.seen
    return problem.cross_validate(
        lambda fold, worker: ridge(seen(fold), worker), problem.every_fold
    )


def _trees(problem: Problem, *, greed: float, n_cuts: int) -> FittedPart | None:
    """Each node tries `greed` √d columns, but at most half of them."""
    settings, folds = problem.settings, problem.folds
    # Trees learn little from one label a class, or from one column of wide sparse rows.
    if len(folds) == 1 or sparse.issparse(problem.rows):
        return None
    rows = np.asfortranarray(problem.backend.to_host(problem.rows))
    d, seeds = rows.shape[1], problem.seeds()
    small = problem.every_fold[0 if folds.is_rough else 1 :]

    def fit(fold: int, worker: Backend) -> tuple[Forest, Array]:
        labels = folds.seen(fold)
        known = labels != UNLABELLED
        forest = Forest.fit(
            rows[known],
            labels[known],
            np.random.default_rng(seeds[fold]),
            n_trees=settings.n_fold_trees if fold in small else settings.n_trees,
            n_columns=max(int(min(greed * d**0.5, d / 2)), 1),
            n_cuts=n_cuts,
            max_rows=settings.max_tree_rows,
        )
        return forest, worker.asarray(forest.log_votes(rows))

    part = problem.cross_validate(fit, reusable=small)
    return part._replace(prior_weight=settings.forest_weight * (1 - problem.wideness))


def _mixture(problem: Problem) -> FittedPart:
    mixture, seen = problem.components.mixture, problem.folds.seen
    start = problem.blend(*problem.fitted.values()).logits
    for rows in row_blocks(start[0]):
        start[:, rows] = softmax(start[:, rows], axis=2)
    # With one label a class, the start is too poor to stay near.
    freedom = problem.wideness if len(problem.folds) > 1 else 1
    n_steps = round(np.interp(freedom, (0, 1), problem.settings.em_steps))
    # The start depends on the blend's weights, and so on all of this fit's labels.
    return problem.cross_validate(
        lambda fold, worker: mixture(seen(fold), start[fold], n_steps, worker), reusable=()
    )


PARTS: dict[str, Callable[[Problem], FittedPart | None]] = {
    "graph": _graph,
    "denoised graph": _denoised_graph,
    "kernel": _kernel,
    "linear": _linear,
    "random trees": partial(_trees, greed=0.8, n_cuts=1),
    "greedy trees": partial(_trees, greed=4, n_cuts=2),
    "mixture": _mixture,
}
