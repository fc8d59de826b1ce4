"""The two models that AutoSSL sets beside the fused graph. Fitted ones are on the host."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from rmg_cli.graphs.features import times
from rmg_cli.graphs.points import Matrix
from rmg_cli.kernels.backend import Array, Backend
from rmg_cli.methods.base import one_hot

_MOST_CENTRES = 1024
_PROBES = 256  # the labelled rows at which the fitted function's slopes are measured
_RIDGE = 0.03
EM_STEPS = 6
FLOOR = 8.0  # the mixture's log odds against a class are believed up to this
SH0, SH1, KEEP, TEMP = 0.2, 1.0, 0.0, 1.0


@dataclass(frozen=True)
class KernelRidge:
    """Ridge regression with the kernel exp(−distance), on columns weighted by their relevance."""

    relevance: np.ndarray | None  # (d,), or None for equal weights
    centres: Matrix  # (m, d), weighted
    coefficients: np.ndarray  # (m, c)
    shares: np.ndarray  # (c,)

    @classmethod
    def fit(
        cls, rows: Matrix, labels: np.ndarray, backend: Backend, relevance: np.ndarray | None = None
    ) -> Self:
        """`rows` are placed, labelled and in random order; the first ones become the centres."""
        xp, Y = backend.xp, one_hot(labels, labels.max() + 1)
        targets = backend.asarray(Y - Y.mean(axis=0))
        rows = rows if relevance is None else rows * backend.asarray(relevance)
        centres = rows[:_MOST_CENTRES]
        K, m = xp.exp(-_distances(rows, centres, backend)).astype(np.float64), centres.shape[0]
        if m == len(labels):
            system = K + _RIDGE * xp.eye(m)
        else:  # Nyström's approximation, which is linear in the number of labels
            system, targets = K.T @ K + _RIDGE * (K[:m] + _RIDGE * xp.eye(m)), K.T @ targets
        coefficients = backend.to_host(xp.linalg.solve(system, targets)).astype(np.float32)
        centres = centres if sparse.issparse(centres) else backend.to_host(centres).copy()
        return cls(relevance, centres, coefficients, Y.mean(axis=0).astype(np.float32))

    def refocus(
        self, rows: Array, labels: np.ndarray, spreads: np.ndarray, backend: Backend
    ) -> Self:
        """Fit again with each column weighted by the root mean square of this fit's slope on it.

        This is the diagonal form of a recursive feature machine (Radhakrishnan et al. 2024).
        """
        xp, centres = backend.xp, backend.asarray(self.centres)
        probes = centres[:_PROBES]
        distances = _distances(probes, centres, backend)
        pull = xp.exp(-distances) / (distances + 0.02)
        xp.fill_diagonal(pull, 0)  # the kernel has no slope at its own centre
        squares = 0
        for column in backend.asarray(self.coefficients.T):
            own = pull * column
            squares += ((own.sum(axis=1, keepdims=True) * probes - own @ centres) ** 2).sum(axis=0)
        relevance = np.sqrt(backend.to_host(squares).astype(np.float64)) + 1e-20
        relevance *= 1 if self.relevance is None else self.relevance
        relevance *= np.sqrt((spreads.sum() + 1e-30) / (spreads @ relevance**2 + 1e-70))
        return self.fit(rows, labels, backend, np.minimum(relevance, 1e3).astype(np.float32))

    def scores(self, rows: Matrix, backend: Backend) -> Array:
        rows = rows if self.relevance is None else rows * backend.asarray(self.relevance)
        centres = self.centres if sparse.issparse(rows) else backend.asarray(self.centres)
        K = _distances(rows, centres, backend)
        K = backend.xp.exp(backend.xp.negative(K, out=K), out=K)
        return K @ backend.asarray(self.coefficients) + backend.asarray(self.shares)


def _distances(rows: Matrix, centres: Matrix, backend: Backend) -> Array:
    """Distances, scaled so that two typical rows are 1 apart."""
    xp = backend.xp
    squares = times(rows, -centres.T, backend) if sparse.issparse(rows) else rows @ -centres.T
    squares += backend.asarray((rows * rows).sum(axis=1) / 2)[:, None]
    squares += backend.asarray((centres * centres).sum(axis=1) / 2)
    return xp.sqrt(xp.maximum(squares, 0, out=squares), out=squares)


@dataclass(frozen=True)
class Mixture:
    """One Gaussian for each class, with a shared covariance, fitted to all rows by EM."""

    slopes: np.ndarray  # (d, c)
    offsets: np.ndarray  # (c,)

    def scores(self, rows: Matrix, backend: Backend) -> Array:
        return _tempered(
            times(rows, self.slopes, backend) + backend.asarray(self.offsets), backend.xp
        )


class Components:
    """Rows along uncorrelated axes, where each step of EM inverts only a c × c matrix."""

    def __init__(self, rows: Matrix, axes: np.ndarray, backend: Backend) -> None:
        Z = times(rows, axes, backend)
        mean = Z.mean(axis=0)
        Z -= mean
        variances, turn = np.linalg.eigh(backend.to_host(Z.T @ Z).astype(np.float64) / len(Z))
        self.Z = Z @ backend.asarray(turn, np.float32)
        self.squares = self.Z**2
        self.variances = np.maximum(variances, 0)
        self.axes, self.turn, self.mean = axes, turn, backend.to_host(mean) @ turn

    def fit_mixture(
        self, labels: np.ndarray, start: np.ndarray, backend: Backend
    ) -> tuple[Mixture, np.ndarray]:
        """Run EM from the probabilities `start`, keeping their class shares.

        Returns the model, and scores for these rows that each leave out the row's own pull on
        the class means. Without that, in many dimensions every row just confirms its start.
        """
        xp, Z, (n, p) = backend.xp, self.Z, self.Z.shape
        known = np.flatnonzero(labels >= 0)
        given = backend.asarray(one_hot(labels[known], start.shape[1]), np.float32)
        known, P = backend.asarray(known), backend.asarray(start, np.float32).copy()
        P[known] = given
        wanted = P.sum(axis=0)
        bias = xp.log(wanted)
        for _ in range(EM_STEPS):
            P[known] = given
            sizes = P.sum(axis=0)
            means = backend.to_host(P.T @ Z / sizes[:, None]).astype(np.float64)
            between = means * np.sqrt(backend.to_host(sizes) / n)[:, None]
            within = max(self.variances.sum() - (between**2).sum(), 1e-3 * self.variances.sum())
            diagonal = self.variances + (SH0 + SH1 * p / n) * within / p + 1e-12
            # By Woodbury's identity, (diagonal − betweenᵀ between)⁻¹ = 1 / diagonal + low lowᵀ.
            scaled = between / diagonal
            values, vectors = np.linalg.eigh(np.eye(len(means)) - scaled @ between.T)
            low = scaled.T @ vectors / np.sqrt(np.maximum(values, 1e-9))
            slopes = means.T / diagonal[:, None] + low @ (low.T @ means.T)
            offsets = -(means * slopes.T).sum(axis=1) / 2

            logits, lifted = xp.split(
                Z @ backend.asarray(np.c_[slopes, low], np.float32), 2, axis=1
            )
            logits = logits + backend.asarray(offsets, np.float32)
            lengths = self.squares @ backend.asarray(1 / diagonal, np.float32) + (lifted**2).sum(
                axis=1
            )
            stretch = (sizes / xp.maximum(sizes - P, 0.5)) ** 2 - 1
            logits -= stretch * xp.maximum(lengths[:, None] / 2 - logits, 0)
            odds = xp.exp(_tempered(TEMP * logits + bias, xp, 30))
            factors = xp.ones_like(bias)
            for _ in range(10):
                factors = wanted / ((1 / (odds @ factors)) @ odds)
            bias += xp.log(factors)
            P = odds * factors
            P /= P.sum(axis=1, keepdims=True)
        offsets += backend.to_host(bias) - self.mean @ slopes
        model = Mixture(
            self.axes @ (self.turn @ slopes).astype(np.float32), offsets.astype(np.float32)
        )
        return model, backend.to_host(_tempered(logits + bias, xp))


def _tempered(logits: Array, xp: Any, floor: float | None = None) -> Array:
    return xp.maximum(logits - logits.max(axis=1, keepdims=True), -(floor or FLOOR))
