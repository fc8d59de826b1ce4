"""Fitting any classifier, ours or the user's, so that it gives probabilities for every row."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from rmg_cli.arrays.blocks import BlockWeights
from rmg_cli.errors import InputError
from rmg_cli.methods.base import SemiSupervisedClassifier
from rmg_cli.methods.ensemble.auto_ssl import AutoSSL, Refits
from rmg_cli.methods.labels import one_hot


@dataclass(frozen=True)
class Fitted:
    """A model that was fitted to the classes 0 to c − 1."""

    model: Any
    n_classes: int
    saw_all_rows: bool
    weights: BlockWeights  # from this model's own labels; it applies them to any X

    def training_probabilities(self, X: np.ndarray, rows: Any = slice(None)) -> np.ndarray:
        n_rows = len(np.arange(X.shape[0])[rows])
        with _blaming(self.model):
            if self.saw_all_rows and hasattr(self.model, "label_distributions_"):
                return self._checked(self.model.label_distributions_[rows], n_rows)
            if self.saw_all_rows and hasattr(self.model, "transduction_"):
                labels = np.asarray(self.model.transduction_)[rows]
                if (labels >= 0).all() and not hasattr(self.model, "predict_proba"):
                    return self._checked(one_hot(labels, self.n_classes), n_rows)
        return self.probabilities(X[rows])

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        model, X = self.model, self.weights.apply(X)
        with _blaming(model):
            if hasattr(model, "predict_proba"):
                found = model.predict_proba(X)
            elif hasattr(model, "decision_function") and not _scores_pairs(model):
                scores = model.decision_function(X)
                found = softmax(np.c_[-scores, scores] if scores.ndim == 1 else scores, axis=1)
            else:
                found = one_hot(np.ravel(model.predict(X)), self.n_classes)
            return self._checked(found, len(X))

    def _checked(self, probabilities: Any, n_rows: int) -> np.ndarray:
        probabilities = np.asarray(probabilities, np.float64)
        is_whole = probabilities.shape == (n_rows, self.n_classes)
        if not is_whole or not (probabilities.sum(axis=1) > 0).all():  # NaN fails this too
            raise ValueError("it did not give every row a class; try another --method")
        return probabilities


def _scores_pairs(model: Any) -> bool:
    """With three classes, a score for each pair would pass for a score for each class."""
    params = model.get_params() if hasattr(model, "get_params") else {}
    return any(params[key] == "ovo" for key in params if key.endswith("decision_function_shape"))


class Fits:
    """Fits a new copy of a method to each labelling. Every one must hold all the classes."""

    def __init__(
        self,
        estimator: Any,
        X: np.ndarray,
        blocks: np.ndarray | None = None,
        fold_of: np.ndarray | None = None,
    ) -> None:
        """`fold_of` gives each row's fold in the cross-validation, or -1."""
        self._estimator, self._X, self._blocks, self._fold_of = estimator, X, blocks, fold_of
        self._weights: BlockWeights | None = None

    def fit(self, y: np.ndarray) -> Fitted:
        weights = self._weigh(y)
        return Fitted(self._model(y), y.max() + 1, self._sees_all_rows, weights)

    def held_out(self, y: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, BlockWeights]:
        """The probabilities of a fold's `rows`, whose labels `y` hides, and the fit's weights."""
        if not isinstance(self._estimator, AutoSSL):
            fitted = self.fit(y)
            return fitted.training_probabilities(self._X, rows), fitted.weights
        weights = self._weigh(y)
        with _blaming(self._estimator):
            return self._refits.held_out(y, rows), weights

    def _weigh(self, y: np.ndarray) -> BlockWeights:
        """While the weights stay the same, so does all that needs no labels."""
        weights = BlockWeights.fit(self._X, self._blocks, y)
        if weights != self._weights:
            self._weights, self._weighted = weights, weights.apply(self._X)
            self._sees_all_rows = _reads_unlabelled_rows(self._estimator, self._weighted, y)
            self._refits = Refits(self._estimator, self._weighted, self._fold_of)
        return weights

    def _model(self, y: np.ndarray) -> Any:
        estimator, X = self._estimator, self._weighted
        with _blaming(estimator):
            if isinstance(estimator, AutoSSL):
                return self._refits.fit(y)
            rows = slice(None) if self._sees_all_rows else y >= 0
            return _fit(estimator, X[rows], y[rows])


def _fit(estimator: Any, X: np.ndarray, y: np.ndarray) -> Any:
    model = deepcopy(estimator)
    if not isinstance(model, SemiSupervisedClassifier):
        X, y = X.copy(), y.copy()  # The user's method may change them.
    model.fit(X, y)
    return model


def _reads_unlabelled_rows(estimator: Any, X: np.ndarray, y: np.ndarray) -> bool:
    """A supervised method takes -1 for a class, which a fit on a few rows shows."""
    if isinstance(estimator, SemiSupervisedClassifier):
        return True
    if y.min() >= 0:
        return False
    firsts = np.unique(y, return_index=True)[1]
    rows = np.union1d(firsts, np.r_[np.flatnonzero(y >= 0)[:100], np.flatnonzero(y < 0)[:200]])
    for attempt in rows, np.arange(len(y)):  # Its settings may need more rows than the few.
        with suppress(Exception), warnings.catch_warnings(action="ignore"), redirect_stdout(None):
            model = _fit(estimator, X[attempt], y[attempt])
            if hasattr(model, "classes_"):
                return -1 not in model.classes_
            return hasattr(model, "transduction_") or -1 not in model.predict(X[rows])
    return False  # It refuses -1.


@contextmanager
def _blaming(estimator: Any) -> Iterator[None]:
    is_ours = isinstance(estimator, SemiSupervisedClassifier)
    try:
        with redirect_stdout(sys.stderr):  # What a method prints is no result.
            yield
    except (Exception, SystemExit) as error:
        if is_ours and not isinstance(error, ValueError | MemoryError):
            raise
        why = error if isinstance(error, ValueError) else repr(error)
        raise InputError(f"{type(estimator).__name__} failed on this table: {why}") from error
