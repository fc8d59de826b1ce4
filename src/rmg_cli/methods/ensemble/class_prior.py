"""Class balancing, and the test of whether the labelled rows' class prior holds for the rest."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, gammaln, logsumexp, softmax

from rmg_cli.methods.ensemble.folds import Folds
from rmg_cli.methods.ensemble.settings import Settings

_SAMPLE = 4000
_TINY = 1e-20  # keeps single precision from overflowing


def balancing_bias(logits: np.ndarray, prior: np.ndarray, firmness: float = 1.0) -> np.ndarray:
    """What to add (..., 1, c) to `logits` (..., n, c) so that probabilities average `prior`.

    With `firmness` f below 1, the bias b stops short, at  (1 − f) b = f log(prior / average).
    So it stays small where the classes lie far apart and only a large one would move any row.
    """
    centre = logits.mean(axis=-2, keepdims=True)
    odds = softmax(logits[..., :_SAMPLE, :] - centre, axis=-1) + 1e-12
    unbiased = softmax((1 - firmness) * centre, axis=-1) + 1e-12
    factors, masses = unbiased, (prior * odds.shape[-2]).astype(odds.dtype)
    for _ in range(20):  # Sinkhorn's iteration
        factors = unbiased * (masses / ((1 / (odds @ factors.mT)).mT @ odds)) ** firmness
        factors = factors / factors.max(axis=-1, keepdims=True) + _TINY
    return np.log(factors) - centre


def smoothed_prior(counts: np.ndarray, concentrations: Sequence[float]) -> np.ndarray:
    """The class proportions to expect behind a sample's `counts`: more even, if it is small.

    This is their posterior mean under a symmetric Dirichlet prior with one of `concentrations`.
    """
    each, total = np.array(concentrations)[:, None], np.array(concentrations) * len(counts)
    evidence = (gammaln(each + counts) - gammaln(each)).sum(axis=1)
    evidence += gammaln(total) - gammaln(total + counts.sum())
    return softmax(evidence) @ ((each + counts) / (total + counts.sum())[:, None])


def judge_class_prior(
    logits: np.ndarray, unseen: np.ndarray, cut_ratio: float, folds: Folds, settings: Settings
) -> tuple[float, np.ndarray]:
    """The probability that the labelled rows' prior holds for all, and the prior if not.

    `logits` are unbalanced fold scores, and `unseen` their unseen rows. `cut_ratio` is the factor
    by which balancing would raise the graph's cut rate, as it does when it splits a cluster.
    """
    prior, labels = folds.class_prior, folds.labels[folds.held_out]
    if settings.balancing is not None:
        return settings.balancing, prior
    if unseen.shape[1] < settings.fewest_to_balance:
        return 0.0, prior
    if len(labels) == 0:  # one label a class: the cut is the only evidence
        odds = np.log(len(prior) / settings.many_classes)
        return float(expit(odds - settings.cut_weight * np.log(cut_ratio))), prior
    centred = folds.out_of_fold(logits) - unseen.mean(axis=1)[folds.hidden_in[folds.held_out]]
    variance = unseen[0].var(axis=0).mean()
    against, estimate = log_bayes_factor(centred, labels, variance, prior, settings.departures)
    odds = settings.log_odds_of_quota if folds.is_quota else settings.log_odds_of_sample
    balancing = expit(odds - against - settings.cut_weight * np.log(max(cut_ratio, 1)))
    return float(balancing), (estimate + softmax(unseen[0], axis=1).mean(axis=0)) / 2


def log_bayes_factor(
    scores: np.ndarray,
    labels: np.ndarray,
    variance: float,
    prior: np.ndarray,
    departures: Sequence[float],
) -> tuple[float, np.ndarray]:
    """The log Bayes factor against `prior`, and the likely prior if that is wrong.

    `scores` are held-out rows' scores less the mean over all rows, which vary by `variance`.
    So the class means, weighted by the true prior, must sum to about zero. If p is wrong, the
    true prior is Gaussian around it, with the covariance (diag p − p pᵀ) · departure / c.
    """
    c = len(prior)
    counts = np.bincount(labels, minlength=c)
    tested, counts = counts > 0, np.maximum(counts, 1)
    means = np.eye(c)[labels].T @ scores / counts[:, None]
    # A class with no held-out row is taken to stand out as far as the others do.
    typical = (np.eye(c) - prior) * (means.diagonal() / (1 - prior))[tested].mean()
    means[~tested] = typical[~tested]
    residuals = scores - means[labels]
    scatter, freedom = residuals.T @ residuals, len(labels) - tested.sum()
    # A few labels measure the noise badly: add six rows' worth of a sphere of half the variance.
    radius = (np.trace(scatter) / c + 6 * variance / 2) / (freedom + 6) + 1e-12
    noise = (scatter + (c + 6) * radius * np.eye(c)) / (freedom + c + 6)
    noise *= (prior**2 / counts).sum()
    surprise = -prior @ means
    evidence, estimates = [], []
    for departure in (0, *departures):
        coupling = departure / c * (np.diag(prior) - np.outer(prior, prior)) @ means
        covariance = noise + means.T @ coupling
        weighted = np.linalg.solve(covariance, surprise)
        evidence.append(-(surprise @ weighted + np.linalg.slogdet(covariance)[1]) / 2)
        estimates.append(prior + coupling @ weighted)
    estimate = np.maximum(softmax(evidence[1:]) @ estimates[1:], prior / 5)
    against = logsumexp(evidence[1:], b=1 / len(departures)) - evidence[0]
    return against, estimate / estimate.sum()
