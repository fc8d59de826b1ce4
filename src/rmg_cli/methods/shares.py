"""Class balancing, and the test of whether the labelled rows' class shares hold for the rest."""

import numpy as np
from scipy.special import expit, logsumexp, softmax

from rmg_cli.methods.folds import Folds

_SAMPLE = 4000
_FEWEST_TO_BALANCE = 20
# Log odds that the labelled shares hold, before the evidence. Equal counts suggest a quota for
# each class, which says nothing of shares.
_ODDS_OF_QUOTA, _ODDS_OF_SAMPLE = -1.0, 5.0
_HARM_WEIGHT = 10.0
_DEPARTURES = (0.1, 0.3, 1, 2)  # how far the true shares may lie from the labelled ones


def balancing_bias(logits: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """What to add (..., 1, c) to `logits` (..., n, c) for probabilities that average `shares`."""
    centre = logits.mean(axis=-2, keepdims=True)
    odds = softmax(logits[..., :_SAMPLE, :] - centre, axis=-1) + 1e-12
    factors, masses = np.ones_like(centre), (shares * odds.shape[-2]).astype(odds.dtype)
    for _ in range(20):  # Sinkhorn's iteration
        factors = masses / ((1 / (odds @ factors.mT)).mT @ odds)
    return np.log(factors / factors.max(axis=-1, keepdims=True)) - centre


def judge_shares(
    logits: np.ndarray, unseen: np.ndarray, harm: float, folds: Folds
) -> tuple[float, np.ndarray]:
    """The probability that the labelled shares hold for all rows, and the shares if they do not.

    `logits` is an unbalanced opinion, and `unseen` its unseen rows. `harm` is the factor by which
    balancing would roughen its cut of the graph, as it does when it splits a cluster.
    """
    shares, labels = folds.shares, folds.labels[folds.held_out]
    if unseen.shape[1] < _FEWEST_TO_BALANCE:
        return 0.0, shares
    if len(labels) == 0:  # one label a class: the cut is the only evidence
        return float(expit(-_HARM_WEIGHT * np.log(harm))), shares
    centred = folds.out_of_fold(logits - unseen.mean(axis=1, keepdims=True))
    against, estimate = _test_shares(centred, labels, unseen[0].var(axis=0).mean(), shares)
    at_most = shares == shares.max()
    odds = _ODDS_OF_QUOTA if at_most.sum() > len(shares) / 2 else _ODDS_OF_SAMPLE
    trust = expit(odds - against - _HARM_WEIGHT * np.log(max(harm, 1)))
    return float(trust), (estimate + softmax(unseen[0], axis=1).mean(axis=0)) / 2


def _test_shares(
    scores: np.ndarray, labels: np.ndarray, variance: float, shares: np.ndarray
) -> tuple[float, np.ndarray]:
    """The log Bayes factor against `shares`, and the likely shares if they are wrong.

    `scores` are held-out rows' scores less the mean over all rows, which vary by `variance`.
    So the class means, weighted by the true shares, must sum to about zero.
    """
    c = len(shares)
    counts = np.bincount(labels, minlength=c)
    tested, counts = counts > 0, np.maximum(counts, 1)
    means = np.eye(c)[labels].T @ scores / counts[:, None]
    # A class with no held-out row is taken to stand out as far as the others do.
    typical = (np.eye(c) - shares) * (means.diagonal() / (1 - shares))[tested].mean()
    means[~tested] = typical[~tested]
    residuals = scores - means[labels]
    scatter, freedom = residuals.T @ residuals, len(labels) - tested.sum()
    # A few labels measure the noise badly: add six rows' worth of a sphere of half the variance.
    radius = (np.trace(scatter) / c + 6 * variance / 2) / (freedom + 6) + 1e-12
    noise = (scatter + (c + 6) * radius * np.eye(c)) / (freedom + c + 6)
    noise *= (shares**2 / counts).sum()
    surprise = -shares @ means
    evidence, estimates = [], []
    for departure in (0, *_DEPARTURES):
        coupling = departure / c * (np.diag(shares) - np.outer(shares, shares)) @ means
        covariance = noise + means.T @ coupling
        weighted = np.linalg.solve(covariance, surprise)
        evidence.append(-(surprise @ weighted + np.linalg.slogdet(covariance)[1]) / 2)
        estimates.append(shares + coupling @ weighted)
    estimate = np.maximum(softmax(evidence[1:]) @ estimates[1:], shares / 5)
    against = logsumexp(evidence[1:], b=1 / len(_DEPARTURES)) - evidence[0]
    return against, estimate / estimate.sum()
