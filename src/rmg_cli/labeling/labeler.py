"""From features and a few labels to an answer for every row, and an account of their quality."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rmg_cli.kernels import get_backend
from rmg_cli.kernels.row_hashes import row_hashes
from rmg_cli.labeling.answers import Answers
from rmg_cli.labeling.class_options import class_parameters
from rmg_cli.labeling.estimate import Accuracy, Reliability, expected_confusion
from rmg_cli.labeling.fitting import Fits, Fitted
from rmg_cli.labeling.novelty import Novelty
from rmg_cli.labeling.options import LabelOptions
from rmg_cli.labeling.predictor import Predictor
from rmg_cli.labeling.ranking import margins
from rmg_cli.labeling.suspects import are_suspect, find_typos, label_doubt
from rmg_cli.labeling.validation import Partition, Task, baseline, is_clearly_better
from rmg_cli.methods.labels import one_hot
from rmg_cli.tables.labels import Labels

_BASELINE_ROWS = 5000  # a sample this large shows how confident the baseline is


@dataclass(frozen=True)
class Quality:
    """What cross-validation says of the filled-in rows or, if there are none, of the others."""

    accuracy: Accuracy
    baseline: Accuracy  # logistic regression's
    baseline_is_better: bool  # on a paired test
    # Expected counts: true classes down, then any that have no label; predicted classes across.
    confusion: np.ndarray
    tested: int
    untested: int  # rows that are their class's only label, and so cannot be hidden
    copies: int  # rows that repeat another, and are hidden with it but not counted


@dataclass(frozen=True)
class Labeler:
    """A fitted method, with its answers for the rows that it was fitted on."""

    predictor: Predictor
    learnt: np.ndarray  # the classes that the method knows; a typo is none of them
    answers: Answers
    hashes: np.ndarray  # of the rows
    quality: Quality | None  # None with too few labels
    typos: dict[int, int]
    warnings: list[str]

    @property
    def fitted(self) -> Fitted:
        return self.predictor.fitted

    @cached_property
    def _filled(self) -> pd.Series:
        """The position of each row that was filled in, under its hash."""
        rows = np.flatnonzero(self.answers.given < 0)
        filled = pd.Series(rows, self.hashes[rows])
        return filled[~filled.index.duplicated(keep="last")]

    def answer(self, X: np.ndarray) -> Answers:
        """Answers for new rows, each on its own. A row that was filled in keeps its answer."""
        probabilities = np.zeros((len(X), self.answers.probabilities.shape[1]))
        probabilities[:, self.learnt] = self.fitted.probabilities(X)
        new = Answers.predicted(probabilities, self.predictor.novelty(X))
        found = self._filled.index.get_indexer(row_hashes(X, np.arange(len(X))))
        same = self._filled.to_numpy()[found[found >= 0]]
        new.probabilities[found >= 0] = self.answers.probabilities[same]
        new.is_unfamiliar[found >= 0] = self.answers.is_unfamiliar[same]
        return new


def fit_labeler(
    estimator: Any,
    X: np.ndarray,
    labels: Labels,
    options: LabelOptions,
    on_step: Callable[[str], None],
    blocks: np.ndarray | None = None,
) -> Labeler:
    """Fit once for each fold, with that fold's labels hidden throughout, and then on all labels."""
    given, n_classes = labels.codes, len(labels.classes)
    typos = find_typos(labels.classes, np.bincount(given[given >= 0]))
    typos = typos if n_classes - len(typos) >= 2 else {}
    learnt = np.setdiff1d(np.arange(n_classes), [*typos])
    for name, value in class_parameters(estimator, labels.classes[learnt], options).items():
        setattr(estimator, name, value)
    backend, hashes = get_backend(options.device, options.jobs), row_hashes(X, np.arange(len(X)))
    # The file's order must break no ties.
    order = np.random.default_rng(options.seed).permutation(len(X))
    X, y = X[order], np.where(np.isin(given, learnt), np.searchsorted(learnt, given), -1)[order]
    partition = Partition.deal(hashes[order], y)
    fits = Fits(estimator, X, blocks, partition.fold_of if partition.folds else None)

    # The folds come first, so that the model that is kept is never in memory beside theirs.
    known = np.flatnonzero(y >= 0)
    held_out, tasks = one_hot(y[known], len(learnt)), []
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # said once is enough
        for number, fold in enumerate(partition.folds, 1):
            on_step(f"Cross-validating, fold {number} of {len(partition.folds)}")
            seen, hidden = np.where(fold, -1, y), np.flatnonzero(fold)
            held_out[fold[known]], weights = fits.held_out(seen, hidden)
            tasks.append(Task(seen, hidden, weights))

    on_step(f"Fitting {type(estimator).__name__}")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        fitted = fits.fit(y)
        found = fitted.training_probabilities(X)
    del fits
    predictor = Predictor.of(fitted, X, y, backend)
    novelty = predictor.novelty(X)

    quality = None
    if tasks:
        if len(known) < len(y):
            tasks.append(Task(y, np.flatnonzero(y < 0)[:_BASELINE_ROWS], fitted.weights))
        rivals = baseline(X, tasks, options.jobs)
        calibrated = getattr(estimator, "is_calibrated", False)
        quality = _quality(y, partition, held_out, found, novelty.new_class, calibrated, rivals)

    probabilities, back = np.zeros((len(X), n_classes)), np.argsort(order)
    probabilities[np.ix_(order, learnt)] = found
    probabilities[np.ix_(order[known], learnt)] = held_out
    answers = Answers.predicted(probabilities, Novelty(*(part[back] for part in novelty)), given)
    answers.label_doubt[order[known]] = label_doubt(held_out, y[known])
    answers.is_suspect[order[known]] = are_suspect(held_out, y[known], margins(found)[y < 0])
    is_typo = np.isin(given, [*typos])
    answers.label_doubt[is_typo], answers.is_suspect[is_typo] = 1, True
    return Labeler(
        predictor=predictor,
        learnt=learnt,
        answers=answers,
        hashes=hashes,
        quality=quality,
        typos=typos,
        warnings=[*dict.fromkeys(str(warning.message) for warning in caught)],
    )


def _quality(
    y: np.ndarray,
    partition: Partition,
    held_out: np.ndarray,  # of the labelled rows
    found: np.ndarray,
    new_class: np.ndarray,
    calibrated: bool,
    rivals: list[tuple[np.ndarray, np.ndarray]],  # for each fold, and then for unlabelled rows
) -> Quality:
    tested, rest = partition.tested, np.flatnonzero(y < 0)
    held_out = held_out[np.isin(np.flatnonzero(y >= 0), tested)]
    rival_right, rival = np.zeros(len(y), bool), np.zeros(len(y))
    for fold, (classes, confidence) in zip(partition.folds, rivals, strict=False):
        rival_right[fold], rival[fold] = classes == y[fold], confidence
    right, rival_right = held_out.argmax(axis=1) == y[tested], rival_right[tested]
    curve = Reliability.fit(held_out.max(axis=1), right, calibrated)
    rival_curve = Reliability.fit(rival[tested], rival_right, calibrated=False)
    if len(rest):
        found, new_class, rival = found[rest], new_class[rest], rivals[-1][1]
    else:
        found, new_class, rival = held_out, np.zeros(len(tested)), rival[tested]
    known = expected_confusion(curve, found, held_out, y[tested])
    unknown = np.bincount(found.argmax(axis=1), new_class, len(known))
    return Quality(
        accuracy=curve.accuracy(found.max(axis=1), new_class),
        baseline=rival_curve.accuracy(rival, new_class[: len(rival)]),
        baseline_is_better=is_clearly_better(rival_right, right),
        confusion=np.vstack([known * (1 - unknown / known.sum(axis=0).clip(1)), unknown]),
        tested=len(tested),
        untested=int((y >= 0).sum() - partition.is_copy.sum() - len(tested)),
        copies=int(partition.is_copy.sum()),
    )
