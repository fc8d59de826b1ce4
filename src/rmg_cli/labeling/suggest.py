"""Which rows to label next: those whose labels would tell the most about the doubtful rows.

The class is modelled as a Gaussian process over the rows, with covariance C given the labels so
far. Labelling row i lowers row j's variance by C_ij² / (C_ii + noise), whatever the label is. Each
pick most lowers the sum of the variances, weighted by each row's doubt. This is transductive
experimental design (Yu, Bi and Tresp 2006). Unlike covering the rows with the nearest labels, it
does not keep to the middle of data that have no clusters.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import solve
from scipy.linalg.blas import sger
from sklearn.metrics.pairwise import euclidean_distances

from rmg_cli.kernels.backend import Matrix
from rmg_cli.kernels.serial_blas import serial_blas
from rmg_cli.labeling.ranking import margins

_SAMPLE = 2000  # unlabelled rows, and as many labelled ones
_CANDIDATES = 0.4  # a random share of the sample, so that no table always gets one unlucky choice
_DECAY = 0.7  # the covariance of two rows at the median distance is exp(−0.7)
_NOISE = 0.1


@serial_blas()
def choose_rows(
    X: Matrix,
    y: np.ndarray,
    probabilities_of: Callable[[np.ndarray], np.ndarray] | None,
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Positions of up to `count` unlabelled rows, best first. Without a model, all are in doubt."""
    pool = rng.permutation(np.flatnonzero(y < 0))[:_SAMPLE]
    known = rng.permutation(np.flatnonzero(y >= 0))[:_SAMPLE]
    if len(pool) < 2 or not count:
        return pool[:count]
    doubt = np.ones(len(pool))
    if probabilities_of is not None:
        doubt = 1 - margins(probabilities_of(pool))
        doubt = doubt / max(doubt.max(), 1e-9) + 0.01
    n_candidates = max(int(_CANDIDATES * len(pool)), 2 * count, 50)
    covariance = _covariance(X[np.r_[pool, known]], len(pool))[:n_candidates]
    return pool[_greedy_design(covariance, doubt, min(count, len(pool)))]


def _covariance(X: Matrix, n: int) -> np.ndarray:
    """Among the first n rows, given the labels of the others."""
    kernel = euclidean_distances(X.astype(np.float64))
    kernel *= -_DECAY / (np.median(kernel[:200]) or kernel.mean() or 1)
    np.exp(kernel, out=kernel)
    if X.shape[0] == n:
        return kernel
    across, labelled = kernel[:n, n:], kernel[n:, n:] + _NOISE * np.eye(X.shape[0] - n)
    return kernel[:n, :n] - across @ solve(labelled, across.T, assume_a="pos")


def _greedy_design(covariance: np.ndarray, doubt: np.ndarray, count: int) -> list[int]:
    """`covariance` has a row for each candidate; these are the first of its columns."""
    own = np.arange(len(covariance))
    C, doubt = covariance.astype(np.float32, order="F"), doubt.astype(np.float32)
    picks: list[int] = []
    for _ in range(count):
        gains = doubt[own] * (np.square(C) @ doubt) / (C[own, own] + _NOISE)
        gains[picks] = -1
        picks.append(pick := int(gains.argmax()))
        C = sger(-1 / (C[pick, pick] + _NOISE), C[:, pick].copy(), C[pick], a=C, overwrite_a=True)
    return picks
