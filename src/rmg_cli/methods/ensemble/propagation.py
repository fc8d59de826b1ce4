"""Carrying labels across a fused graph."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy import sparse

from rmg_cli.graphs.fusion import FusedGraph
from rmg_cli.graphs.solvers import propagate
from rmg_cli.kernels.backend import Backend
from rmg_cli.methods.ensemble.folds import Folds, centred
from rmg_cli.methods.ensemble.settings import Settings

_BLOCK = 16  # right-hand sides in one solve, or a multiple of this on a small graph
_ROUGH = 1e-4  # a tolerance and a leak that float32 can serve
_ENTRIES = 2**20  # of those right-hand sides


def propagate_folds(
    graph: FusedGraph,
    labels: np.ndarray,
    folds: Folds,
    wanted: Sequence[int],
    settings: Settings,
    backend: Backend,
) -> tuple[np.ndarray | None, list[np.ndarray]]:
    """For each row, the chance (n, c) that a walk from it ends at a label of each class.

    Returns that from all labels, if fold 0 is `wanted`, and the `centred` scores of those folds.
    A row that no label reaches gets zeros.
    """
    c = len(folds.counts)
    nodes = {fold: graph.nodes[folds.rows] if fold else graph.nodes for fold in wanted}
    scores = {fold: np.empty((len(own), c), np.float32) for fold, own in nodes.items()}

    def solve(task: tuple[int, int], worker: Backend) -> None:
        fold, first = task
        seen, count = folds.without_hidden(labels, fold), min(step, c - first)
        # All other classes share one column, which the row's total needs.
        seen = np.where(seen < 0, -1, np.minimum((seen - first) % c, count))
        chances = _chances(graph, seen, settings.tolerance, worker)
        scores[fold][:, first : first + count] = chances[nodes[fold], :count]

    width = _BLOCK * max(1, _ENTRIES // (_BLOCK * len(graph.nearest)))
    step = c if c <= width else width - 1
    list(backend.map(solve, product(wanted, range(0, c, step))))
    whole = scores.get(0)
    return whole, [centred(own if fold else own[folds.rows]) for fold, own in scores.items()]


def _chances(graph: FusedGraph, labels: np.ndarray, tol: float, backend: Backend) -> np.ndarray:
    """A label stops only some of the walks that meet it, so that a wrong one can be outvoted."""
    known, degrees = labels >= 0, graph.weights.sum(axis=1)
    sources = np.zeros((len(degrees), labels.max() + 1))
    np.add.at(sources, (graph.nodes[known], labels[known]), degrees.mean())
    matrix = sparse.diags_array((1 + graph.leak) * degrees + sources.sum(axis=1)) - graph.weights
    is_rough = min(tol, graph.leak) >= _ROUGH  # the leak bounds the condition number
    scores = np.maximum(propagate(matrix.tocsr(), sources, backend, tol, None, is_rough)[0], 0)
    scores /= np.maximum(scores.sum(axis=1, keepdims=True), 1e-300)
    return scores


def cut_rate(graph: FusedGraph, folds: Folds, predicted: np.ndarray) -> float:
    """How often near rows of the sample get different classes, as a mean over the classes."""
    classes, c = np.full(len(graph.nearest), -1), len(folds.counts)
    classes[graph.nodes[folds.rows]] = predicted
    nodes = np.flatnonzero(classes >= 0)
    own, others = np.broadcast_arrays(classes[nodes, None], classes[graph.nearest[nodes]])
    both = others >= 0
    pairs, cut = (np.bincount(own[which], minlength=c) for which in (both, both & (own != others)))
    return float(np.mean((cut + 1) / (pairs + 1)))
