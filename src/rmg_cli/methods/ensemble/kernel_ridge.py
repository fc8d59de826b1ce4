"""AutoSSL's kernel model, which learns which columns matter. A fitted one is on the host."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from rmg_cli.kernels.backend import Array, Backend, Matrix
from rmg_cli.methods.ensemble.settings import Settings
from rmg_cli.methods.labels import UNLABELLED, one_hot


@dataclass(frozen=True)
class KernelRidge:
    """Ridge regression with the kernel exp(−distance), on columns weighted by their relevance."""

    relevance: np.ndarray | None  # (d,), or None for equal weights
    centres: Matrix  # (m, d), weighted
    coefficients: np.ndarray  # (m, c)
    offsets: np.ndarray  # (c,)

    @classmethod
    def fit(
        cls, rows: Matrix, labels: np.ndarray, settings: Settings, backend: Backend
    ) -> tuple[Self, Array]:
        """The model, and its scores for `rows`, which are in random order.

        Each round weights the columns by the last fit's slopes along them, as in a recursive
        feature machine (Radhakrishnan et al. 2024). Sparse rows keep equal weights.
        """
        known, dense = np.flatnonzero(labels != UNLABELLED), not sparse.issparse(rows)
        given = rows[backend.asarray(known) if dense else known]
        Y = one_hot(labels[known], labels.max() + 1)
        offsets = Y.mean(axis=0)
        Y -= offsets
        model = cls._solve(given, Y, offsets, None, settings, backend)
        for _ in range(settings.relevance_rounds * dense):
            relevance = model._slopes(settings, backend) + 1e-20
            variances = backend.to_host(rows[: settings.max_centres].var(axis=0)) + 1e-12
            relevance *= np.sqrt(variances.sum() / (variances @ relevance**2))
            model = cls._solve(given, Y, offsets, relevance.astype(np.float32), settings, backend)
        return model, model.scores(rows, backend)

    @classmethod
    def _solve(
        cls,
        rows: Matrix,
        Y: np.ndarray,
        offsets: np.ndarray,
        relevance: np.ndarray | None,
        settings: Settings,
        backend: Backend,
    ) -> Self:
        xp = backend.xp
        rows = _weighted(rows, relevance, backend)
        centres, rhs = rows[: settings.max_centres], backend.asarray(Y)
        K, m = xp.exp(-_distances(rows, centres, backend)).astype(np.float64), centres.shape[0]
        system = K[:m] + settings.kernel_ridge * xp.eye(m)
        if m < len(Y):  # Nyström's approximation, which is linear in the number of labels
            system, rhs = K.T @ K + settings.kernel_ridge * system, K.T @ rhs
        coefficients = backend.to_host(xp.linalg.solve(system, rhs))
        centres = backend.to_host(centres).copy()
        return cls(relevance, centres, coefficients.astype(np.float32), offsets.astype(np.float32))

    def _slopes(self, settings: Settings, backend: Backend) -> np.ndarray:
        """The root sum of squares of the fitted function's slope along each unweighted column."""
        xp, centres = backend.xp, backend.asarray(self.centres)
        probes = centres[: settings.relevance_probes]
        distances = _distances(probes, centres, backend)
        gradients = xp.exp(-distances) / (distances + 0.02)
        xp.fill_diagonal(gradients, 0)  # a kernel has no slope at its centre
        outputs, most = self.coefficients.T, settings.relevance_outputs
        if len(outputs) > most:  # Random signs keep a sum of squares, up to a factor.
            signs = np.random.default_rng(0).choice([-1, 1], (most, len(outputs)))
            outputs = signs.astype(np.float32) @ outputs
        squares = xp.zeros(centres.shape[1])
        for column in backend.asarray(outputs):
            weighted = gradients * column
            squares += (
                (weighted.sum(axis=1, keepdims=True) * probes - weighted @ centres) ** 2
            ).sum(axis=0)
        return np.sqrt(backend.to_host(squares)) * (1 if self.relevance is None else self.relevance)

    def scores(self, rows: Matrix, backend: Backend) -> Array:
        xp, centres, n = backend.xp, backend.to_device(self.centres), rows.shape[0]
        coefficients, offsets = backend.asarray(self.coefficients), backend.asarray(self.offsets)
        scores = xp.empty((n, len(offsets)), rows.dtype)
        # Small blocks stay in the cache, but sparse centres are laid out again for each.
        step = n if sparse.issparse(rows) else 2 * backend.block_entries // len(coefficients)
        for block in gen_batches(n, step):
            K = _distances(_weighted(rows[block], self.relevance, backend), centres, backend)
            scores[block] = xp.exp(xp.negative(K, out=K), out=K) @ coefficients + offsets
        return scores


def _weighted(rows: Matrix, relevance: np.ndarray | None, backend: Backend) -> Matrix:
    return rows if relevance is None else rows * backend.asarray(relevance)


def _distances(rows: Matrix, centres: Matrix, backend: Backend) -> Array:
    """Distances between rows, scaled so that two typical ones are 1 apart."""
    squares = backend.product(rows, -centres.T)
    squares += backend.asarray((rows * rows).sum(axis=1) / 2)[:, None]
    squares += backend.asarray((centres * centres).sum(axis=1) / 2)
    return backend.xp.sqrt(backend.xp.maximum(squares, 0, out=squares), out=squares)
