"""AutoSSL's models, folds and balancing, against plain versions of their equations."""

import numpy as np
import pytest
from problems import blobs
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.linear_model import Ridge

from rmg_cli.kernels import get_backend
from rmg_cli.methods.ensemble.blend import Blend
from rmg_cli.methods.ensemble.folds import Folds, FoldScores
from rmg_cli.methods.ensemble.kernel_ridge import KernelRidge
from rmg_cli.methods.ensemble.linear_models import Components
from rmg_cli.methods.ensemble.settings import Settings
from rmg_cli.methods.labels import one_hot


def problem():
    X, y, truth = blobs(90, labelled=0.4)
    return (X / 6).astype(np.float32), y, truth


@pytest.mark.parametrize("centres", [36, 20])
def test_kernel_ridge_is_exact_or_nystrom(backend, centres):
    settings = Settings(max_centres=centres, kernel_ridge=0.4)
    X, y, _ = problem()
    model, scores = KernelRidge.fit(backend.asarray(X), y, settings, backend)
    X, Y = X * model.relevance, one_hot(y[y >= 0], 3)
    K = np.exp(-cdist(X, X[y >= 0][:centres]) / 2**0.5)
    if centres < len(Y):  # Nyström's kernel, with the ridge in its inverse too
        K = K @ np.linalg.solve(K[y >= 0][:centres] + 0.4 * np.eye(centres), K[y >= 0].T)
    expected = K @ np.linalg.solve(K[y >= 0] + 0.4 * np.eye(36), Y - 1 / 3) + 1 / 3
    np.testing.assert_allclose(backend.to_host(scores), expected, atol=2e-3)


def test_kernel_ridge_finds_the_columns_of_an_interaction():
    X = np.random.default_rng(0).normal(size=(400, 8)).astype(np.float32) / 3
    model, _ = KernelRidge.fit(X, (X[:, 2] * X[:, 5] > 0).astype(int), Settings(), get_backend())
    assert model.relevance[[2, 5]].min() > 3 * np.delete(model.relevance, [2, 5]).max()


def components(X, backend, **changes):
    """With as many columns as X has, rows are divided by the root of their length."""
    settings = Settings(many_columns=X.shape[1], **changes)
    directions = X / np.sqrt(np.linalg.norm(X, axis=1, keepdims=True))
    return Components(
        backend.asarray(X), np.eye(9, dtype=np.float32), settings, backend
    ), directions


def test_linear_ridge_is_scikit_learns(backend):
    X, y, _ = problem()
    own, directions = components(X, backend, linear_ridge=0.7)
    model, scores = own.ridge(y, backend)
    expected = Ridge(0.7).fit(directions[y >= 0], one_hot(y[y >= 0], 3)).predict(directions)
    np.testing.assert_allclose(backend.to_host(scores), expected, atol=5e-4)
    again = backend.to_host(model.scores(backend.asarray(X), backend))
    np.testing.assert_allclose(again, expected - expected.max(axis=1, keepdims=True), atol=5e-4)


def test_a_mixture_step_is_discriminant_analysis_without_the_row_itself(backend):
    X, y, truth = problem()
    own, Z = components(100 * X, backend, max_log_odds=np.inf, shrinkage=0.5)
    _, scores = own.mixture(y, one_hot(truth, 3), 1, backend)

    residuals = Z - np.array([Z[truth == label].mean(axis=0) for label in range(3)])[truth]
    within = residuals.T @ residuals / 90
    precision = np.linalg.inv(within + (0.5 + 9 / 90) * np.trace(within) / 9 * np.eye(9))
    expected = np.empty((90, 3))
    for row, label in np.ndindex(90, 3):
        gap = Z[row] - Z[(truth == label) & (np.arange(90) != row)].mean(axis=0)
        expected[row, label] = -gap @ precision @ gap / 2
    difference = backend.to_host(scores) - expected  # a constant for each row, and one a class
    np.testing.assert_allclose(np.diff(np.diff(difference, axis=0), axis=1), 0, atol=1e-2)


def test_every_fold_keeps_every_class_and_hides_each_other_label_once():
    labels = np.r_[0, 1, 1, np.full(11, 2), np.full(30, -1)]
    folds = Folds.draw(labels, Settings(), np.random.default_rng(0))
    seen = np.array([folds.seen(fold) for fold in range(len(folds))])
    np.testing.assert_array_equal(seen[0], labels[folds.rows])
    assert all(set(own) == {-1, 0, 1, 2} for own in seen)
    np.testing.assert_array_equal((seen != seen[0]).sum(axis=0), folds.labels > 0)


def test_a_large_problem_is_sampled_without_losing_a_rare_class():
    folds = Folds.draw(
        np.repeat([-1, 0, 1, 2], [5000, 3000, 999, 1]),
        Settings(max_rows=100, max_unlabelled=100),
        np.random.default_rng(0),
    )
    np.testing.assert_array_equal(np.bincount(folds.labels + 1), [100, 75, 25, 1])


def test_held_out_labels_overrule_the_prior_and_see_through_a_model_that_memorises():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=1000)
    folds = Folds.draw(np.where(np.arange(1000) < 400, truth, -1), Settings(), rng)
    seen = np.array([one_hot(folds.seen(fold), 2) for fold in range(len(folds))])
    memorising = 10 * seen + rng.normal(size=seen.shape)
    sound = one_hot(truth[folds.rows], 2) + rng.normal(size=seen.shape)
    both = [FoldScores.measure(scores, folds) for scores in (memorising, sound)]
    blend = Blend.fit(both, np.array([1e4, 1]), folds, lambda _: 1.0, Settings())
    assert blend.weights[1] > 0.7


def blend_with_signal(strength, n_labels, **options):
    rng = np.random.default_rng(0)
    truth = np.arange(1000) % 2
    folds = Folds.draw(np.where(np.arange(1000) < n_labels, truth, -1), Settings(), rng)
    scores = strength * one_hot(truth[folds.rows], 2) + rng.normal(size=(len(folds), 1000, 2))
    measured = FoldScores.measure(scores, folds)
    return scores, Blend.fit([measured], np.ones(1), folds, lambda _: 1.0, Settings(), **options)


def test_the_link_turns_a_models_own_scores_into_the_samples_probabilities():
    scores, blend = blend_with_signal(2, 40)
    link = blend.link
    plain = (1 - link.doubt) * softmax(
        blend.slopes * scores[0] + link.bias, axis=1
    ) + link.doubt / 2
    np.testing.assert_allclose(blend.sample_probabilities(), plain, atol=1e-5)


def test_doubt_falls_with_evidence():
    noise, few, many = (
        blend_with_signal(*how)[1].link.doubt for how in [(0, 40), (4, 10), (4, 400)]
    )
    assert noise > 0.5 > few > 0.1 and many == pytest.approx(2 / 402)


def test_a_known_prior_is_the_mean_of_the_probabilities():
    _, blend = blend_with_signal(1, 20, known_prior=np.array([0.8, 0.2]), wideness=0)
    np.testing.assert_allclose(blend.sample_probabilities().mean(axis=0), [0.8, 0.2], atol=0.01)


def test_many_rows_take_fewer_graphs_and_a_smaller_sample():
    chosen = [Settings().for_rows(n) for n in (100, 25_000, 50_000, 10**6)]
    assert [own.n_graphs for own in chosen] == [40, 40, 20, 16]
    assert [own.max_unlabelled for own in chosen] == [12_000, 12_000, 6000, 4800]
