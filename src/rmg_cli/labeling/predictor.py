"""A fitted method, together with the test for rows that are unlike all that it learnt from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rmg_cli.kernels.backend import Backend, Matrix
from rmg_cli.labeling.fitting import Fitted
from rmg_cli.labeling.novelty import Novelty, NoveltyDetector


@dataclass(frozen=True)
class Predictor:
    fitted: Fitted
    detector: NoveltyDetector | None  # None with too few labels
    backend: Backend

    @classmethod
    def of(cls, fitted: Fitted, X: Matrix, y: np.ndarray, backend: Backend) -> Self:
        """X and y are what the method was fitted on, in random order."""
        return cls(fitted, NoveltyDetector.fit(fitted.weights.apply(X), y, backend), backend)

    def novelty(self, X: Matrix) -> Novelty:
        if self.detector is None:
            return Novelty.none(X.shape[0])
        return self.detector.judge(self.fitted.weights.apply(X), self.backend)
