"""TSVM against its objective: a general solver for the functions, and every switch of labels."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import digits, hide
from scipy.optimize import least_squares, linear_sum_assignment
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import LinearSVC

from rmg_cli import TSVM
from rmg_cli.kernels import get_backend
from rmg_cli.methods.kernel import kernel_map, primal_svms, tsvm
from rmg_cli.methods.kernel.switching import assign_labels, switch_labels


def train_plainly(features, signs, costs):
    """The least value of ½ ‖w‖² + ½ b² + Σ cost · hinge², and the outputs on all the rows.

    Rows past the last sign take no part in the training.
    """
    features = np.c_[features, np.ones(len(features))]

    def terms(w):
        hinge = np.maximum(1 - signs * (features[: len(signs)] @ w), 0)
        return np.r_[w, np.sqrt(2 * costs) * hinge]

    best = least_squares(terms, np.zeros(features.shape[1]), "3-point", ftol=1e-14, gtol=1e-12)
    return best.cost, features @ best.x


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("n_landmarks", [None, 20])
def test_neither_training_nor_a_switch_can_lower_the_objective(kernel, n_classes, n_landmarks):
    rows, truth = make_blobs(80, 4, centers=n_classes, cluster_std=6, random_state=1)
    X, y = rows[:60], hide(truth[:60], 0.2)
    params = {"C": 2, "unlabeled_weight": 3, "gamma": 0.005, "n_landmarks": n_landmarks}
    model = TSVM(kernel=kernel, tol=1e-7, random_state=0, **params).fit(X, y)
    assert_array_equal(model.guesses_[y >= 0], y[y >= 0])
    chosen = model._choose_landmarks(y, get_backend())
    chosen = np.arange(60) if chosen is None else chosen
    K = pairwise_kernels(rows, X[chosen], kernel, filter_params=True, gamma=0.005)
    K *= 0.005 if kernel == "linear" else 1
    values, vectors = np.linalg.eigh(K[chosen])
    features = K @ vectors[:, values > 1e-9] / np.sqrt(values[values > 1e-9])

    signs = 2 * np.eye(n_classes) - 1
    costs = np.where(y >= 0, 2, 2 * 3 * (y >= 0).sum() / (y < 0).sum())
    f = np.transpose([train_plainly(features, own, costs)[1] for own in signs[model.guesses_].T])
    expected = np.maximum(1 + f, 0) / np.maximum(1 + f, 0).sum(axis=1, keepdims=True)
    assert_allclose(model.label_distributions_[y < 0], expected[:60][y < 0], atol=1e-4)
    assert_allclose(model.predict_proba(rows), expected, atol=1e-4)

    def loss(row, label):
        return (np.maximum(1 - signs[label] * f[row], 0) ** 2).sum()

    for i, j in combinations(np.flatnonzero(y < 0), 2):
        a, b = model.guesses_[[i, j]]
        assert loss(i, a) + loss(j, b) <= loss(i, b) + loss(j, a) + 1e-5


def test_switching_improves_on_the_supervised_svms_guesses():
    def objective(seed, weight):
        X, truth = make_blobs(200, 3, centers=2, cluster_std=6, random_state=seed)
        X, y = (X - X.mean(axis=0)) / 10, hide(truth, 0.02)
        model = TSVM(kernel="linear", gamma=1, unlabeled_weight=weight, tol=1e-6).fit(X, y)
        return train_plainly(X, 2 * model.guesses_ - 1, np.where(y >= 0, 10, 10 * 4 / 196))[0]

    # With next to no weight, the guesses stay as they began.
    gains = [objective(seed, 1e-9) - objective(seed, 1) for seed in range(3)]
    assert min(gains) >= 0 and max(gains) > 0.1


def test_unlabelled_rows_turn_the_border_into_the_gap():
    truth = np.arange(200) % 2
    X = np.c_[np.linspace(-1.2, 1.2, 200), 2 * truth - 1]  # two stripes
    y = np.r_[0, [-1] * 198, 1]  # at opposite ends, so that a supervised SVM cuts across them
    alone, helped = (TSVM(kernel="linear", unlabeled_weight=w).fit(X, y) for w in (0, 1))
    assert (alone.transduction_ == truth).mean() < 0.95
    assert_array_equal(helped.transduction_, truth)


def test_without_unlabelled_weight_it_is_a_supervised_svm():
    X, y, _ = digits(300)
    X /= 16
    svm = LinearSVC(C=0.5, tol=1e-8).fit(X[y >= 0], y[y >= 0])
    model = TSVM(C=0.5, unlabeled_weight=0, kernel="linear", gamma=1, tol=1e-7).fit(X, y)
    assert_array_equal(model.predict(X), svm.predict(X))


@pytest.mark.parametrize(("balance", "size"), [(1, 50), (0.5, 35), (0, 20)])
def test_balance_sets_the_sizes_of_the_guessed_classes(balance, size):
    X = np.r_[np.linspace(0, 1, 81), np.linspace(9, 10, 21)][:, None]
    y = np.r_[0, [-1] * 100, 1]
    assert TSVM(balance=balance).fit(X, y).guesses_[y < 0].sum() == size


@pytest.mark.parametrize("n_landmarks", [None, 20])
@pytest.mark.filterwarnings("error")
def test_a_badly_conditioned_problem_is_still_solved(n_landmarks):
    X, truth = make_blobs(100, 2, centers=2, cluster_std=3, random_state=0)
    X, y = X + 30, hide(truth, 0.5)
    model = TSVM(C=100, kernel="linear", gamma=1, n_landmarks=n_landmarks, random_state=0).fit(X, y)
    f = train_plainly(X, 2 * model.guesses_ - 1, np.full(100, 100))[1]
    assert_allclose(model.predict_proba(X)[:, 1], np.clip((1 + f) / 2, 0, 1), atol=0.01)


@pytest.mark.filterwarnings("error")
def test_a_sample_in_single_precision_stands_for_all_rows_at_any_thread_count(monkeypatch):
    X, truth = make_blobs(3000, 4, centers=3, cluster_std=4, random_state=0)
    y, params = hide(truth, 0.05), {"n_landmarks": 40, "random_state": 0, "tol": 1e-9}
    whole = TSVM(**params).fit(X, y)
    monkeypatch.setattr(tsvm, "_MOST_GUESSES", 1500)
    monkeypatch.setattr(kernel_map, "_DOUBLE_ENTRIES", 0)
    monkeypatch.setattr(primal_svms, "_BLOCK_ENTRIES", 10_000)
    one, two = (TSVM(n_jobs=n_jobs, **params).fit(X, y) for n_jobs in (1, 2))
    assert (one.guesses_[y < 0] >= 0).sum() == 1500
    assert (one.transduction_ == whole.transduction_).mean() > 0.97
    assert_array_equal(one.label_distributions_, two.label_distributions_)


def test_stopping_early_is_announced(monkeypatch):
    monkeypatch.setattr(primal_svms, "_MAX_STEPS", 1)
    with pytest.warns(ConvergenceWarning, match="lower gamma or C"):
        TSVM(n_landmarks=20, random_state=0).fit(*digits(100)[:2])


def test_with_two_classes_switching_finds_the_best_assignment():
    losses = np.random.default_rng(0).normal(size=(50, 2))
    slots = np.repeat([0, 1], [15, 35])
    best = slots[linear_sum_assignment(losses[:, slots])[1]]
    assert_array_equal(assign_labels(losses, np.array([0.3, 0.7])), best)


@pytest.mark.parametrize("n", [200, 3000])
def test_switching_keeps_the_sizes_and_leaves_no_pair_worth_switching(n):
    rng = np.random.default_rng(0)
    losses, labels = rng.normal(size=(n, 6)), rng.integers(1, 6, n)  # class 0 is empty
    sizes = np.bincount(labels)
    assert switch_labels(labels, losses)
    assert_array_equal(np.bincount(labels), sizes)
    gains = losses[np.arange(n), labels][:, None] - losses[:, labels]
    assert (gains + gains.T).max() < 1e-9
    assert not switch_labels(labels, losses)
