"""A blend of graphs, forests, and kernel, linear and mixture models that needs no tuning."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from sklearn.base import clone

from rmg_cli.arrays.scaled_matrix import ScaledMatrix
from rmg_cli.kernels.backend import Array, Backend, Matrix
from rmg_cli.kernels.serial_blas import serial_blas
from rmg_cli.methods.base import SemiSupervisedClassifier, to_probabilities
from rmg_cli.methods.class_prior import CLASS_PRIOR, resolve_class_prior
from rmg_cli.methods.docstrings import inherit_docs
from rmg_cli.methods.ensemble.blend import Blend
from rmg_cli.methods.ensemble.folds import Folds, row_blocks
from rmg_cli.methods.ensemble.graph_cut import cut_classes
from rmg_cli.methods.ensemble.parts import GraphScores, Problem, Structure
from rmg_cli.methods.ensemble.reuse import ScoreCache
from rmg_cli.methods.ensemble.settings import Settings
from rmg_cli.methods.labels import UNLABELLED
from rmg_cli.methods.parameters import NONE, POSITIVE, Constraint, one_of, random_generator

_WEIGHTS = Constraint(
    "a dict of weights above 0",
    lambda value: isinstance(value, dict) and all(map(POSITIVE.allows, value.values())),
)


@inherit_docs
@dataclass(kw_only=True, eq=False, repr=False)
class AutoSSL(SemiSupervisedClassifier):
    """Several models, weighted by cross-validation on the labelled rows; nothing is left to tune.

    They are `FusedRMG`'s graph, for data that lie along manifolds; the same graph without the
    noise, if most columns are noise; two forests, for tables; kernel ridge regression that finds
    the relevant columns; linear ridge regression; and a Gaussian mixture, for clusters. The weights
    are fitted to the held-out likelihood. The weaker that evidence is, the nearer the
    probabilities stay to the class proportions.

    Parameters
    ----------
    class_prior : None, "uniform", dict or array-like of shape (n_classes,)
        The classes' known shares of all rows given to `fit`, or their counts: by class, or in the
        order of `classes_`. They are enforced, so wrong ones cost accuracy. None estimates them.
    class_weight : None, "balanced" or dict
        Factors on the classes' probabilities; a class that a dict leaves out has 1. "balanced"
        divides by each class's size, and so aims at the mean of the recalls in place of accuracy.

    Attributes
    ----------
    choices_ : dict
        The "weights" of the models that were used; "balancing", from 0 (none) to 1 (to the known
        or the labelled rows' class proportions); and the number of "folds", which is 0 if no
        class has two labels.

    References
    ----------
    .. [1] Zhang, Sun, Zhong and Dong (2017). Random Multi-Graphs: a semi-supervised learning
       framework for classification of high dimensional data. Image and Vision Computing 60.
    .. [2] Radhakrishnan, Beaglehole, Pandit and Belkin (2024). Mechanism for feature learning in
       neural networks and backpropagation-free machine learning models. Science 383.
    .. [3] Geurts, Ernst and Wehenkel (2006). Extremely randomized trees. Machine Learning 63.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from rmg_cli import AutoSSL
    >>> X, y = load_digits(return_X_y=True)
    >>> y[180:] = -1
    >>> AutoSSL(random_state=0).fit(X, y).transduction_[-3:]
    array([8, 9, 8])
    """

    class_prior: Any = None
    class_weight: str | dict[Any, float] | None = None
    random_state: Any = None
    device: str = "cpu"
    n_jobs: int | None = None

    settings: ClassVar[Settings] = Settings()
    _constraints: ClassVar = {
        "class_prior": CLASS_PRIOR,
        "class_weight": NONE | one_of("balanced") | _WEIGHTS,
    }

    @property
    def is_calibrated(self) -> bool:
        """Whether the probabilities can be taken at face value, before any test of them."""
        return self.class_weight is None and self.class_prior is None

    def fit_each(self, X: Any, ys: Iterable[Any]) -> Iterator[Self]:
        """Yield `clone(self).fit(X, y)` for each y, building the graph only once."""
        return map(Refits(self, X).fit, ys)

    def _fit_scores(self, X: Matrix, labels: np.ndarray, backend: Backend) -> np.ndarray:
        return self._solve(X, self._problem(X, labels, self._structure(X, backend), backend))

    @serial_blas()
    def _structure(self, X: Matrix, backend: Backend) -> Structure:
        settings = self.settings.for_rows(X.shape[0])
        return Structure.build(X, settings, random_generator(self.random_state), backend)

    def _problem(
        self,
        X: Matrix,
        labels: np.ndarray,
        structure: Structure,
        backend: Backend,
        fold_of: np.ndarray | None = None,
    ) -> Problem:
        prior, rng = self.class_prior, deepcopy(structure.rng)
        settings = self.settings.for_rows(len(labels))
        known_prior = None if prior is None else resolve_class_prior(prior, self.classes_, labels)
        folds = Folds.draw(labels, settings, rng, fold_of)
        rows = ScaledMatrix(X, backend, structure.scaling).rows(folds.rows)
        return Problem(structure, labels, known_prior, folds, rows, settings, rng, backend)

    @serial_blas()
    def _solve(self, X: Matrix, problem: Problem) -> np.ndarray:
        """Fit, and return every row's scores."""
        blend, labels = problem.fit_parts(), problem.labels
        self._keep(blend, problem)
        probabilities = self._training_probabilities(X, blend, problem)
        known = np.flatnonzero(labels != UNLABELLED)
        probabilities[known], probabilities[known, labels[known]] = 0, 1
        self._class_weights = self._weigh_classes(probabilities.mean(axis=0))

        self._cut = None
        if problem.may_cut:
            graph, settings = problem.structure.graph, self.settings
            weights = problem.structure.weights_to_cut(X, settings, problem.backend)
            assert problem.known_prior is not None
            cut = cut_classes(graph, weights, probabilities, problem.known_prior, problem.backend)
            # The less the blend believes the graph, the fewer of its answers a cut may overrule.
            moved = (cut.argmax(axis=1) != probabilities.argmax(axis=1)).mean()
            if moved < settings.max_moved * self.choices_["weights"].get("graph", 0):
                self._cut = GraphScores(cut, graph.index)
                probabilities += cut
        probabilities *= self._class_weights
        return probabilities

    @serial_blas()
    def _solve_for(self, rows: np.ndarray, X: Matrix, problem: Problem) -> np.ndarray:
        """`_solve(X, problem)[rows]` for unlabelled rows of the sample, which spares the rest."""
        if problem.may_cut:  # A cut needs every row.
            return self._solve(X, problem)[rows]
        problem.needs_models = False
        blend, folds, labels = problem.fit_parts(), problem.folds, problem.labels
        free = np.flatnonzero(folds.labels == UNLABELLED)
        problem.fitted.clear()
        found = blend.sample_probabilities(free)
        unlabelled, *given = np.bincount(labels + 1)
        found *= self._weigh_classes((given + unlabelled * found.mean(axis=0)) / len(labels))
        order = np.argsort(folds.rows[free])
        return found[order[np.searchsorted(folds.rows[free], rows, sorter=order)]]

    def _weigh_classes(self, class_sizes: np.ndarray) -> np.ndarray:
        if isinstance(self.class_weight, str):
            return 1 / class_sizes
        weights, names = self.class_weight or {}, self.classes_.tolist()
        if unknown := [name for name in weights if name not in names]:
            raise ValueError(f"class_weight names {unknown}, but the classes are {names}")
        return np.array([weights.get(name, 1.0) for name in names])

    def _keep(self, blend: Blend, problem: Problem) -> None:
        """Take the models and their weights. The folds' scores are no longer needed."""
        self._scaling, self._link = problem.structure.scaling, blend.link
        self._graphs: list[tuple[float, GraphScores]] = []
        self._models: list[tuple[float, Any]] = []
        for slope, (model, *_) in zip(blend.slopes.tolist(), problem.fitted.values(), strict=True):
            (self._graphs if isinstance(model, GraphScores) else self._models).append(
                (slope, model)
            )
        self.choices_: dict[str, Any] = {
            "weights": dict(zip(problem.fitted, blend.weights.round(2).tolist(), strict=True)),
            "balancing": round(blend.balancing, 2),
            "folds": int(len(problem.folds) - 1),
        }
        problem.fitted.clear()

    def _training_probabilities(self, X: Matrix, blend: Blend, problem: Problem) -> np.ndarray:
        (n, _), sample, backend = X.shape, problem.folds.rows, problem.backend
        probabilities, scaled = (
            np.empty((n, len(self.classes_))),
            ScaledMatrix(X, backend, self._scaling),
        )
        for chunk in row_blocks(blend.logits[0]):
            probabilities[sample[chunk]] = blend.sample_probabilities(chunk)
        is_left = problem.labels == UNLABELLED
        is_left[sample] = False
        left, step = np.flatnonzero(is_left), min(1 + 2**19 // len(self.classes_), 4096)

        def fill(start: int, worker: Backend) -> None:
            rows = left[start : start + step]
            logits = worker.to_host(self._logits(scaled.rows(rows), worker))
            logits = sum((slope * graph.training[rows] for slope, graph in self._graphs), logits)
            probabilities[rows] = self._link.probabilities(logits)

        list(backend.map(fill, range(0, len(left), step)))
        return probabilities

    @serial_blas()
    def _predict_scores(self, X: Matrix, backend: Backend) -> np.ndarray:
        # In float64, so that a row's result does not depend on the rows that come with it.
        logits = ScaledMatrix(X, backend, self._scaling).map_rows(
            lambda rows: self._logits(rows.astype(np.float64), backend)
        )
        for slope, graph in self._graphs:
            logits += slope * graph.of_new_rows(X, backend)
        scores = self._link.probabilities(logits)
        if self._cut:
            scores += self._cut.of_new_rows(X, backend)
        return scores * self._class_weights

    def _logits(self, rows: Matrix, backend: Backend) -> Array:
        """The weighted sum of the scores of the models that are not graphs."""
        return sum(slope * model.scores(rows, backend) for slope, model in self._models)


Model = TypeVar("Model", bound=AutoSSL)


class Refits(Generic[Model]):
    """Fits of one estimator to one X under several labellings. They share what work they can.

    `fold_of` gives each row's fold, or -1, if the labellings are those of a cross-validation.
    """

    def __init__(self, estimator: Model, X: Any, fold_of: np.ndarray | None = None) -> None:
        self._estimator, self._X, self._fold_of = estimator, X, fold_of
        self._shared: tuple[Any, Structure, ScoreCache | None] | None = None

    def fit(self, y: Any) -> Model:
        model, X, problem = self._start(y)
        return model._finish_fit(X, problem.labels, model._solve(X, problem), problem.backend)

    def held_out(self, y: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """`fit(y).label_distributions_[rows]`, for the rows of a fold that `y` hides."""
        model, X, problem = self._start(y)
        return to_probabilities(model._solve_for(rows, X, problem))

    def _start(self, y: Any) -> tuple[Model, Matrix, Problem]:
        model = clone(self._estimator)
        X, labels, backend = model._start_fit(self._X, y)
        repaired = model._repair.ranges  # The labels have a say in which cells are replaced.
        if self._shared is None or self._shared[0] != repaired:
            cache = None if self._fold_of is None else ScoreCache()
            self._shared = repaired, model._structure(X, backend), cache
        _, structure, cache = self._shared
        problem = model._problem(X, labels, structure, backend, self._fold_of)
        problem.cache = cache
        return model, X, problem
