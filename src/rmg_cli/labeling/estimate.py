"""How accurate the filled-in labels are, even if the labelled rows are no fair sample.

Suggested rows are the hard ones, so their cross-validated accuracy is too low. But they were chosen
without sight of their labels, so they still show how often the method is right at each confidence.
That curve, a Bayesian logistic regression, is averaged over the confidences of the other rows.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse, stats
from scipy.special import expit, log_expit, logit, softmax

_GRID = np.linspace(-3.5, 3.5, 57)  # in standard deviations of the prior
_QUANTILES = (np.arange(200) + 0.5) / 200
_PRIOR_ROWS = 15  # the held-out rows of a predicted class that it takes to correct it half way
_MISFIT = 0.015  # how far the curve's form may put the mean off, as a standard deviation
# Few held-out rows mislead: they share their training labels, and suggested ones were chosen
# because the earlier labels did not explain them. So this many count as half their number, and
# add half of the further misfit.
_FEW, _FEW_MISFIT = 100, 0.06


class Accuracy(NamedTuple):
    """An estimate and its 95% interval, each from 0 to 1."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Reliability:
    """The posterior over curves  P(right) = expit(intercept + slope · log-odds of confidence)."""

    intercepts: np.ndarray
    slopes: np.ndarray
    weights: np.ndarray
    centre: float  # of the log-odds
    misfit: float

    @classmethod
    def fit(cls, confidence: np.ndarray, right: np.ndarray, calibrated: bool) -> Self:
        """From held-out rows. The prior believes a `calibrated` confidence, and ignores others."""
        odds = _log_odds(confidence)
        centre, first, second = odds.mean(), *(part.ravel() for part in np.meshgrid(_GRID, _GRID))
        # The grid narrows as the data grow, around their own accuracy.
        observed = logit((right.sum() + 0.5) / (len(right) + 1))
        width = min(1.0, 12 / np.sqrt(len(right)))
        intercepts = observed + 0.3 + (0.3 + width) * first
        scale = max(odds.std(), 0.05)
        slopes = (1 + 0.3 * second) if calibrated else (0.7 + 0.7 * second) / scale
        prior = -(second**2) / 2 - ((intercepts - centre) / (0.5 if calibrated else 5)) ** 2 / 2
        levels, positions = np.unique(
            (odds - centre).round(1 if scale > 0.5 else 2), return_inverse=True
        )
        logits = intercepts[:, None] + slopes[:, None] * levels
        hits, misses = (np.bincount(positions, own, len(levels)) for own in (right, ~right))
        few = calibrated * _FEW / (_FEW + len(right))
        likelihood = log_expit(logits) @ hits + log_expit(-logits) @ misses
        weights = softmax(prior + (1 - few) * likelihood)
        kept = weights > 1e-4 * weights.max()
        weights, misfit = weights[kept] / weights[kept].sum(), _MISFIT + few * _FEW_MISFIT
        return cls(intercepts[kept], slopes[kept], weights, centre, misfit)

    def chance(self, confidence: np.ndarray) -> np.ndarray:
        """The probability that a prediction of this confidence is right."""
        levels = np.quantile(confidence, np.r_[0, _QUANTILES, 1])
        return np.interp(confidence, levels, self.weights @ self._curves(levels))

    def accuracy(self, confidence: np.ndarray, new_class: np.ndarray) -> Accuracy:
        """Of rows that have these confidences, and these chances of being in no known class."""
        curves = self._curves(np.quantile(confidence, _QUANTILES)).mean(axis=1)
        lost = (self.chance(confidence) * new_class).mean()
        mean = float(self.weights @ curves - lost)
        variance = self.weights @ (curves - mean - lost) ** 2 + (lost / 2) ** 2
        variance += mean * (1 - mean) * (1 / len(confidence) + 4 * self.misfit**2)
        size = max(mean * (1 - mean) / variance - 1, 2)
        low, high = stats.beta.interval(0.95, mean * size + 0.5, (1 - mean) * size + 0.5)
        return Accuracy(mean, float(min(low, mean)), float(max(high, mean)))

    def _curves(self, confidence: np.ndarray) -> np.ndarray:
        odds = _log_odds(confidence) - self.centre
        return expit(self.intercepts[:, None] + self.slopes[:, None] * odds)


def expected_confusion(
    curve: Reliability, probabilities: np.ndarray, held_out: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """How many rows of each true class (down) are expected to get each prediction (across).

    Each prediction's true classes follow the probabilities. They are then corrected by how far
    that was off for the `held_out` rows with the same prediction, whose `labels` are known.
    """
    expected, for_held_out = (
        _implied_confusion(own, curve.chance(own.max(axis=1))) for own in (probabilities, held_out)
    )
    observed = np.zeros_like(expected)
    np.add.at(observed, (labels, held_out.argmax(axis=1)), 1)
    counts = expected.sum(axis=0)
    correction = (observed - for_held_out) / (observed.sum(axis=0) + _PRIOR_ROWS)
    corrected = np.maximum(expected + counts * correction, expected / 4)
    return corrected * counts / np.maximum(corrected.sum(axis=0), 1e-12)


def _implied_confusion(probabilities: np.ndarray, chance: np.ndarray) -> np.ndarray:
    (n, c), predicted = probabilities.shape, probabilities.argmax(axis=1)
    # The chance of being wrong is divided among the other classes, as their probabilities are.
    others = probabilities.sum(axis=1) - probabilities.max(axis=1) + (c - 1) * 1e-9
    factors = sparse.csr_array(((1 - chance) / others, (predicted, np.arange(n))), shape=(c, n))
    confusion = (factors @ probabilities).T + 1e-9 * factors.sum(axis=1)
    np.fill_diagonal(confusion, np.bincount(predicted, chance, c))
    return confusion


def _log_odds(confidence: np.ndarray) -> np.ndarray:
    return logit(np.clip(confidence, 0.005, 0.995))
