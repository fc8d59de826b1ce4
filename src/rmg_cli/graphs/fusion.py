"""One strong graph from many weak ones: near rows are joined if they often share an anchor."""

from dataclasses import dataclass
from itertools import chain, islice
from typing import Self

import numpy as np
from scipy import sparse

from rmg_cli.arrays.points import Points
from rmg_cli.arrays.scaled_matrix import ScaledMatrix
from rmg_cli.graphs.anchors import AnchorGraphs, AnchorPlan, build_anchor_graphs
from rmg_cli.graphs.neighbours import NeighbourIndex, group_duplicates, neighbour_matrix
from rmg_cli.graphs.search import nearest_others
from rmg_cli.kernels.backend import Array, Backend, Links, Matrix

_HELD_TOGETHER = 8  # graphs, whose links take most of the memory


@dataclass(frozen=True, kw_only=True)
class FusionSettings:
    n_graphs: int = 40
    n_columns: int | None = None  # for each anchor graph; None is 4√d, up to 0.7 d
    max_anchors: int = 1000
    n_neighbors: int = 8  # the edges that each node chooses
    candidates_per_edge: int = 4  # near rows that are scored for each edge that is kept
    affinity_power: int = 3  # so that a row's surest edges dominate
    one_sided_weight: float = 0.25  # of an edge that one end chose, against one that both chose
    leak: float = 1e-3  # the chance that a walk ends at each step, which bounds the solver's steps
    exact_rows: int = 25_000  # with more, the search for near rows is approximate


@dataclass(frozen=True)
class FusedGraph:
    """A graph with a node for each distinct row, on the host."""

    weights: sparse.csr_array  # symmetric
    nodes: np.ndarray  # each row's node
    nearest: np.ndarray  # each node's few nearest others
    index: NeighbourIndex
    leak: float

    @classmethod
    def build(
        cls, X: Matrix, settings: FusionSettings, rng: np.random.Generator, backend: Backend
    ) -> Self:
        shuffled = rng.permutation(X.shape[0])  # ties must not follow the order of the file
        firsts, groups = group_duplicates(X, shuffled, backend)
        rows, n, matrix = shuffled[firsts], len(firsts), ScaledMatrix.fit(X, backend)
        k = int(settings.n_neighbors)
        if n > 1:
            count = min(settings.candidates_per_edge * k, n - 1)
            near, distances, order = nearest_others(
                matrix.host_rows(rows), count, backend, settings.exact_rows, k
            )
        else:
            near, distances, order = np.zeros((1, 1), int), np.ones((1, 1), np.float32), groups[:1]
        # Nodes are numbered so that neighbours lie close in memory.
        numbers, k = np.argsort(order), min(k, near.shape[1])
        rows, near, distances = rows[order], numbers.astype(np.int32)[near[order]], distances[order]
        nodes = numbers[groups[np.argsort(shuffled)]]

        plan = AnchorPlan.draw(
            X,
            rng,
            n_graphs=settings.n_graphs,
            n_columns=settings.n_columns or _usual_columns(X.shape[1], matrix.scaling.sparse),
            n_anchors=min(max(int(0.3 * n), 3), settings.max_anchors),
        )
        affinity = _fused_affinity(matrix.points(), plan, rows, near)
        weights = _edges(affinity, near, distances, k, settings)
        chosen = near[:, :k], distances[:, :k]
        index = NeighbourIndex.build(matrix.scaling, matrix.host_rows(rows), nodes, *chosen, k)
        return cls(weights, nodes, near[:, :5].copy(), index, settings.leak)


def _usual_columns(d: int, sparse_rows: bool) -> int:
    # A small fraction of the columns of a sparse row would mostly all be zero.
    usual = 0.7 * d if sparse_rows else min(4 * d**0.5, 0.7 * d)
    return max(int(usual), min(d, 3))


def _edges(
    affinity: np.ndarray, near: np.ndarray, distances: np.ndarray, k: int, settings: FusionSettings
) -> sparse.csr_array:
    """Keep each row's k best candidates, and weaken the edges that are not mutual."""
    strength = affinity / np.maximum(affinity.max(axis=1, keepdims=True), 1e-30) + 1e-3
    strength **= settings.affinity_power
    # Distance decides among rows that the anchors cannot tell apart.
    bandwidth = np.maximum(distances[:, k - 1 : k], 1e-30)
    strength *= np.exp(-np.minimum(distances, 20 * bandwidth) / (2 * bandwidth))
    best = np.argsort(-strength, axis=1, kind="stable")[:, :k]
    near, strength = (np.take_along_axis(part, best, 1) for part in (near, strength))
    chosen = neighbour_matrix(near, (strength / strength[:, :1]).astype(np.float64), len(near))
    back, one_sided = chosen.T.tocsr(), settings.one_sided_weight
    return one_sided * (chosen + back) + (1 - 2 * one_sided) * (chosen * back).sqrt()


def _fused_affinity(
    points: Points, plan: AnchorPlan, rows: np.ndarray, near: np.ndarray
) -> np.ndarray:
    """The sum over the graphs of P Λ⁻¹ Pᵀ, between each of `rows` and its `near` ones only."""
    backend, m = points.backend, plan.n_anchors
    xp, wanted = backend.xp, backend.asarray(rows)

    def normalise(_: AnchorGraphs, links: Links, worker: Backend) -> list[tuple[Array, Array]]:
        """The links of P Λ^(−½) for each graph of a batch."""
        indices, weights = (part.take(wanted, axis=2) for part in links)
        anchors = indices + m * xp.arange(len(indices), dtype=np.int32)[:, None, None]
        loads = xp.bincount(anchors.ravel(), weights.ravel())
        weights /= xp.sqrt(loads + 1e-9).astype(np.float32)[anchors]
        return list(zip(indices, weights, strict=True))

    def products(group: list[tuple[Array, Array]]) -> Array:
        indices, weights = zip(*group, strict=True)
        columns = backend.asarray(xp.concatenate(indices).T)
        columns += m * (xp.arange(columns.shape[1], dtype=np.int32) // plan.n_neighbors)
        values = backend.asarray(xp.concatenate(weights).T)
        return backend.row_products(columns, values, len(group) * m, others)

    graphs = chain.from_iterable(build_anchor_graphs(points, plan, normalise))
    others, affinity = backend.asarray(near), xp.zeros(near.shape, np.float32)
    for _ in range(0, len(plan.columns), _HELD_TOGETHER):
        affinity += products(list(islice(graphs, _HELD_TOGETHER)))
    return backend.to_host(affinity)
