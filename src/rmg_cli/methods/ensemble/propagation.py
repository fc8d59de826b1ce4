"""Carrying labels across a fused graph."""

import numpy as np
from scipy import sparse

from rmg_cli.graphs.fusion import FusedGraph
from rmg_cli.graphs.solvers import propagate
from rmg_cli.kernels.backend import Backend


def propagate_labels(
    graph: FusedGraph, labels: np.ndarray, n_classes: int, backend: Backend
) -> np.ndarray:
    """For each row, the chance (n, c) that a walk from it ends at a label of each class.

    A row that no label reaches gets zeros. A label stops only some of the walks that meet
    it, so that a wrong one can be outvoted.
    """
    known, n = labels >= 0, graph.weights.shape[0]
    degrees = graph.weights.sum(axis=1)
    flat = graph.nodes[known] * n_classes + labels[known]
    sources = np.bincount(flat, minlength=n * n_classes).reshape(n, n_classes) * degrees.mean()
    matrix = sparse.diags_array((1 + graph.leak) * degrees + sources.sum(axis=1)) - graph.weights
    scores = np.maximum(propagate(matrix.tocsr(), sources, backend, 1e-5)[0], 0)
    scores /= np.maximum(scores.sum(axis=1, keepdims=True), 1e-300)
    return scores[graph.nodes]


def cut_rate(graph: FusedGraph, rows: np.ndarray, scores: np.ndarray) -> float:
    """How often near ones among `rows` get different classes, as a mean over the classes."""
    classes, c = np.full(len(graph.nearest), -1), scores.shape[1]
    classes[graph.nodes[rows]] = scores.argmax(axis=1)
    own, others = np.broadcast_arrays(classes[:, None], classes[graph.nearest])
    both = (own >= 0) & (others >= 0)
    pairs, cut = (np.bincount(own[which], minlength=c) for which in (both, both & (own != others)))
    return float(np.mean((cut + 1) / (pairs + 1)))
