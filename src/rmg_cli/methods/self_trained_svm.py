"""The self-trained SVM that configs/reverse_prediction.yaml uses as a baseline.

scikit-learn's SelfTrainingClassifier needs probabilities, which an SVM gets only by
cross-validation, and that cannot be done with one label in a class. This one ranks by margin.
"""

import math
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import SVC


class SelfTrainedSVM(ClassifierMixin, BaseEstimator):
    """A Gaussian SVM that, `rounds` times, adopts the surest `share` of each class's predictions.

    y holds whole numbers, with -1 for an unlabelled row.
    """

    def __init__(self, *, C: float = 10.0, rounds: int = 3, share: float = 0.2) -> None:
        self.C = C
        self.rounds = rounds
        self.share = share

    def fit(self, X: Any, y: Any) -> Self:
        y = np.array(y)
        self.svm_ = SVC(C=self.C).fit(X[y != -1], y[y != -1])
        self.classes_ = self.svm_.classes_
        for _ in range(self.rounds):
            if len(rest := np.flatnonzero(y == -1)) == 0:
                break
            scores = self.svm_.decision_function(X[rest])
            scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
            predicted = scores.argmax(axis=1)
            for at, label in enumerate(self.classes_):
                claimed = np.flatnonzero(predicted == at)
                surest = np.argsort(-scores[claimed, at], kind="stable")
                y[rest[claimed[surest[: math.ceil(self.share * len(claimed))]]]] = label
            self.svm_.fit(X[y != -1], y[y != -1])
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.svm_.predict(X)
