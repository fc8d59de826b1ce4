"""The other kernels on every device, against dense algebra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from rmg_cli.graphs.solvers import propagate, solve_anchor_labels
from rmg_cli.kernels.backend import Links


def random_links(backend, n_graphs, n, m):
    """Links that leave the last anchor unused, and their dense matrices P."""
    rng = np.random.default_rng(0)
    indices = rng.random((n_graphs, m - 1, n)).argsort(axis=1)[:, :3]
    weights = rng.dirichlet(np.ones(3), (n_graphs, n)).transpose(0, 2, 1).astype(np.float32)
    P = np.zeros((n_graphs, m, n))
    np.put_along_axis(P, indices, weights, 1)
    return Links(backend.asarray(indices, np.int32), backend.asarray(weights)), P.transpose(0, 2, 1)


def test_to_points(backend):
    X = np.random.default_rng(0).normal(size=(70, 5)) + 1e9
    points = backend.to_points(X, np.full(5, 1e9), 4.0, 6.0)
    assert_allclose(backend.to_host(points), np.clip(4 * (X - 1e9), -6, 6).T, rtol=1e-6)


@pytest.mark.parametrize("inertia", [0, 1])
def test_cluster_means(backend, inertia):
    rng = np.random.default_rng(0)
    points, columns = rng.normal(size=(9, 200)), np.array([[0, 4, 8, 3, 1], [7, 2, 3, 5, 6]])
    clusters = rng.integers(0, 6, (2, 200))
    on_device = backend.asarray(points, np.float32), backend.asarray(columns, np.int32)
    old = rng.normal(size=(2, 5, 8)).astype(np.float32)
    old[:, :, 7] = np.inf
    on_device += backend.asarray(clusters, "i4"), backend.asarray(old)
    means = backend.to_host(backend.cluster_means(*on_device, inertia))
    for graph, cluster in np.ndindex(2, 6):
        members = points[columns[graph]][:, clusters[graph] == cluster]
        expected = np.c_[members, old[graph][:, [cluster] * inertia]].mean(axis=1)
        assert_allclose(means[graph, :, cluster], expected, atol=1e-6)
    assert_allclose(means[:, :, 6], old[:, :, 6] if inertia else np.inf)
    assert np.isposinf(means[:, :, 7]).all()


@pytest.mark.parametrize("c", [2, 19])
def test_gram_and_row_scores(backend, c):
    links, P = random_links(backend, 3, 131, 17)
    indptr, indices, data = map(backend.to_host, backend.gram(links, 17))
    gram = sparse.csr_array((data, indices, indptr), shape=(3 * 17, 17)).toarray()
    assert_allclose(gram.reshape(3, 17, 17), P.transpose(0, 2, 1) @ P, atol=1e-12)

    values, scores = np.random.default_rng(0).normal(size=(3, 17, c)), backend.xp.ones((131, c))
    backend.add_row_scores(links, backend.asarray(values), scores)
    assert_allclose(backend.to_host(scores), 1 + (P @ values).sum(axis=0), atol=1e-12)


@pytest.mark.parametrize(("m", "c"), [(5, 2), (37, 11), (150, 19)])
def test_the_anchor_solve_is_equation_13(backend, m, c):
    links, P = random_links(backend, 2, 400, m)
    rows = np.arange(0, 400, 9)
    known = backend.asarray(rows), backend.asarray(rows % c)
    F = backend.to_host(solve_anchor_labels(links, m, *known, c, 0.01, 1e-10, backend))
    for graph, own in enumerate(P[:, :, :-1]):
        laplacian = own.T @ (np.eye(400) - own / (own.T @ own.sum(axis=1)) @ own.T) @ own
        matrix = own[rows].T @ own[rows] + 0.01 * laplacian + 1e-6 * np.eye(m - 1)
        expected = np.linalg.solve(matrix, own[rows].T @ np.eye(c)[rows % c])
        assert_allclose(F[graph, :-1], expected, atol=1e-6)
    assert not F[:, -1].any()


def test_a_rough_solve_meets_its_tolerance(backend):
    rng = np.random.default_rng(0)
    W = sparse.random_array((300, 300), density=0.02, rng=rng)
    W = W + W.T + sparse.eye_array(300)
    matrix, rhs = (sparse.diags_array(1.001 * W.sum(axis=1)) - W).tocsr(), rng.random((300, 19))
    scores, _ = propagate(matrix, rhs, backend, 1e-4, is_rough=True)
    assert_allclose(scores, np.linalg.solve(matrix.toarray(), rhs), rtol=1e-3)


@pytest.mark.parametrize("left", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("right", [np.asarray, sparse.csr_array])
def test_product(backend, left, right):
    a, b = np.random.default_rng(0).poisson(0.2, (2, 30, 40)).astype(float)
    assert_allclose(backend.to_host(backend.product(left(a), right(b[:9].T))), a @ b[:9].T)
