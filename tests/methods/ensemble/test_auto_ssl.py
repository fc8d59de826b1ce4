"""What FusedRMG and AutoSSL promise on the kinds of data that they were built for."""

import json
import pickle

import numpy as np
import pytest
from problems import blobs, digits, hide
from sklearn.base import clone
from sklearn.datasets import load_digits, make_classification, make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.utils import shuffle

from rmg_cli import AutoSSL, FusedRMG
from rmg_cli.methods.ensemble.parts import PARTS
from rmg_cli.methods.ensemble.settings import Settings

both = pytest.mark.parametrize("method", [FusedRMG, AutoSSL])


def fitted(method, X, y, truth):
    model = method(random_state=0).fit(X, y)
    return model, (model.transduction_ == truth)[y < 0].mean()


def with_settings(method, **changes):
    return type(method.__name__, (method,), {"settings": Settings(**changes)})


def favourite(model):
    weights = model.choices_["weights"]
    return max(weights, key=weights.get)


def test_one_label_a_class_follows_manifolds():
    X, truth = make_moons(600, noise=0.05, random_state=0)
    model, accuracy = fitted(AutoSSL, X, hide(truth, 0), truth)
    assert accuracy > 0.99 and favourite(model) == "graph" and model.choices_["folds"] == 0


def test_unlabelled_rows_sharpen_noisy_clusters():
    rng = np.random.default_rng(0)
    truth = np.arange(900) % 3
    X, y = rng.normal(0, 0.25, (3, 100))[truth] + rng.normal(size=(900, 100)), hide(truth, 0.06)
    model, accuracy = fitted(AutoSSL, X, y, truth)
    supervised = LogisticRegression().fit(X[y >= 0], y[y >= 0]).score(X[y < 0], truth[y < 0])
    assert accuracy > supervised + 0.04 and favourite(model) == "mixture"


def test_irrelevant_columns_are_ignored_even_when_they_form_clusters():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=(900, 10)), 4 * np.eye(4)[rng.integers(4, size=900)]]
    truth = (np.abs(X[:, 0]) > 0.7).astype(int)
    model, accuracy = fitted(AutoSSL, X, hide(truth, 0.2), truth)
    assert accuracy > 0.88 and favourite(model) == "kernel"


def test_thresholds_on_skewed_columns_go_to_the_trees():
    X = np.random.default_rng(0).lognormal(sigma=0.7, size=(900, 12))
    truth = ((X[:, 0] > 1) & (X[:, 1] < 1.5) | (X[:, 2] > 2.5)).astype(int)
    model, accuracy = fitted(AutoSSL, X, hide(truth, 0.15), truth)
    assert accuracy > 0.92 and favourite(model) == "greedy trees"


def test_classes_of_several_clusters_are_found_among_noisy_columns(device):
    rng = np.random.default_rng(0)
    cluster, X = np.arange(700) % 8, rng.normal(size=(700, 120))
    X[:, :8] += rng.normal(0, 2, (8, 8))[cluster]
    y, truth = np.where(np.arange(600) < 24, cluster[:600] % 2, -1), cluster % 2
    model = AutoSSL(random_state=0, device=device).fit(X[:600], y)
    assert favourite(model) == "denoised graph"
    assert (model.transduction_ == truth[:600]).mean() > 0.93
    assert model.score(X[600:], truth[600:]) > 0.93


def test_ten_labels_on_noise_give_little_confidence():
    y, confidences = np.r_[np.arange(10) % 2, np.full(190, -1)], []
    for seed in range(12):
        X = np.random.default_rng(seed).normal(size=(200, 20))
        confidences.append(AutoSSL(random_state=0).fit(X, y).label_distributions_[10:].max(axis=1))
    assert np.mean(confidences) < 0.66 and np.max(confidences) < 0.9


def test_a_known_prior_moves_the_borders_to_the_gaps(device):
    """Each class's only label lies far from its centre."""
    truth = np.arange(700) % 3
    X = 4 * np.eye(5)[truth] + np.random.default_rng(0).normal(size=(700, 5))
    X[:3, 3] = 3, -3, 3
    y = np.r_[0, 1, 2, np.full(597, -1)]
    model, uncut = (
        method(class_prior="uniform", random_state=0, device=device).fit(X[:600], y)
        for method in (AutoSSL, with_settings(AutoSSL, max_moved=0))
    )
    assert abs(np.bincount(model.transduction_) - 200).max() <= 1
    assert (model.transduction_ == truth[:600]).sum() > (uncut.transduction_ == truth[:600]).sum()
    assert model.score(X[600:], truth[600:]) > 0.97


def test_a_known_prior_does_not_force_a_cut_on_a_useless_graph():
    X = np.random.default_rng(0).normal(size=(600, 25))
    truth = np.digitize(X[:, 0], [-0.5, 0.5])
    model = AutoSSL(class_prior=np.bincount(truth), random_state=0).fit(X, hide(truth, 0.15))
    assert (model.transduction_ == truth).mean() > 0.9


def test_a_known_prior_does_not_cut_along_categories():
    rng = np.random.default_rng(0)
    truth = np.arange(600) % 3
    X = np.c_[truth + rng.normal(0, 0.4, 600), np.eye(6)[rng.integers(6, size=600)]]
    usual, uncut = (
        method(class_prior="uniform", random_state=0).fit(X, hide(truth, 0.03)).label_distributions_
        for method in (AutoSSL, with_settings(AutoSSL, max_moved=0))
    )
    np.testing.assert_array_equal(usual, uncut)


def test_balanced_weights_find_the_rare_class_in_old_and_new_rows():
    truth = (np.arange(2000) % 10 == 0).astype(int)
    X = np.random.default_rng(0).normal(size=(2000, 4)) + 0.7 * truth[:, None]
    y = np.where(np.arange(1000) < 200, truth[:1000], -1)

    def recalls(class_weight):
        model = AutoSSL(class_weight=class_weight, random_state=0).fit(X[:1000], y)
        old = balanced_accuracy_score(truth[200:1000], model.transduction_[200:])
        return np.array([old, balanced_accuracy_score(truth[1000:], model.predict(X[1000:]))])

    assert (recalls("balanced") > recalls(None) + 0.08).all()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"class_weight": "even"}, "class_weight"),
        ({"class_weight": {7: 2}}, r"names \[7"),
        ({"class_prior": {0: 0.5, 7: 0.5}}, "names 7"),
    ],
)
def test_bad_class_options_are_refused(params, message):
    with pytest.raises(ValueError, match=message):
        AutoSSL(**params).fit(*blobs()[:2])


def test_one_wild_value_does_not_blind_the_other_models():
    X, truth = make_classification(600, 40, n_clusters_per_class=1, flip_y=0, random_state=0)
    y = hide(truth, 0.1)
    clean = fitted(AutoSSL, X, y, truth)[1]
    X[-1, 0] = 1e9
    assert fitted(AutoSSL, X, y, truth)[1] > clean - 0.02


def test_probabilities_are_calibrated_for_old_and_new_rows():
    X, truth = make_classification(4000, n_informative=6, n_classes=3, flip_y=0.1, random_state=0)
    y = hide(truth[:2500], 0.2)
    model = AutoSSL(random_state=0).fit(X[:2500], y)
    for p, own in (
        (model.label_distributions_[y < 0], truth[:2500][y < 0]),
        (model.predict_proba(X[2500:]), truth[2500:]),
    ):
        gaps = np.bincount((10 * p.max(axis=1)).astype(int), p.max(axis=1) - (p.argmax(1) == own))
        assert np.abs(gaps).sum() / len(own) < 0.05


@both
@pytest.mark.parametrize("given", [[0, 1] * 5, [0, 1] * 5 + [0], [0, 1] * 20 + [2]])
def test_a_quota_of_labels_on_skewed_classes_is_not_balanced(method, given):
    truth = np.r_[given, np.zeros(595, int), np.ones(25, int)]
    X = np.random.default_rng(0).normal(size=(len(truth), 6)) + 2 * truth[:, None]
    y = np.r_[given, np.full(620, -1)]
    model, accuracy = fitted(method, X, y, truth)
    assert model.choices_["balancing"] < 0.1 and accuracy > 0.97


@both
@pytest.mark.filterwarnings("ignore:no label reaches")
def test_a_fair_sample_of_labels_is_balanced(method):
    X, truth = shuffle(*load_digits(return_X_y=True), random_state=0, n_samples=700)
    assert fitted(method, X, hide(truth, 0.1), truth)[0].choices_["balancing"] > 0.9


@both
def test_the_route_for_large_data_is_as_good_and_heeds_no_thread_count(method, device):
    method = with_settings(method, max_rows=50, max_unlabelled=50)
    X, y, truth = blobs(260, labelled=0.3)
    model = method(random_state=0, device=device).fit(X, y)
    np.testing.assert_array_equal(model.transduction_, truth)
    if device == "cpu":
        alone = method(random_state=0, n_jobs=1).fit(X, y)
        np.testing.assert_array_equal(alone.label_distributions_, model.label_distributions_)


def test_fit_each_equals_separate_fits():
    X, y, truth = digits(200)
    model, ys = AutoSSL(random_state=3), [y, hide(truth, 0.3), hide(truth, 0)]
    for each, own in zip(model.fit_each(X, ys), ys, strict=True):
        separate = clone(model).fit(X, own)
        np.testing.assert_array_equal(each.label_distributions_, separate.label_distributions_)
        assert json.loads(json.dumps(each.choices_)) == separate.choices_


def test_fit_each_builds_the_graph_once():
    X, y, truth = blobs()
    first, second = AutoSSL().fit_each(X, [y, hide(truth, 0.3)])
    assert first._graphs[0][1].neighbours is second._graphs[0][1].neighbours


@pytest.mark.parametrize("absent", PARTS)
def test_any_part_can_be_left_out(absent):
    parts = tuple(name for name in PARTS if name != absent)
    X, y, truth = blobs()
    model, accuracy = fitted(with_settings(AutoSSL, parts=parts), X, y, truth)
    assert set(model.choices_["weights"]) == set(parts) - {"denoised graph"}
    assert accuracy > 0.95 and model.score(X, truth) > 0.95


def test_a_fitted_model_does_not_grow_with_the_number_of_graphs():
    X, y, _ = blobs(300)
    few, many = (len(pickle.dumps(FusedRMG(k_g=k_g).fit(X, y))) for k_g in (10, 100))
    assert many < 1.2 * few
