"""Adding up several models' scores as log probabilities, with weights from held-out labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

from rmg_cli.methods.ensemble.class_prior import balancing_bias, judge_class_prior, smoothed_prior
from rmg_cli.methods.ensemble.folds import Folds, FoldScores, row_blocks
from rmg_cli.methods.ensemble.settings import Settings


class Link(NamedTuple):
    """The step from the weighted sum of the models' scores to probabilities."""

    bias: np.ndarray
    class_prior: np.ndarray  # what is expected of a row of which nothing is known
    doubt: float  # the weight that this prior keeps

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return (1 - self.doubt) * softmax(logits + self.bias, -1) + self.doubt * self.class_prior


@dataclass(frozen=True)
class Blend:
    """The probabilities are `link.probabilities(Σ slopeₑ · scoresₑ)`."""

    slopes: np.ndarray
    link: Link
    weights: np.ndarray  # each model's part in the blend; they sum to 1
    balancing: float  # from 0 to 1: how far the classes were balanced
    logits: np.ndarray  # for each fold and sampled row, with that fold's bias

    @classmethod
    def fit(
        cls,
        fold_scores: Sequence[FoldScores],
        prior_weights: np.ndarray,
        folds: Folds,
        cut_rate: Callable[[np.ndarray], float],
        settings: Settings,
        *,
        wideness: float = 1.0,
        known_prior: np.ndarray | None = None,
    ) -> Self:
        """`prior_weights` is the models' weight before any label is held out, in any unit.

        `cut_rate` measures how badly classes for the sampled rows cut the graph. `known_prior` is
        the classes' shares of the rows without a label.
        """
        held_out = np.array([each.held_out(folds).T for each in fold_scores], np.float64)
        weights, log_likelihood = _fit_weights(held_out, prior_weights, folds, settings)
        del held_out
        slopes = weights[:, None] / [each.deviations for each in fold_scores]  # (models, folds)
        logits = np.zeros((len(folds), *fold_scores[0].by_fold[0].shape), np.float32)
        for each, own in zip(fold_scores, slopes.astype(np.float32), strict=True):
            for fold, rows in product(range(len(folds)), row_blocks(logits[0])):
                logits[fold, rows] += own[fold] * each.by_fold[fold][rows]
        unseen = folds.unseen(logits)

        if known_prior is None:
            prior = smoothed_prior(folds.counts, settings.concentrations)
            shift = np.log(prior / folds.class_prior).astype(np.float32)
            to_labels = balancing_bias(unseen[0], folds.class_prior)
            balanced = [(logits[0, rows] + to_labels).argmax(1) for rows in row_blocks(logits[0])]
            cut_ratio = cut_rate(np.concatenate(balanced)) / cut_rate(logits[0].argmax(axis=1))
            balancing, otherwise = judge_class_prior(logits, unseen, cut_ratio, folds, settings)
            firmness = _firmness(folds, wideness, settings)
            unseen += shift
            bias = balancing * (shift + balancing_bias(unseen, prior, firmness))
            bias += (1 - balancing) * np.log(otherwise / folds.class_prior)
        else:
            prior, balancing = known_prior, 1.0
            bias = balancing_bias(unseen, prior)

        doubt = _doubt(log_likelihood, folds, settings)
        # Wide data with few labels often predict better than their folds show, so there the doubt
        # lowers the confidence and favours no class.
        fallback = softmax((1 - wideness) * np.log(prior))
        link = Link(bias[0, 0], fallback, doubt)
        logits += bias
        return cls(slopes[:, 0], link, weights / weights.sum(), balancing, logits)

    def sample_probabilities(self, which: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The probabilities of some of the sampled rows, from all labels."""
        return self.link.probabilities(self.logits[0, which] - self.link.bias)


def _fit_weights(
    scores: np.ndarray, prior_weights: np.ndarray, folds: Folds, settings: Settings
) -> tuple[np.ndarray, float]:
    """The likeliest positive weights for held-out `scores` (models, c, rows).

    Also returns the labels' log likelihood, less the penalty for leaving the prior.
    """
    sharpness = settings.sharpness * (scores.shape[1] / 2) ** settings.sharpness_power
    # Scores repeat an uneven class prior, and so tell classes apart less than their spread says.
    sharpness /= np.sqrt(1 + np.log(folds.class_prior).var())
    labels = folds.labels[folds.held_out]
    strength, stiffness = settings.prior_labels, settings.sharpness_strength
    truth = labels, np.arange(len(labels))
    prior, right = prior_weights / prior_weights.sum(), scores[:, *truth].sum(axis=1)
    flat = scores.reshape(len(scores), -1)

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        weights = np.exp(logs)
        fractions, excess = weights / weights.sum(), np.log(weights.sum() / sharpness)
        log_p = log_softmax((weights @ flat).reshape(scores.shape[1:]), axis=0)
        penalty = stiffness * excess**2 + strength * prior @ np.log(prior / fractions)
        slope = (flat @ np.exp(log_p).ravel() - right) * weights
        slope += 2 * stiffness * excess * fractions + strength * (fractions - prior)
        return penalty - log_p[truth].sum(), slope

    if len(labels) == 0 or not settings.fit_weights:
        return sharpness * prior, -loss(np.log(sharpness * prior))[0]
    # A weight that started near 0 would have no slope.
    start = np.log(sharpness * (prior + prior.mean()) / 2)
    best = minimize(loss, start, jac=True, bounds=[(-12, 6)] * len(prior))
    return np.exp(best.x), -best.fun


def _firmness(folds: Folds, wideness: float, settings: Settings) -> float:
    """How strictly to balance. A sample's proportions are noisy, so the models' own borders count.

    But those borders are poor among many columns, or with few labels a class.
    """
    reliability = (1 - wideness) * (1 - len(folds.counts) / folds.counts.sum())
    return 1.0 if folds.is_quota else float(1 - (1 - settings.firmness) * reliability)


def _doubt(log_likelihood: float, folds: Folds, settings: Settings) -> float:
    """The chance that the models say nothing of a row: of any row, or else of this one."""
    by_chance = np.log(folds.class_prior[folds.labels[folds.held_out]]).sum()
    # Among more classes, the models are less often right by luck.
    luck = 2 / len(folds.counts)
    odds = settings.log_odds_of_noise + np.log(luck)
    all_noise = expit(odds - settings.evidence_weight * (log_likelihood - by_chance))
    exception = luck * settings.doubted_labels / (folds.counts.sum() + 2)
    return float(1 - (1 - all_noise) * (1 - exception))
