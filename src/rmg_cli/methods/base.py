"""What all estimators share: input handling, and the step from scores to labels."""

import warnings
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from rmg_cli.graphs.points import Frame, Matrix
from rmg_cli.kernels import DEVICES, get_backend
from rmg_cli.kernels.backend import Backend
from rmg_cli.methods.inputs import (
    UNLABELLED,
    encode_labels,
    is_count,
    known_labels,
    require,
    require_choice,
    require_count,
)


class UnreachedRowsWarning(UserWarning):
    """No path in the graph joins some rows to a labelled one."""


def to_probabilities(scores: np.ndarray) -> np.ndarray:
    """Lift each row of scores until none is negative, and scale it to sum to 1."""
    lifted = scores - np.minimum(scores.min(axis=1, keepdims=True), 0)
    lifted[~lifted.any(axis=1)] = 1  # all were equal
    return lifted / lifted.sum(axis=1, keepdims=True)


class SemiSupervisedClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A method supplies scores, the larger the likelier; a row of zeros says "not reached".

    Attributes
    ----------
    classes_ : (c,) the labels seen.
    transduction_ : (n,) a label for each training row; the given labels are kept.
    label_distributions_ : (n, c) the probabilities behind it.
    device_ : "cpu" or "cuda", whichever did the fit.
    """

    device: str
    n_jobs: int | None

    @abstractmethod
    def _fit_scores(self, X: Matrix, labels: np.ndarray, backend: Backend) -> np.ndarray:
        """Fit, and return host scores (n, c). `labels` index `classes_`, or are -1."""

    @abstractmethod
    def _predict_scores(self, X: Matrix, backend: Backend) -> np.ndarray:
        """Return host scores (n, c) for new rows."""

    def check_params(self) -> None:
        """Raise ValueError if a parameter is bad. It needs no data."""
        require_choice("device", self.device, DEVICES)
        valid = self.n_jobs is None or (is_count(self.n_jobs, -(2**31)) and self.n_jobs != 0)
        require(valid, "n_jobs", self.n_jobs, "None or a whole number other than 0")
        if isinstance(seed := getattr(self, "random_state", None), int | float):
            require_count("random_state", seed, 0)

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from X (n, d), dense or sparse, and y (n,), where -1 marks an unlabelled row."""
        self.__dict__.pop("transduction_", None)  # a fit that fails leaves no half-new model
        self.check_params()
        backend = get_backend(self.device, self.n_jobs)
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        X = self._validated(X, reset=True)
        self.classes_, labels = encode_labels(y)
        if len(labels) != X.shape[0]:
            raise ValueError(
                f"X and y have inconsistent numbers of samples: {X.shape[0]} and {len(labels)}"
            )
        self.device_ = backend.name
        return self._conclude(X, labels, self._fit_scores(X, labels, backend), backend)

    def _conclude(
        self, X: Matrix, labels: np.ndarray, scores: np.ndarray, backend: Backend
    ) -> Self:
        known = np.flatnonzero(labels != UNLABELLED)
        scores[known] = 0
        scores[known, labels[known]] = 1
        self._class_shares = np.bincount(labels[known]) / len(known)
        self._labelled = None
        if not scores.any(axis=1).all() and not self.__sklearn_tags__().input_tags.pairwise:
            shuffled = np.random.default_rng(0).permutation(known)  # so ties favour no class
            self._labelled = (X[shuffled], labels[shuffled])
        self.label_distributions_ = self._probabilities(X, scores, backend)
        self.transduction_ = self.classes_[self.label_distributions_.argmax(axis=1)]
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Probabilities (n, c) for new rows, in the order of `classes_`."""
        check_is_fitted(self, "transduction_")
        X = self._validated(X, reset=False)
        backend = get_backend(self.device, self.n_jobs)
        return self._probabilities(X, self._predict_scores(X, backend), backend)

    def predict(self, X: Any) -> np.ndarray:
        """Labels (n,) for new rows."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of `predict` on those rows that have a label."""
        known, labels = known_labels(y)
        if not known.any():
            raise ValueError("y has no labelled row to score")
        predicted = self.predict(X)
        if len(predicted) != len(known):
            raise ValueError(f"X has {len(predicted)} rows, but y has {len(known)}")
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(np.average(predicted[known] == labels, weights=weights))

    def _validated(self, X: Any, reset: bool) -> Matrix:
        X = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=[np.float64, np.float32])
        if sparse.issparse(X):
            X = sparse.csr_array(X, copy=not X.has_canonical_format)
            X.sum_duplicates()
        return X

    def _probabilities(self, X: Matrix, scores: np.ndarray, backend: Backend) -> np.ndarray:
        unreached = np.flatnonzero(~scores.any(axis=1))
        if len(unreached):
            if self._labelled is None:
                remedy = "the labelled rows' class shares"
                scores[unreached] = self._class_shares
            else:
                remedy = "the class of their nearest labelled row"
                rows, labels = self._labelled
                frame = Frame.of(rows)
                targets = frame.place(rows, backend).as_targets()
                found = frame.place(X[unreached], backend).nearest(targets, 1, exact=True)
                scores[unreached, labels[backend.to_host(found.indices)[0, 0]]] = 1
            warnings.warn(
                f"no label reaches {len(unreached)} of {len(scores)} rows; they take {remedy}",
                UnreachedRowsWarning,
                stacklevel=4,
            )
        return to_probabilities(scores)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def one_hot(labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Y (n, c): a 1 at each labelled row's class."""
    return (labels[:, None] == np.arange(n_classes)).astype(np.float64)
