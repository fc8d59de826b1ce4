"""One strong graph from many weak ones: near rows are joined if they often share an anchor."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from rmg_cli.graphs.anchors import AnchorGraphs, AnchorPlan, build_anchor_graphs
from rmg_cli.graphs.cells import near_neighbours
from rmg_cli.graphs.neighbours import NeighbourIndex, neighbour_matrix
from rmg_cli.graphs.points import Frame, Matrix, Points, group_twins
from rmg_cli.graphs.solvers import propagate
from rmg_cli.kernels.backend import Array, Backend, Links
from rmg_cli.kernels.overlap import overlaps

_CANDIDATES = 4  # near rows that are scored for each edge that is kept
_POWER = 3  # of the fused affinity, so that a row's surest edges dominate
_ONE_SIDED = 0.25  # the weight of an edge that only one end chose, against one that both chose
_MOST_ANCHORS = 1000
_LEAK = 1e-3  # the chance that a walk ends at each step, which bounds the solver's steps


@dataclass(frozen=True)
class FusedGraph:
    """A graph with a node for each distinct row, on the host."""

    weights: sparse.csr_array  # symmetric
    nodes: np.ndarray  # each row's node
    nearest: np.ndarray  # each node's few nearest others
    index: NeighbourIndex

    @classmethod
    def of(
        cls,
        X: Matrix,
        rng: np.random.Generator,
        backend: Backend,
        *,
        n_graphs: int = 40,
        n_columns: int | None = None,
        k: int = 8,
    ) -> Self:
        """Fuse `n_graphs` anchor graphs on `n_columns` each; every node chooses k edges."""
        shuffled = rng.permutation(X.shape[0])  # ties must not follow the order of the file
        firsts, groups = group_twins(X, shuffled)
        rows, n, frame = shuffled[firsts], len(firsts), Frame.of(X)
        if n > 1:
            count = min(_CANDIDATES * int(k), n - 1)
            rows, near, distances = near_neighbours(X, rows, count, frame, rng, backend)
        else:
            near, distances = np.zeros((1, 1), np.int32), np.ones((1, 1), np.float32)
        nodes = np.empty(X.shape[0], int)
        nodes[rows] = np.arange(n)
        nodes[shuffled] = nodes[shuffled[firsts]][groups]
        k = min(int(k), near.shape[1])

        plan = AnchorPlan.draw(
            X,
            rng,
            n_graphs=n_graphs,
            n_columns=n_columns or _usual_columns(X.shape[1], frame),
            n_anchors=min(max(int(0.3 * n), 3), _MOST_ANCHORS),
        )
        points = frame.place(X, backend)
        weights = _edges(_fused_affinity(points, plan, rows, near), near, distances, k)
        index = NeighbourIndex.of(frame, points.take(rows), nodes, near[:, :k], distances[:, :k], k)
        return cls(weights, nodes, near[:, :5].copy(), index)

    def spread(self, labels: np.ndarray, n_classes: int, backend: Backend) -> np.ndarray:
        """For each row, the chance (n, c) that a walk from it ends at a label of each class.

        A row that no label reaches gets zeros. A label stops only some of the walks that meet
        it, so that a wrong one can be outvoted.
        """
        known, n = labels >= 0, self.weights.shape[0]
        degrees = self.weights.sum(axis=1)
        cells = self.nodes[known] * n_classes + labels[known]
        pull = np.bincount(cells, minlength=n * n_classes).reshape(n, n_classes) * degrees.mean()
        matrix = sparse.diags_array((1 + _LEAK) * degrees + pull.sum(axis=1)) - self.weights
        scores = np.maximum(propagate(matrix.tocsr(), pull, backend, 1e-5)[0], 0)
        scores /= np.maximum(scores.sum(axis=1, keepdims=True), 1e-300)
        return scores[self.nodes]

    def roughness(self, rows: np.ndarray, scores: np.ndarray) -> float:
        """How often near ones among `rows` get different classes, as a mean over the classes."""
        classes, c = np.full(len(self.nearest), -1), scores.shape[1]
        classes[self.nodes[rows]] = scores.argmax(axis=1)
        own, others = np.broadcast_arrays(classes[:, None], classes[self.nearest])
        both = (own >= 0) & (others >= 0)
        pairs, cut = (
            np.bincount(own[which], minlength=c) for which in (both, both & (own != others))
        )
        return float(np.mean((cut + 1) / (pairs + 1)))


def _usual_columns(d: int, frame: Frame) -> int:
    # A small share of the columns of a sparse row would mostly all be zero.
    usual = 0.7 * d if frame.centre is None else min(4 * d**0.5, 0.7 * d)
    return max(int(usual), min(d, 3))


def _edges(
    affinity: np.ndarray, near: np.ndarray, distances: np.ndarray, k: int
) -> sparse.csr_array:
    """Keep each row's k best candidates, and weaken the edges that are not mutual."""
    strength = affinity / np.maximum(affinity.max(axis=1, keepdims=True), 1e-30) + 1e-3
    strength **= _POWER
    # Distance decides among rows that the anchors cannot tell apart.
    reach = np.maximum(distances[:, k - 1 : k], 1e-30)
    strength *= np.exp(-np.minimum(distances, 20 * reach) / (2 * reach))
    best = np.argsort(-strength, axis=1, kind="stable")[:, :k]
    near, strength = (np.take_along_axis(part, best, 1) for part in (near, strength))
    chosen = neighbour_matrix(near, (strength / strength[:, :1]).astype(np.float64), len(near))
    back = chosen.T.tocsr()
    return _ONE_SIDED * (chosen + back) + (1 - 2 * _ONE_SIDED) * (chosen * back).sqrt()


def _fused_affinity(
    points: Points, plan: AnchorPlan, rows: np.ndarray, near: np.ndarray
) -> np.ndarray:
    """The sum over the graphs of P Λ⁻¹ Pᵀ, between each of `rows` and its `near` ones only."""
    backend, m = points.backend, plan.n_anchors
    xp, wanted = backend.xp, backend.asarray(rows)

    def halve(_: AnchorGraphs, links: Links, own: Backend) -> tuple[Array, Array]:
        """P Λ^(−½) for a batch of graphs, side by side."""
        indices, weights = (part.take(wanted, axis=2) for part in links)
        anchors = indices + m * xp.arange(len(indices), dtype=np.int32)[:, None, None]
        loads = xp.bincount(anchors.ravel(), weights.ravel())
        weights /= xp.sqrt(loads + 1e-9).astype(np.float32)[anchors]
        return anchors.reshape(-1, len(rows)).T, weights.reshape(-1, len(rows)).T

    shape = (len(rows), len(plan.columns) * plan.n_neighbors)
    columns, values, filled = xp.empty(shape, np.int32), xp.empty(shape, np.float32), 0
    for anchors, weights in build_anchor_graphs(points, plan, halve):
        place = slice(filled, filled + anchors.shape[1])
        columns[:, place], values[:, place] = anchors + filled // plan.n_neighbors * m, weights
        filled = place.stop
    width = len(plan.columns) * m
    return backend.to_host(overlaps(columns, values, width, backend.asarray(near), backend))
