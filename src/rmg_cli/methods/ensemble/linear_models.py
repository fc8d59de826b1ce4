"""AutoSSL's two linear models, ridge regression and a Gaussian mixture, on principal axes."""

from dataclasses import dataclass

import numpy as np
from sklearn.utils import gen_batches

from rmg_cli.kernels.backend import Array, Backend, Matrix
from rmg_cli.methods.ensemble.settings import Settings
from rmg_cli.methods.labels import UNLABELLED, one_hot


@dataclass(frozen=True)
class Linear:
    """A fitted model, on the host."""

    slopes: np.ndarray  # (d, c)
    offsets: np.ndarray  # (c,)
    depth: float  # how far below a row's best score the others may fall
    length_power: float  # rows are divided by this power of their length

    def scores(self, rows: Matrix, backend: Backend) -> Array:
        logits = _project(rows, self.slopes, self.length_power, backend) + backend.asarray(
            self.offsets
        )
        return _below_best(logits, self.depth, backend)


class Components:
    """Rows along uncorrelated axes. Each fit returns a model, and its scores for these rows."""

    def __init__(self, rows: Matrix, axes: Matrix, settings: Settings, backend: Backend) -> None:
        # Among many columns a row's length, such as a document's, seldom tells its class.
        d = rows.shape[1]
        self.settings, self.length_power = settings, d / (d + settings.many_columns)
        Z = _project(rows, axes, self.length_power, backend)
        mean = Z.mean(axis=0)
        Z -= mean
        variances, rotation = np.linalg.eigh(backend.to_host(Z.T @ Z).astype(np.float64) / len(Z))
        self.Z = Z @ backend.asarray(rotation, np.float32)
        self.squares, self.variances = self.Z**2, np.maximum(variances, 0)
        self.axes, self.rotation, self.mean = axes, rotation, backend.to_host(mean) @ rotation

    def ridge(self, labels: np.ndarray, backend: Backend) -> tuple[Linear, Array]:
        """Ridge regression on the labelled rows."""
        xp, known = backend.xp, np.flatnonzero(labels != UNLABELLED)
        Y = backend.asarray(one_hot(labels[known], labels.max() + 1))
        Z = self.Z[backend.asarray(known)].astype(np.float64)
        mean = Z.mean(axis=0)
        Z -= mean
        ridge = self.settings.linear_ridge * xp.eye(Z.shape[1])
        slopes = xp.linalg.solve(Z.T @ Z + ridge, Z.T @ Y)
        offsets = Y.mean(axis=0) - mean @ slopes
        model = self._on_columns(backend.to_host(slopes), backend.to_host(offsets), np.inf)
        scores = self.Z @ slopes.astype(np.float32)
        scores += offsets.astype(np.float32)
        return model, scores

    def mixture(
        self, labels: np.ndarray, start: np.ndarray, n_steps: int, backend: Backend
    ) -> tuple[Linear, Array]:
        """A Gaussian for each class, with one covariance, by EM from the probabilities `start`.

        The classes keep the sizes that they start with. A row's scores leave out its own effect
        on the class means; otherwise, in many dimensions, every row just confirms its start.
        `start` may be overwritten.
        """
        xp, Z, c = backend.xp, self.Z, start.shape[1]
        known = np.flatnonzero(labels != UNLABELLED)
        known, given = backend.asarray(known), backend.asarray(labels[known])
        P, logits = backend.asarray(start, np.float32), xp.empty(start.shape, np.float32)
        P[known], P[known, given] = 0, 1
        wanted = P.sum(axis=0)
        bias, blocks = xp.log(wanted), [*gen_batches(len(Z), 1 + backend.block_entries // c)]
        for _ in range(n_steps):
            sizes = P.sum(axis=0)
            means = backend.to_host(P.T @ Z / sizes[:, None]).astype(np.float64)
            diagonal, low = self._precision(means, backend.to_host(sizes))
            slopes = diagonal[:, None] * means.T + low @ (low.T @ means.T)
            offsets = -(means * slopes.T).sum(axis=1) / 2

            both, intercepts, precisions = (
                backend.asarray(each, np.float32)
                for each in (np.c_[slopes, low], offsets, diagonal)
            )
            for rows in blocks:  # P becomes each row's odds.
                products = Z[rows] @ both
                own = products[:, :c] + intercepts
                lengths = self.squares[rows] @ precisions + (products[:, c:] ** 2).sum(axis=1)
                stretch = (sizes / xp.maximum(sizes - P[rows], 0.5)) ** 2 - 1
                own -= stretch * xp.maximum(lengths[:, None] / 2 - own, 0)
                logits[rows], P[rows] = own, xp.exp(_below_best(own + bias, 30, backend))

            factors = xp.ones_like(bias)
            for _ in range(10):
                factors = wanted / ((1 / (P @ factors)) @ P)
            bias += xp.log(factors)
            totals = P @ factors
            P *= factors
            P /= totals[:, None]
            P[known], P[known, given] = 0, 1
        depth = self.settings.max_log_odds
        for rows in blocks:
            logits[rows] = _below_best(logits[rows] + bias, depth, backend)
        return self._on_columns(slopes, offsets + backend.to_host(bias), depth), logits

    def _precision(self, means: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inverse of the shrunken covariance within classes, as diag(first) + second secondᵀ.

        That covariance is the diagonal total less a part of rank c, so by Woodbury's identity
        only a c × c matrix is inverted.
        """
        (n, p), total = self.Z.shape, self.variances.sum()
        between = means * np.sqrt(sizes / n)[:, None]
        within = max(total - (between**2).sum(), 1e-3 * total)
        diagonal = 1 / (self.variances + (self.settings.shrinkage + p / n) * within / p + 1e-12)
        values, vectors = np.linalg.eigh(np.eye(len(means)) - (between * diagonal) @ between.T)
        return diagonal, (between * diagonal).T @ vectors / np.sqrt(np.maximum(values, 1e-9))

    def _on_columns(self, slopes: np.ndarray, offsets: np.ndarray, depth: float) -> Linear:
        on_columns = self.axes @ (self.rotation @ slopes).astype(np.float32)
        offsets = (offsets - self.mean @ slopes).astype(np.float32)
        return Linear(on_columns, offsets, depth, self.length_power)


def _project(rows: Matrix, matrix: Matrix, length_power: float, backend: Backend) -> Array:
    lengths = backend.asarray((rows * rows).sum(axis=1)) ** 0.5
    return backend.product(rows, matrix) / ((lengths + 1e-3) ** length_power)[:, None]


def _below_best(logits: Array, depth: float, backend: Backend) -> Array:
    return backend.xp.maximum(logits - logits.max(axis=1, keepdims=True), -depth)
