"""AutoSSL's last step when the class shares are known: moving borders to the graph's gaps."""

import numpy as np
from scipy import sparse

from rmg_cli.graphs.fusion import FusedGraph
from rmg_cli.graphs.mbo import volume_mbo
from rmg_cli.graphs.neighbours import KnnGraph
from rmg_cli.kernels.backend import Backend, Matrix
from rmg_cli.methods.ensemble.settings import Settings
from rmg_cli.methods.labels import one_hot

_MOST_FLAGS = 0.1  # of the columns


def is_continuous(rows: Matrix) -> bool:
    """Whether gaps between rows mean something. Flags and categories leave gaps everywhere."""
    if sparse.issparse(rows):
        return False
    low, high = rows.min(axis=0), rows.max(axis=0)
    is_flag = ((rows == low) | (rows == high)).all(axis=0) & (low < high)
    return bool(is_flag.mean() <= _MOST_FLAGS)


def with_plain_edges(
    X: Matrix, graph: FusedGraph, settings: Settings, backend: Backend
) -> sparse.csr_array:
    """The fused graph's weights, and some of the plain neighbour graph's."""
    distinct, fused = X[np.unique(graph.nodes, return_index=True)[1]], graph.weights
    plain = KnnGraph.build(distinct, settings.cut_neighbours, backend).weights()
    return fused / fused.sum() + settings.plain_edge_weight * plain / plain.sum()


def cut_classes(
    graph: FusedGraph,
    weights: sparse.csr_array,
    probabilities: np.ndarray,
    class_prior: np.ndarray,
    backend: Backend,
) -> np.ndarray:
    """One-hot classes (n, c) with the shares `class_prior`, by MBO from `probabilities`.

    A probability of 0 rules a class out, so labelled rows keep theirs.
    """
    start = graph.index.members @ probabilities
    # The cut counts equal rows once, and some classes may have more of them.
    node_prior = class_prior * start.mean(axis=0) / probabilities.mean(axis=0)
    logs = np.log(start, out=np.full_like(start, -np.inf), where=start > 0)
    scores, _ = volume_mbo(weights, logs, node_prior / node_prior.sum(), backend)
    return one_hot(scores.argmax(axis=1)[graph.nodes], len(class_prior))
