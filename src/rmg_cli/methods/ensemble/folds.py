"""Cross-validation inside a fit, on a sample of the rows that does not grow with n."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from sklearn.utils import gen_batches

from rmg_cli.methods.ensemble.settings import Settings
from rmg_cli.methods.labels import UNLABELLED

_LARGE = 2**23  # scores of one fold
_POOL = 2**21  # scores of unlabelled rows are enough to measure their mean and variance


@dataclass(frozen=True)
class Folds:
    """Fold 0 sees every label. Each fold of a model gives scores (sampled rows, c)."""

    rows: np.ndarray  # the sample, in random order
    labels: np.ndarray  # its labels
    hidden_in: np.ndarray  # the fold that hides each label, or 0 if none does
    is_rough: bool  # whether the fit is large and only estimates the accuracy, and so may hurry

    @classmethod
    def draw(
        cls,
        labels: np.ndarray,
        settings: Settings,
        rng: np.random.Generator,
        fold_of: np.ndarray | None = None,
    ) -> Self:
        """`fold_of` is an outer validation's fold for each row, or -1, to be used here too.

        The rows whose labels that validation has hidden are all in the sample.
        """
        n = len(labels)
        outer = np.zeros(n, int) if fold_of is None else fold_of + 1
        is_tested = (labels == UNLABELLED) & (outer > 0)
        most_rows = settings.max_fold_scores // (labels.max() + 1)  # of all the folds together
        rows = _sample(labels, is_tested, settings, most_rows // 2, rng)
        labels = labels[rows]
        n_labels, enough = int((labels != UNLABELLED).sum()), settings.enough_held_out
        if fold_of is None:  # Dealt out class by class, so that every fold keeps every class.
            fold = np.argsort(np.argsort(labels, kind="stable")) % settings.n_folds + 1
        elif is_tested.any():
            fold, enough = (
                _nearest_first(outer, outer[is_tested][0])[rows],
                settings.enough_when_nested,
            )
            if n > settings.max_rows:  # A large graph is slow, however few the labels.
                enough = min(enough, n_labels // 2)
        else:
            fold = outer[rows]

        # A class's only labels are never hidden.
        width = fold.max() + 1
        n_folds = np.bincount(np.unique((labels + 1) * width + fold) // width)  # of each class
        fold[(labels == UNLABELLED) | (n_folds[labels + 1] == 1)] = 0
        numbers = np.unique(np.r_[0, fold], return_inverse=True)[1][1:]
        needed = np.ceil(numbers.max() * enough / n_labels)
        numbers[numbers > max(min(needed, most_rows // len(rows) - 1), 1)] = 0
        return cls(rows, labels, numbers, is_rough=bool(is_tested.any()) and n_labels > enough)

    def __len__(self) -> int:
        return self.hidden_in.max() + 1

    @cached_property
    def held_out(self) -> np.ndarray:
        return np.flatnonzero(self.hidden_in)

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.labels[self.labels != UNLABELLED])

    @property
    def class_prior(self) -> np.ndarray:
        return self.counts / self.counts.sum()

    @property
    def is_quota(self) -> bool:
        """Whether most classes have the same number of labels, as if that number was asked for."""
        return bool((self.counts == self.counts.max()).mean() > 0.5)

    def hidden(self, fold: int) -> np.ndarray:
        return np.flatnonzero((self.hidden_in == fold) & (fold > 0))

    def seen(self, fold: int) -> np.ndarray:
        """The sample's labels as a fold sees them."""
        labels = self.labels.copy()
        labels[self.hidden(fold)] = UNLABELLED
        return labels

    def without_hidden(self, labels: np.ndarray, fold: int) -> np.ndarray:
        """The `labels` of all rows as a fold sees them."""
        labels = labels.copy()
        labels[self.rows[self.hidden(fold)]] = UNLABELLED
        return labels

    def out_of_fold(self, by_fold: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """Each held-out row's scores from the fold that hid its label."""
        scores = np.empty((len(self.held_out), by_fold[0].shape[1]), np.float32)
        for fold in range(1, len(self)):
            scores[self.hidden_in[self.held_out] == fold] = by_fold[fold][self.hidden(fold)]
        return scores

    def unseen(self, by_fold: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """For each fold, scores of rows that were not fitted to their own label."""
        held_out = self.out_of_fold(by_fold)
        free = np.flatnonzero(self.labels == UNLABELLED)[: _POOL // held_out.shape[1] + 2]
        if len(free) + len(held_out) < 2:
            return np.array(by_fold, np.float32)
        pool = np.empty((len(self), len(free) + len(held_out), held_out.shape[1]), np.float32)
        for own, scores in zip(pool, by_fold, strict=True):
            own[: len(free)], own[len(free) :] = scores.take(free, axis=0), held_out
        return pool


class FoldScores(NamedTuple):
    """One model's scores for the sample, from each fold."""

    by_fold: Sequence[np.ndarray]  # as `centred` gives them
    deviations: np.ndarray  # of each fold's scores, over the unseen rows

    @classmethod
    def measure(cls, by_fold: Sequence[np.ndarray], folds: Folds) -> Self:
        variances = np.array([own.var(axis=0).mean() for own in folds.unseen(by_fold)])
        return cls(by_fold, np.sqrt(variances + 1e-12))

    def held_out(self, folds: Folds) -> np.ndarray:
        """Each held-out row's standardised scores."""
        deviations = self.deviations[folds.hidden_in[folds.held_out], None]
        return folds.out_of_fold(self.by_fold) / deviations


def centred(scores: np.ndarray) -> np.ndarray:
    """A fold's scores less each row's mean. Very many are kept in half precision."""
    kept = np.empty(scores.shape, np.float16 if scores.size > _LARGE else np.float32)
    return np.subtract(scores, scores.mean(axis=1, keepdims=True), out=kept)


def row_blocks(scores: np.ndarray) -> Iterator[slice]:
    """Slices of the rows, so that work on the scores makes no large temporary array."""
    return gen_batches(len(scores), 1 + 2**18 // scores.shape[1])


def _sample(
    labels: np.ndarray,
    is_tested: np.ndarray,
    settings: Settings,
    room: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """The tested rows, and up to the set numbers of labelled and unlabelled ones, shuffled.

    No class is lost. There are fewer unlabelled rows if the whole would exceed `room`.
    """
    rows = rng.permutation(len(labels))
    groups, is_tested = labels[rows] + 1, is_tested[rows]
    sizes, ranks = np.bincount(groups), np.zeros_like(rows)
    ranks[~is_tested] = _ranks(groups[~is_tested])
    kept = np.ceil(sizes * min(1, settings.max_rows / sizes[1:].sum())).astype(int)
    most = settings.max_unlabelled
    kept[0] = np.clip(room - kept[1:].sum() - is_tested.sum(), most // 6, most)
    return rows[ranks < kept[groups]]


def _nearest_first(folds: np.ndarray, tested: int) -> np.ndarray:
    """Renumber folds from 1 up by their distance around a ring, so that fits choose each other."""
    steps = (np.arange(folds.max()) + 1 - tested) % folds.max()
    order = np.argsort(np.minimum(steps, folds.max() - steps), kind="stable")
    return np.r_[0, 1 + np.argsort(order)][folds]


def _ranks(groups: np.ndarray) -> np.ndarray:
    """For each row, how many of its group come before it."""
    sizes, ranks = np.bincount(groups), np.empty_like(groups)
    starts = np.repeat(np.cumsum(sizes) - sizes, sizes)
    ranks[np.argsort(groups, kind="stable")] = np.arange(len(groups)) - starts
    return ranks
