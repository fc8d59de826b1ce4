"""GFHF and LLGC against plain dense versions of their equations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import digits, hide
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import kneighbors_graph

from rmg_cli import GFHF, LLGC, SuspectInputWarning
from rmg_cli.graphs.neighbours import KnnGraph
from rmg_cli.kernels import get_backend


def neighbour_graph(X, k=10):
    distances = cdist(X, X, "sqeuclidean") + np.diag([np.inf] * len(X))
    bandwidth = np.sort(distances, axis=1)[:, [k - 1]]
    W = np.exp(-4 * distances / bandwidth) * (distances <= bandwidth)
    return (W + W.T) / 2


def harmonic(W, y):
    free, F = y < 0, np.eye(y.max() + 1)[y]
    laplacian = np.diag(W.sum(axis=1)) - W
    F[free] = np.linalg.solve(laplacian[free][:, free], W[free][:, ~free] @ F[~free])
    return F


def spreading(W, y, alpha=0.7):
    root = np.sqrt(W.sum(axis=1))
    Y = np.eye(y.max() + 1)[y] * (y >= 0)[:, None]
    F = np.linalg.solve(np.eye(len(W)) - alpha * W / root / root[:, None], Y)
    return np.where((y >= 0)[:, None], Y, F / F.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(("method", "equation"), [(GFHF, harmonic), (LLGC, spreading)])
@pytest.mark.parametrize("graph", ["knn", "dense", "narrow", "precomputed"])
def test_equations(method, equation, graph, device):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(150, 6)), hide(np.arange(150) % 3, 0.1)
    distances, params = cdist(X, X, "sqeuclidean"), {"graph": graph}
    if graph == "knn":
        W = neighbour_graph(X)
    elif graph == "dense":
        W = np.exp(-distances / (2 * distances.sum() / (150 * 149))) - np.eye(150)
    elif graph == "narrow":
        W, params = np.exp(-distances / 2 / 0.7**2) - np.eye(150), {"graph": "dense", "sigma": 0.7}
    else:
        W = neighbour_graph(X, 4)
        X = sparse.csr_array(2 * np.triu(W) + np.eye(150))  # one-sided, and with self-loops
    params |= {"alpha": 0.7} if method is LLGC else {}
    model = method(**params, device=device).fit(X, y)
    assert_allclose(model.label_distributions_, equation(W, y), atol=2e-5)
    if graph == "narrow":
        weights = np.exp(-cdist(X[:9] + 0.1, X, "sqeuclidean") / 2 / 0.7**2)
        expected = weights @ model.label_distributions_ / weights.sum(axis=1, keepdims=True)
        assert_allclose(model.predict_proba(X[:9] + 0.1), expected, atol=1e-5)


@pytest.mark.parametrize(("method", "n"), [(GFHF, 200), (GFHF, 3000), (LLGC, 3000)])
@pytest.mark.filterwarnings("error")
def test_a_line_splits_in_the_middle_however_faint_the_scores(method, n):
    model = method().fit(np.arange(n)[:, None], np.r_[0, [-1] * (n - 2), 1])
    assert_array_equal(model.transduction_, np.arange(n) >= n // 2)


def test_a_solver_that_stops_early_says_so(device):
    with pytest.warns(ConvergenceWarning, match="after 3 steps"):
        GFHF(max_iter=3, device=device).fit(np.arange(200)[:, None], np.r_[0, [-1] * 198, 1])


@pytest.mark.parametrize("method", [GFHF, LLGC])
def test_graphs_are_symmetric_without_self_loops(method):
    model = method(n_neighbors=2).fit([[-50], [0], [2], [3]], [0, 1, -1, -1])
    assert model.transduction_.tolist() == [0, 1, 1, 1]


@pytest.mark.parametrize("method", [GFHF, LLGC])
def test_a_dense_graph_too_large_is_refused(method):
    with pytest.raises(ValueError, match=r"700,000 rows needs [\d,.]+ GB.*graph='knn'"):
        method(graph="dense").fit(np.zeros((700_000, 1)), np.arange(700_000) % 3 - 1)


def test_duplicates_are_true_neighbours_weigh_one_and_stay_joined():
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(40, 5)), [1, 2, 5, 11, 30] * 8, axis=0)
    neighbours = KnnGraph.build(X, 10, get_backend())
    distances = cdist(X, X, "sqeuclidean") + np.diag([np.inf] * len(X))
    chosen = np.take_along_axis(distances, neighbours.indices, 1)
    assert_array_equal(chosen, np.sort(distances, axis=1)[:, :10])
    assert all(len(set(row)) == 10 for row in neighbours.indices)
    W = neighbours.weights()
    assert set(W.toarray()[distances == 0]) <= {0, 0.5, 1}  # 1, in one direction or in both
    assert connected_components(W)[0] == 1


@pytest.mark.parametrize("method", [GFHF, LLGC])
def test_ties_do_not_leak_the_order_of_a_sorted_file(method):
    X, truth = np.random.default_rng(0).integers(0, 2, (2000, 4)), np.arange(2000) // 1000
    y = np.where(np.arange(2000) % 10 == 0, truth, -1)
    assert (method().fit(X, y).transduction_ == truth)[y < 0].mean() < 0.57


def test_a_precomputed_graph_predicts_and_is_checked():
    X, y, truth = digits(200)
    W = neighbour_graph(X)
    assert (GFHF(graph="precomputed").fit(W, y).predict(W[:50]) == truth[:50]).mean() > 0.85
    with pytest.raises(ValueError, match="square"):
        GFHF(graph="precomputed").fit(X, y)
    with pytest.raises(ValueError, match="Negative"):
        GFHF(graph="precomputed").fit(-W, y)


@pytest.mark.parametrize("method", [GFHF, LLGC])
@pytest.mark.filterwarnings("error::rmg_cli.errors.SuspectInputWarning", "ignore:no label reaches")
def test_distances_given_as_a_graph_are_named_and_similarities_are_not(method):
    X, y, _ = digits(300)
    model, D = method(graph="precomputed"), cdist(X, X)
    near = kneighbors_graph(X, 10, mode="distance")
    for distances in (D, D**2, cdist(X, X, "cosine"), near, near.maximum(near.T)):
        with pytest.warns(SuspectInputWarning, match="seems to hold distances"):
            model.fit(distances, y)
    loopless = 1 - np.eye(300)
    for W in (np.exp(-D / 10), np.exp(-D / 1e4) * loopless, neighbour_graph(X), near.sign()):
        model.fit(W, y)
