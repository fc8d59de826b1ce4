"""The fits of a cross-validation share work, but no labels."""

from unittest.mock import patch

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from rmg_cli import AutoSSL
from rmg_cli.methods.ensemble import propagation
from rmg_cli.methods.ensemble.auto_ssl import Refits
from rmg_cli.methods.ensemble.folds import Folds
from rmg_cli.methods.ensemble.settings import Settings


def problem(n_labels=60):
    X, truth = make_blobs(300, 6, centers=3, cluster_std=6, random_state=0)
    y, fold_of = np.where(np.arange(300) < n_labels, truth, -1), np.full(300, -1)
    fold_of[np.argsort(y[:n_labels], kind="stable")] = np.arange(n_labels) % 5
    return X, y, fold_of


def estimator(params=None, **changes):
    method = type("AutoSSL", (AutoSSL,), {"settings": Settings(**changes)})
    return method(random_state=0, **params or {})


def validate(model, X, y, fold_of):
    refits = Refits(model, X, fold_of)
    hidden = [fold_of == fold for fold in range(5)]
    found = [refits.held_out(np.where(own, -1, y), np.flatnonzero(own)) for own in hidden]
    return [*found, refits.fit(y).label_distributions_]


@pytest.mark.parametrize(
    "changes", [{}, {"max_rows": 40}, {"enough_when_nested": 20}, {"max_fold_scores": 1500}]
)
@pytest.mark.parametrize("fold", [0, 4])
def test_a_folds_answers_do_not_depend_on_its_own_labels(changes, fold):
    X, y, fold_of = problem()
    wrong = np.where(fold_of == fold, (y + 1) % 3, y)
    usual, changed = (validate(estimator(**changes), X, own, fold_of) for own in (y, wrong))
    np.testing.assert_array_equal(usual[fold], changed[fold])
    assert abs(usual[2] - changed[2]).max() > 0.01


@pytest.mark.parametrize("params", [{}, {"class_weight": "balanced"}, {"class_prior": "uniform"}])
def test_shared_work_gives_the_answers_of_a_whole_fit(params):
    X, y, fold_of = problem()
    model = estimator(params)
    whole = Refits(model, X, fold_of).fit(np.where(fold_of == 3, -1, y))
    expected = whole.label_distributions_[fold_of == 3]
    found = validate(model, X, y, fold_of)
    np.testing.assert_allclose(found[3], expected, atol=1e-5)
    np.testing.assert_array_equal(found[5], Refits(model, X, fold_of).fit(y).label_distributions_)


@pytest.mark.parametrize(
    ("changes", "n_solves"), [({}, 16), ({"enough_when_nested": 24}, 11), ({"max_rows": 200}, 11)]
)
def test_each_set_of_labels_is_propagated_once(changes, n_solves):
    with patch.object(propagation, "propagate", wraps=propagation.propagate) as solve:
        validate(estimator(**changes), *problem())
    assert solve.call_count == n_solves


def test_given_folds_never_hide_all_of_a_class():
    labels, fold_of = np.array([0, 0, 1, 1, -1, -1]), np.array([0, 0, 0, 1, 2, -1])
    folds = Folds.draw(labels, Settings(), np.random.default_rng(0), fold_of)
    assert sorted(folds.rows[folds.held_out]) == [2, 3] and len(folds) == 3
