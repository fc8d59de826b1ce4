"""Memory with many classes, counted in arrays of rows × classes. The limits are scaled down."""

import tracemalloc

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from rmg_cli import AutoSSL
from rmg_cli.labeling.labeler import fit_labeler
from rmg_cli.labeling.options import LabelOptions
from rmg_cli.methods.ensemble.folds import Folds, centred
from rmg_cli.methods.ensemble.settings import Settings
from rmg_cli.tables.labels import Labels

ROWS, CLASSES = 8000, 150


class Small(AutoSSL):
    settings = Settings(
        max_fold_scores=2000 * CLASSES, max_rows=1000, max_unlabelled=1000, max_centres=200,
        n_graphs=4, max_anchors=100,
        n_trees=8, n_fold_trees=4, relevance_outputs=8, relevance_probes=32,
        max_cut_scores=1000 * CLASSES,
    )  # fmt: skip


def fit(X, y):
    return Small(class_prior="uniform", random_state=0, n_jobs=1).fit(X, y).transduction_


def label(X, y):
    labels, options = Labels(y, np.unique(y[y >= 0]).astype(str), []), LabelOptions(jobs=1)
    return fit_labeler(Small(random_state=0, n_jobs=1), X, labels, options, print).answers.classes


@pytest.mark.parametrize(("work", "most_arrays"), [(fit, 5), (label, 8)])
def test_the_peak_is_a_few_times_the_result(work, most_arrays):
    X, truth = make_blobs(ROWS, 8, centers=CLASSES, random_state=0)
    y = np.full(ROWS, -1)
    for own in range(CLASSES):
        y[np.flatnonzero(truth == own)[:3]] = own
    work(X[:99], np.arange(99) % 3 - 1)  # Loading the kernels takes memory too.
    tracemalloc.start()
    try:
        predicted = work(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < most_arrays * 8 * ROWS * CLASSES and (predicted == truth).mean() > 0.97


@pytest.mark.parametrize("per_class", [2, 10, 30])
def test_a_models_fold_scores_stay_within_their_limit_at_a_thousand_classes(per_class):
    labels = np.where(np.arange(30_000) < 1000 * per_class, np.arange(30_000) % 1000, -1)
    folds = Folds.draw(labels, Settings(), np.random.default_rng(0))
    assert len(folds) > 1 and len(folds) * len(folds.rows) * 1000 <= Settings.max_fold_scores


def test_very_many_scores_keep_three_digits_in_half_the_memory():
    scores = np.random.default_rng(0).random((8400, 1000), np.float32) / 100
    kept, exact = centred(scores), scores - scores.mean(axis=1, keepdims=True)
    assert kept.nbytes == scores.nbytes / 2 and abs(kept - exact).max() < 1e-3 * exact.std()
