import numpy as np
import pytest
from problems import blobs
from scipy.spatial.distance import cdist

from rmg_cli.graphs import cells, fusion
from rmg_cli.graphs.anchors import AnchorPlan, build_anchor_graphs
from rmg_cli.graphs.fusion import FusedGraph
from rmg_cli.graphs.points import Frame
from rmg_cli.kernels import get_backend


def test_affinities_are_entries_of_the_summed_anchor_graphs(backend):
    X, rng = blobs(60)[0], np.random.default_rng(0)
    plan = AnchorPlan.draw(X, rng, n_graphs=5, n_columns=4, n_anchors=12)
    points, total = Frame.of(X).place(X, backend), np.zeros((60, 60))
    for links in build_anchor_graphs(points, plan, lambda _, links, own: links):
        for indices, weights in zip(*map(backend.to_host, links), strict=True):
            P = np.zeros((60, 12))
            np.add.at(P, (np.arange(60), indices), weights)
            total += P / np.maximum(P.sum(axis=0), 1e-30) @ P.T

    rows, near = rng.permutation(60), rng.integers(60, size=(60, 7), dtype=np.int32)
    found = fusion._fused_affinity(points, plan, rows, near)
    np.testing.assert_allclose(found, total[rows[:, None], rows[near]], atol=1e-5)


def test_the_graph_is_symmetric_and_sparse_with_one_node_for_twins():
    X = blobs(200)[0]
    graph = FusedGraph.of(np.r_[X, X[:50]], np.random.default_rng(0), get_backend(), k=6)
    W = graph.weights
    assert W.shape == (200, 200) and W.nnz <= 2 * 6 * 200
    assert abs(W - W.T).max() == 0 and not W.diagonal().any()
    np.testing.assert_array_equal(graph.nodes[200:], graph.nodes[:50])


def test_spreading_matches_the_dense_equations(backend):
    X, y, _ = blobs(60)
    graph = FusedGraph.of(X / np.arange(1, 10), np.random.default_rng(0), get_backend())
    W = graph.weights.toarray()[np.ix_(graph.nodes, graph.nodes)]
    pull = (y[:, None] == np.arange(3)) * W.sum(axis=1).mean()
    F = np.linalg.solve(np.diag(1.001 * W.sum(axis=1) + pull.sum(axis=1)) - W, pull)
    expected = F / F.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(graph.spread(y, 3, backend), expected, atol=1e-3)


@pytest.fixture
def small_cells(monkeypatch):
    monkeypatch.setattr(cells, "CELL", 64)


def surface(n):
    rng = np.random.default_rng(0)
    return np.sin(rng.normal(size=(n, 3)) @ rng.normal(size=(3, 12)) / 3)


def test_cells_find_most_true_neighbours_once_each(small_cells, backend):
    X = surface(500)
    rng, frame = np.random.default_rng(0), Frame.of(X)
    rows, near, distances = cells.near_neighbours(X, np.arange(500), 8, frame, rng, backend)
    squares = cdist(X[rows], X[rows], "sqeuclidean")
    assert sorted(rows) == list(range(500))
    assert all(len({row, *own}) == 9 for row, own in enumerate(near))
    np.testing.assert_allclose(
        distances / frame.scale**2, np.take_along_axis(squares, near, 1), rtol=0.01
    )
    true = squares.argsort(axis=1)[:, 1:9]
    assert (near[:, :, None] == true[:, None, :]).any(axis=2).mean() > 0.9


def test_more_neighbours_than_a_cell_holds(small_cells):
    X = surface(1800)
    rng = np.random.default_rng(0)
    _, near, distances = cells.near_neighbours(
        X, np.arange(1800), 70, Frame.of(X), rng, get_backend()
    )
    assert np.isfinite(distances).all()
    assert all(len({row, *own}) == 71 for row, own in enumerate(near))
