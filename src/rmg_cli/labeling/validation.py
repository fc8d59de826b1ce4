"""Cross-validation: each labelled row is predicted while its own label is hidden."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.stats import binomtest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from rmg_cli.arrays.blocks import BlockWeights
from rmg_cli.kernels import get_backend, thread_count
from rmg_cli.kernels.backend import Backend
from rmg_cli.kernels.serial_blas import serial_blas

FOLDS = 5
LEAST_TESTED = 10  # labels; fewer give an interval too wide to mean anything
_SCORES_AT_ONCE = 2**24


@dataclass(frozen=True)
class Partition:
    """The labelled rows dealt into folds, each of which leaves every class a label."""

    fold_of: np.ndarray  # the fold that hides each row, or -1
    is_copy: np.ndarray  # of another labelled row, with which it is hidden; it is not counted

    @classmethod
    def deal(cls, hashes: np.ndarray, y: np.ndarray) -> Self:
        first = _first_copies(hashes, y)
        is_copy = first != np.arange(len(y))
        y, fold_of = np.where(is_copy, -1, y), np.full(len(y), -1)
        sizes = np.bincount(y[y >= 0])
        rows = np.flatnonzero((y >= 0) & (sizes[y] >= 2))
        if len(rows) >= max(LEAST_TESTED, sizes.sum() / 2) and (sizes >= 2).sum() >= 2:
            fold_of[rows[np.argsort(y[rows], kind="stable")]] = np.arange(len(rows)) % FOLDS
        return cls(fold_of[first], is_copy)

    @property
    def folds(self) -> list[np.ndarray]:
        """A mask of the hidden rows for each fold; none if there are too few labels."""
        return [self.fold_of == fold for fold in range(self.fold_of.max() + 1)]

    @property
    def tested(self) -> np.ndarray:
        return np.flatnonzero((self.fold_of >= 0) & ~self.is_copy)


class Task(NamedTuple):
    """Labels to learn from, the rows to answer, and the columns' weights from those labels."""

    y: np.ndarray
    rows: np.ndarray
    weights: BlockWeights


def baseline(
    X: np.ndarray, tasks: Sequence[Task], n_jobs: int | None
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Logistic regression's classes in each task, and its confidence in them."""

    def answer(task: Task, _: Backend) -> tuple[np.ndarray, np.ndarray]:
        y, rows, weights = task
        model = LogisticRegression(max_iter=300).fit(weights.apply(X[y >= 0]), y[y >= 0])
        probabilities = model.predict_proba(weights.apply(X[rows]))
        return probabilities.argmax(axis=1), probabilities.max(axis=1)

    # Each fit holds several arrays of labels × classes.
    y = tasks[0].y
    affordable = max(_SCORES_AT_ONCE // int((y >= 0).sum() * (y.max() + 1)), 1)
    backend = get_backend("cpu", min(thread_count(n_jobs), affordable))
    with serial_blas(), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return list(backend.map(answer, tasks))


def is_clearly_better(right: np.ndarray, rival_right: np.ndarray) -> bool:
    """McNemar's exact test at 5%: only the rows that one gets right and the other wrong count."""
    wins, losses = int((right & ~rival_right).sum()), int((rival_right & ~right).sum())
    return wins > losses and binomtest(wins, wins + losses).pvalue < 0.05


def _first_copies(hashes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each row, the first labelled row of which it is a copy; otherwise its own position.

    A hidden row would be answered by its copy, a help that the rows to fill in do not have. Where
    an unlabelled row is the same too, as is usual with few and coarse columns, the help is real.
    """
    keys = hashes.view(np.int64)
    rows = np.flatnonzero(~np.isin(keys, keys[y < 0]))
    pairs = np.c_[keys[rows], y[rows]]
    _, firsts, group = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
    first = np.arange(len(y))
    first[rows] = rows[firsts[group.ravel()]]
    return first
