"""Adding up several models' scores as log probabilities, with weights from held-out labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from rmg_cli.methods.folds import Folds
from rmg_cli.methods.shares import balancing_bias, judge_shares

_SHARPNESS = 2.5  # the sum of the weights that is expected of scores with unit spread
_PRIOR_LABELS = 2.0  # the prior weights count for as much as this many labels


@dataclass(frozen=True)
class Blend:
    """log p = Σ slopeₑ · scoresₑ + bias, up to a constant in each row."""

    slopes: np.ndarray
    bias: np.ndarray
    weights: np.ndarray  # each model's part in the blend; they sum to 1
    trust: float  # from 0 to 1: how far the classes were balanced to the labelled shares
    probabilities: np.ndarray  # an opinion

    @classmethod
    def fit(
        cls,
        opinions: list[np.ndarray],
        prior: np.ndarray,
        folds: Folds,
        roughness: Callable[[np.ndarray], float],
    ) -> Self:
        """`prior` is the models' weight before any label is held out, in any unit.

        `roughness` measures how badly scores for the sampled rows cut the graph.
        """
        shares = folds.shares
        scores = np.array(opinions)  # (models, folds, rows, c)
        scores -= scores.mean(axis=3, keepdims=True)
        unseen = np.array([folds.unseen(opinion) for opinion in scores])
        spreads = np.sqrt(unseen.var(axis=2).mean(axis=2) + 1e-12)[:, :, None, None]
        scores /= spreads
        unseen /= spreads
        biases = balancing_bias(_SHARPNESS * unseen, shares) / _SHARPNESS

        def blended(trust: float) -> list[np.ndarray]:
            held_out = np.stack([folds.out_of_fold(each) for each in scores + trust * biases], 2)
            weights = _fit_weights(held_out, folds.labels[folds.held_out], prior / prior.sum())
            return [weights, *(np.tensordot(weights, part, 1) for part in (scores, unseen, biases))]

        _, logits, unseen_logits, bias = blended(trust=0.5)
        harm = roughness(logits[0] + bias[0]) / roughness(logits[0])
        trust, otherwise = judge_shares(logits, unseen_logits, harm, folds)

        weights, logits, unseen_logits, _ = blended(trust)
        bias = trust * balancing_bias(unseen_logits, shares)
        bias += (1 - trust) * np.log(otherwise / shares)
        slopes, probabilities = weights / spreads[:, 0, 0, 0], softmax(logits + bias, axis=2)
        return cls(slopes, bias[0, 0], weights / weights.sum(), trust, probabilities)


def _fit_weights(scores: np.ndarray, labels: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The likeliest positive weights for held-out `scores` (rows, c, models)."""
    if len(labels) == 0:
        return _SHARPNESS * prior
    scores, truth = scores.astype(np.float64), (np.arange(len(labels)), labels)
    right = scores[truth].sum(axis=0)

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        weights = np.exp(logs)
        parts, excess = weights / weights.sum(), np.log(weights.sum() / _SHARPNESS)
        log_p = log_softmax(np.tensordot(scores, weights, 1), axis=1)
        value = excess**2 - _PRIOR_LABELS * prior @ np.log(parts) - log_p[truth].sum()
        slope = (np.tensordot(np.exp(log_p), scores, 2) - right) * weights
        return value, slope + 2 * excess * parts - _PRIOR_LABELS * (prior - parts)

    start = np.log(_SHARPNESS * (prior + prior.mean()) / 2)  # a weight near 0 would have no slope
    return np.exp(minimize(loss, start, jac=True, bounds=[(-12, 6)] * len(prior)).x)
