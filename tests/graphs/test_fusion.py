import numpy as np
from problems import blobs

from rmg_cli.arrays.scaled_matrix import ScaledMatrix
from rmg_cli.graphs import fusion
from rmg_cli.graphs.anchors import AnchorPlan, build_anchor_graphs
from rmg_cli.graphs.fusion import FusedGraph, FusionSettings
from rmg_cli.kernels import get_backend


def test_affinities_are_entries_of_the_summed_anchor_graphs(backend):
    X, rng = blobs(60)[0], np.random.default_rng(0)
    plan = AnchorPlan.draw(X, rng, n_graphs=11, n_columns=4, n_anchors=12)
    points, total = ScaledMatrix.fit(X, backend).points(), np.zeros((60, 60))
    for links in build_anchor_graphs(points, plan, lambda _, links, own: links):
        for indices, weights in zip(*map(backend.to_host, links), strict=True):
            P = np.zeros((60, 12))
            np.add.at(P, (np.arange(60), indices), weights)
            total += P / np.maximum(P.sum(axis=0), 1e-30) @ P.T

    rows, near = rng.permutation(60), rng.integers(60, size=(60, 7), dtype=np.int32)
    found = fusion._fused_affinity(points, plan, rows, near)
    np.testing.assert_allclose(found, total[rows[:, None], rows[near]], atol=1e-5)


def test_the_graph_is_symmetric_and_sparse_with_one_node_for_duplicates():
    X = blobs(200)[0]
    graph = FusedGraph.build(
        np.r_[X, X[:50]], FusionSettings(n_neighbors=6), np.random.default_rng(0), get_backend()
    )
    W = graph.weights
    assert W.shape == (200, 200) and W.nnz <= 2 * 6 * 200
    assert abs(W - W.T).max() == 0 and not W.diagonal().any()
    np.testing.assert_array_equal(graph.nodes[200:], graph.nodes[:50])


def test_many_rows_give_nearly_the_graph_that_an_exact_search_does():
    X = np.random.default_rng(0).normal(size=(3300, 4))
    X = np.r_[X, X[:50]]

    def edges(exact_rows):
        settings = FusionSettings(n_graphs=5, exact_rows=exact_rows)
        graph = FusedGraph.build(X, settings, np.random.default_rng(0), get_backend())
        values = graph.index.average(X[:50] + 1e-3, X, get_backend())
        return graph.weights[graph.nodes][:, graph.nodes], values

    (near, near_values), (exact, exact_values) = edges(0), edges(10_000)
    assert abs(near - exact).sum() < 0.1 * exact.sum()
    np.testing.assert_allclose(near_values, exact_values, atol=0.05)
