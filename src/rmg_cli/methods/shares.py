"""Class balancing, and the test of whether the labelled rows' class shares hold for the rest."""

import numpy as np
from scipy.special import logsumexp, softmax

_SAMPLE = 4000
# Before the evidence. Equal counts suggest a quota for each class, which says nothing of shares.
ODDS = [1.0, -2.5]
NU, S0 = 4, 0.3


def balancing_bias(logits: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """What to add to `logits` (n, c) so that their probabilities average to `shares`."""
    centre = logits.mean(axis=0)
    odds = softmax(logits[:_SAMPLE] - centre, axis=1) + 1e-12
    factors = np.ones(len(shares))
    for _ in range(20):  # Sinkhorn's iteration
        factors = shares / ((1 / (odds @ factors)) @ odds)
    return np.log(factors / factors.max()) - centre


def prior_doubt(counts: np.ndarray) -> float:
    """The log odds, from the labels' counts alone, that their shares are not everyone's."""
    return ODDS[0] if counts.min() == counts.max() else ODDS[1]


def weigh_shares(
    scores: np.ndarray, labels: np.ndarray, spread: float, shares: np.ndarray
) -> tuple[float, np.ndarray]:
    """The log Bayes factor against `shares`, and the likely shares if they are wrong.

    `scores` are held-out rows' scores less the mean over all rows, whose variance is `spread`.
    So the class means, weighted by the true shares, must sum to about zero.
    """
    c, counts = len(shares), np.bincount(labels)
    means = np.eye(c)[labels].T @ scores / counts[:, None]
    residuals = scores - means[labels]
    scatter, freedom = residuals.T @ residuals, len(labels) - c
    # A few labels measure the noise badly: shrink it to a sphere, and that to a share of `spread`.
    variance = (np.trace(scatter) / c + NU * S0 * spread) / (freedom + NU) + 1e-12
    noise = (scatter + (c + NU) * variance * np.eye(c)) / (freedom + c + NU)
    noise *= (shares**2 / counts).sum()
    surprise = -shares @ means
    evidence, estimates = [], []
    for width in (0, 0.1, 0.3, 1, 2):
        coupling = width / c * (np.diag(shares) - np.outer(shares, shares)) @ means
        covariance = noise + means.T @ coupling
        weighted = np.linalg.solve(covariance, surprise)
        evidence.append(-(surprise @ weighted + np.linalg.slogdet(covariance)[1]) / 2)
        estimates.append(shares + coupling @ weighted)
    estimate = np.maximum(softmax(evidence[1:]) @ estimates[1:], shares / 5)
    return logsumexp(evidence[1:], b=1 / 4) - evidence[0], estimate / estimate.sum()
