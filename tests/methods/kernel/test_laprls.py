"""LapRLS against its closed form."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import digits
from scipy.sparse.csgraph import laplacian
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import pairwise_kernels

from rmg_cli import InputError, LapRLS
from rmg_cli.graphs.neighbours import KnnGraph
from rmg_cli.kernels import get_backend
from rmg_cli.methods.base import to_probabilities
from rmg_cli.methods.labels import one_hot


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize("n_landmarks", [None, 150])
def test_the_closed_form(kernel, n_landmarks, device):
    X, y, _ = digits(200)
    X += np.random.default_rng(0).random(X.shape)
    X, new, y = X[:150], X[150:], y[:150]
    params = {"ridge": 0.1, "smoothing": 0.3, "gamma": 0.001, "n_landmarks": n_landmarks}
    model = LapRLS(kernel=kernel, device=device, **params).fit(X, y)

    def values(rows):
        found = pairwise_kernels(rows, X, kernel, filter_params=True, gamma=0.001)
        return found * 0.001 if kernel == "linear" else found

    L = laplacian(KnnGraph.build(X, 10, get_backend()).weights()).toarray()
    system = (np.diag(y >= 0) + 0.3 * L) @ values(X) + 0.1 * np.eye(150)
    alpha = np.linalg.solve(system, one_hot(y, 10))
    expected = to_probabilities(values(X) @ alpha)
    assert_allclose(model.label_distributions_[y < 0], expected[y < 0], atol=1e-4)
    assert_allclose(model.predict_proba(new), to_probabilities(values(new) @ alpha), atol=1e-4)


def test_without_smoothing_it_is_kernel_ridge_regression():
    X, y, _ = digits(200)
    ridge = KernelRidge(0.1, kernel="rbf", gamma=0.001).fit(X[y >= 0], one_hot(y[y >= 0], 10))
    model = LapRLS(ridge=0.1, smoothing=0, gamma=0.001).fit(X, y)
    assert_allclose(model.predict_proba(X), to_probabilities(ridge.predict(X)), atol=1e-9)


@pytest.mark.parametrize("jitter", [0, 1e-9])
def test_a_singular_system_is_one_clear_error_whose_advice_works(jitter, device):
    X, y, truth = digits(100)
    X, y = 16 * np.r_[X, X + jitter], np.r_[y, y]
    with pytest.raises(InputError, match=r"singular.*scale X or lower gamma"):
        LapRLS(kernel="poly", gamma=1, device=device).fit(X, y)
    for gamma, unit in [(1, 1e-3), (1e-6, 1)]:
        model = LapRLS(kernel="poly", gamma=gamma, device=device).fit(X * unit, y)
        assert (model.transduction_[:100] == truth).mean() > 0.6
