import numpy as np
import pytest
from problems import blobs

from rmg_cli.graphs.fusion import FusedGraph, FusionSettings
from rmg_cli.kernels import get_backend
from rmg_cli.methods.ensemble.propagation import propagate_labels


@pytest.mark.parametrize("leak", [0.002, 0.3])
def test_propagation_matches_the_dense_equations(backend, leak):
    X, y, _ = blobs(60)
    graph = FusedGraph.build(
        X / np.arange(1, 10), FusionSettings(leak=leak), np.random.default_rng(0), get_backend()
    )
    W = graph.weights.toarray()[np.ix_(graph.nodes, graph.nodes)]
    sources = (y[:, None] == np.arange(3)) * W.sum(axis=1).mean()
    F = np.linalg.solve(np.diag((1 + leak) * W.sum(axis=1) + sources.sum(axis=1)) - W, sources)
    expected = F / F.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(propagate_labels(graph, y, 3, backend), expected, atol=1e-3)
