"""AutoSSL's forests of extremely randomised trees. They run on the host, for either device."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rmg_cli.kernels.backend import Array, Backend
from rmg_cli.kernels.cpu.trees import count_votes, grow_trees

_SMOOTHING = 0.3  # of the votes, spread over the classes, so that no class has the score −inf


@dataclass(frozen=True)
class Forest:
    """Extra trees (Geurts, Ernst and Wehenkel 2006), grown until their leaves are pure."""

    trees: tuple[np.ndarray, np.ndarray, np.ndarray]  # columns, thresholds and children
    n_classes: int

    @classmethod
    def fit(
        cls,
        rows: np.ndarray,
        labels: np.ndarray,
        rng: np.random.Generator,
        *,
        n_trees: int,
        n_columns: int,
        n_cuts: int,
        max_rows: int,
    ) -> Self:
        """Each node takes the best of `n_cuts` random cuts in each of `n_columns` random columns.

        All `rows` have a label. A tree sees at most `max_rows` of them.
        """
        (n, d), m = rows.shape, min(len(rows), max_rows)
        by_class = np.argsort(labels, kind="stable").astype(np.uint32)
        drawn = np.tile(np.arange(n), (n_trees, 1))
        samples = by_class[np.sort(rng.permuted(drawn, axis=1)[:, :m]) if m < n else drawn]
        shape = (n_trees, 2 * m)
        trees = np.zeros(shape, np.uint32), np.zeros(shape, np.float32), np.zeros(shape, np.uint32)
        workspace = np.arange(d), *_row_workspace(2 * m, m), np.empty(m, np.float32)
        seed = rng.integers(2**31)
        grow_trees(_table(rows), labels, samples, n_columns, n_cuts, seed, trees, workspace)
        return cls(trees, labels.max() + 1)

    def votes(self, rows: np.ndarray) -> np.ndarray:
        """The fraction (n, c) of the trees that give each row each class."""
        (n_trees, n_nodes), n = self.trees[0].shape, len(rows)
        votes = np.zeros((self.n_classes, n), np.float32)
        workspace = np.arange(n, dtype=np.uint32), *_row_workspace(n_nodes, n)
        count_votes(_table(rows), self.trees, votes, workspace)
        votes /= n_trees
        return votes.T

    def log_votes(self, rows: np.ndarray) -> np.ndarray:
        votes = self.votes(rows)
        votes += _SMOOTHING / self.n_classes
        return np.log(votes, out=votes)

    def scores(self, rows: Array, backend: Backend) -> Array:
        return backend.asarray(self.log_votes(backend.to_host(rows)))


def _table(rows: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(rows.T, np.float32)


def _row_workspace(n_nodes: int, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    return np.empty((n_nodes, 2), np.int64), np.empty(n_rows, np.uint32)
