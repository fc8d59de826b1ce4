"""Adding up several models' scores as log probabilities, with weights from held-out labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

from rmg_cli.methods.folds import Folds
from rmg_cli.methods.shares import balancing_bias, prior_doubt, weigh_shares

SHARPNESS = 2.5  # the sum of the weights that is expected of scores with unit spread
PRIOR_LABELS = 4.0  # the prior weights count for as much as this many labels
_FEWEST_TO_BALANCE = 20
CUT, SHIFT, BT, BOTH = 15.0, 0.5, 3.0, 0.0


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
        """`roughness` measures how badly classes for the sampled rows cut the graph."""
        shares = folds.counts / folds.counts.sum()
        labels = folds.labels[folds.held_out]
        opinions = [each - each.mean(axis=2, keepdims=True) for each in opinions]
        pools = [folds.unseen(each) for each in opinions]
        spreads = np.sqrt([pool.var(axis=1).mean(axis=1) + 1e-18 for pool in pools])[
            ..., None, None
        ]
        natural = np.array(opinions) / spreads  # (models, folds, rows, c)
        pools = np.array(pools) / spreads
        biases = np.array(
            [[balancing_bias(BT * own, shares) / BT for own in pool] for pool in pools]
        )
        biases = biases[:, :, None]

        def fit_weights(trust: float) -> np.ndarray:
            held_out = [folds.out_of_fold(each) for each in natural + trust * biases]
            return _fit_weights(np.stack(held_out, axis=2), labels, prior)

        weights = fit_weights(0.5)
        logits, pool, bias = (np.tensordot(weights, part, 1) for part in (natural, pools, biases))
        doubt, estimate = prior_doubt(folds.counts), shares
        cut = CUT * np.log(roughness((logits + bias)[0]) / roughness(logits[0]))
        if len(np.unique(labels)) == len(shares):
            centred = folds.out_of_fold(logits - pool.mean(axis=1, keepdims=True))
            evidence, estimate = weigh_shares(centred, labels, pool[0].var(axis=0).mean(), shares)
            doubt += evidence + BOTH * cut
        else:
            doubt = cut - 2
        trust = float(expit(-doubt)) * (pool.shape[1] >= _FEWEST_TO_BALANCE)

        weights = fit_weights(trust)
        logits, pool, bias = (np.tensordot(weights, part, 1) for part in (natural, pools, biases))
        bias = (
            trust * np.array([balancing_bias(own, shares) for own in pool])[:, None]
            if FINAL
            else trust * bias
        )
        bias += (1 - trust) * SHIFT * np.log(estimate / shares)
        slopes = weights / spreads[:, 0, 0, 0]
        return cls(
            slopes, bias[0, 0], weights / weights.sum(), trust, softmax(logits + bias, axis=2)
        )


FINAL = 1


def _fit_weights(scores: np.ndarray, labels: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The likeliest positive weights for held-out `scores` (rows, c, models)."""
    right = scores[np.arange(len(labels)), labels].sum(axis=0)

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        weights = np.exp(logs)
        parts, excess = weights / weights.sum(), np.log(weights.sum() / SHARPNESS)
        log_p = log_softmax(scores @ weights, axis=1)
        value = -log_p[np.arange(len(labels)), labels].sum()
        slope = (np.tensordot(np.exp(log_p), scores, 2) - right) * weights
        value += excess**2 - PRIOR_LABELS * prior @ np.log(parts)
        return value, slope + 2 * excess * parts - PRIOR_LABELS * (prior - parts)

    start = np.log(SHARPNESS * prior)
    if len(labels) == 0:
        return np.exp(start)
    return np.exp(minimize(loss, start, jac=True, bounds=[(-12, 6)] * len(prior)).x)
