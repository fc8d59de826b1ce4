"""LapSVM against its objective, minimised by a general solver."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import digits, hide
from scipy.optimize import least_squares
from scipy.sparse.csgraph import laplacian
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels

from rmg_cli import InputError, LapSVM
from rmg_cli.graphs.neighbours import KnnGraph
from rmg_cli.kernels import get_backend
from rmg_cli.methods.kernel import newton


def overlapping(n_classes):
    X, truth = make_blobs(80, 4, centers=n_classes, cluster_std=5, random_state=1)
    return X[:60], hide(truth[:60], 0.5), X[60:]


def square_root(matrix):
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.sqrt(np.maximum(values, 0))).T


@pytest.mark.parametrize(("kernel", "n_classes"), [("rbf", 2), ("poly", 3), ("linear", 2)])
@pytest.mark.parametrize("n_landmarks", [None, 45, 15])  # 30 rows are labelled
def test_it_minimises_its_objective(kernel, n_classes, n_landmarks, device):
    X, y, new = overlapping(n_classes)
    params = {"ridge": 0.02, "smoothing": 0.01, "gamma": 0.005, "n_landmarks": n_landmarks}
    model = LapSVM(kernel=kernel, random_state=0, device=device, **params).fit(X, y)
    chosen = model._choose_landmarks(y, get_backend())
    landmarks = X if chosen is None else X[chosen]

    def values(rows):
        found = pairwise_kernels(rows, landmarks, kernel, filter_params=True, gamma=0.005)
        return found * 0.005 if kernel == "linear" else found

    L = laplacian(KnnGraph.build(X, 10, get_backend()).weights()).toarray()
    K, norm, roughness = values(X), square_root(0.02 * values(landmarks)), square_root(0.01 * L)

    def terms(unknowns, signs):
        """The objective is the sum of their squares."""
        f = K @ unknowns[1:] + unknowns[0]
        return np.r_[np.maximum(1 - signs * f[y >= 0], 0), norm @ unknowns[1:], roughness @ f]

    scores = []
    for label in range(n_classes):
        signs, start = np.where(y[y >= 0] == label, 1, -1), np.zeros(1 + len(landmarks))
        best = least_squares(terms, start, "3-point", args=(signs,), ftol=1e-14, gtol=1e-12).x
        assert (terms(best, signs)[:30] == 0).any()  # or this would be least squares
        scores.append(np.maximum(1 + values(np.r_[X, new]) @ best[1:] + best[0], 0))
    expected = (scores / np.sum(scores, axis=0)).T
    assert_allclose(model.label_distributions_[y < 0], expected[:60][y < 0], atol=1e-3)
    assert_allclose(model.predict_proba(new), expected[60:], atol=1e-3)


def test_stopping_early_is_announced(monkeypatch):
    monkeypatch.setattr(newton, "_MAX_STEPS", 1)
    with pytest.warns(ConvergenceWarning, match="raise ridge"):
        LapSVM().fit(*overlapping(2)[:2])


def test_a_singular_system_is_one_clear_error_whose_advice_works(device):
    X, y, truth = digits(100)
    X, y = 16 * np.r_[X, X], np.r_[y, y]
    with pytest.raises(InputError, match=r"singular.*scale X or lower gamma"):
        LapSVM(kernel="poly", gamma=1, device=device).fit(X, y)
    model = LapSVM(kernel="poly", gamma=1e-6, device=device).fit(X, y)
    assert (model.transduction_[:100] == truth).mean() > 0.6
