import numpy as np
import pytest
from problems import blobs

from rmg_cli.graphs.fusion import FusedGraph
from rmg_cli.kernels import get_backend
from rmg_cli.methods.ensemble import propagation
from rmg_cli.methods.ensemble.folds import Folds
from rmg_cli.methods.ensemble.settings import Settings


@pytest.mark.parametrize(("leak", "n_classes"), [(0.002, 3), (0.3, 3), (0.002, 8)])
def test_each_fold_matches_the_dense_equations(backend, monkeypatch, leak, n_classes):
    monkeypatch.setattr(propagation, "_BLOCK", 4)
    monkeypatch.setattr(propagation, "_ENTRIES", 1)
    X, settings, rng = blobs(60)[0], Settings(leak=leak, n_folds=2), np.random.default_rng(0)
    y = np.where(np.arange(60) < 20, np.arange(60) % n_classes, -1)
    graph = FusedGraph.build(X / np.arange(1, 10), settings, rng, get_backend())
    W, folds = (
        graph.weights.toarray()[np.ix_(graph.nodes, graph.nodes)],
        Folds.draw(y, settings, rng),
    )

    def expected(labels):
        sources = (labels[:, None] == np.arange(n_classes)) * W.sum(axis=1).mean()
        F = np.linalg.solve(np.diag((1 + leak) * W.sum(axis=1) + sources.sum(axis=1)) - W, sources)
        return F / F.sum(axis=1, keepdims=True)

    whole, by_fold = propagation.propagate_folds(graph, y, folds, range(3), settings, backend)
    np.testing.assert_allclose(whole, expected(y), atol=1e-3)
    for fold, scores in enumerate(by_fold):
        own = expected(folds.without_hidden(y, fold))[folds.rows]
        np.testing.assert_allclose(scores, own - 1 / n_classes, atol=1e-3)
