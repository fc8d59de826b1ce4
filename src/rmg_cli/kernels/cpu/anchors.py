"""The passes over an anchor graph's rows: cluster means, PᵀP, P F and entries of P Pᵀ."""

import numpy as np

from rmg_cli.kernels.cpu.jit import kernel

AT_ONCE = 4  # features, so that rows of one cluster do not wait on a single sum


@kernel
def cluster_means(
    points: np.ndarray,
    columns: np.ndarray,
    clusters: np.ndarray,
    inertia: int,
    start: int,
    stop: int,
    sums: np.ndarray,
    means: np.ndarray,
) -> None:
    """Move features start to stop of `means` (B, w, m); `sums` is float64 (AT_ONCE + 1, m)."""
    n, m = points.shape[1], means.shape[2]
    for graph in range(len(columns)):
        for cluster in range(m):
            sums[AT_ONCE, cluster] = inertia
        for row in range(n):
            sums[AT_ONCE, np.uint32(clusters[graph, row])] += 1
        for first in range(start, stop, AT_ONCE):
            a, b, c, d = (
                np.uint32(columns[graph, first]),
                np.uint32(columns[graph, min(first + 1, stop - 1)]),
                np.uint32(columns[graph, min(first + 2, stop - 1)]),
                np.uint32(columns[graph, min(first + 3, stop - 1)]),
            )
            for cluster in range(m):
                sums[0, cluster] = sums[1, cluster] = sums[2, cluster] = sums[3, cluster] = 0
            for row in range(n):
                own = np.uint32(clusters[graph, row])
                sums[0, own] += points[a, row]
                sums[1, own] += points[b, row]
                sums[2, own] += points[c, row]
                sums[3, own] += points[d, row]
            for feature in range(first, min(first + AT_ONCE, stop)):
                totals, moved = sums[feature - first], means[graph, feature]
                for cluster in range(m):
                    total = totals[cluster] + (inertia * moved[cluster] if inertia else 0)
                    size = sums[AT_ONCE, cluster]
                    moved[cluster] = total / size if size > 0 else np.inf


@kernel
def gram(
    indices: np.ndarray,
    weights: np.ndarray,
    workspace: tuple[np.ndarray, ...],
    blocks: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Fill `blocks` with each graph's PᵀP: sort the links by anchor, then sum anchor by anchor."""
    ends, linked_rows, linked_weights, seen_at, sums = workspace
    indptr, others, data = blocks
    n_graphs, r, n = indices.shape
    m = len(sums)
    filled = indptr[0] = 0
    for graph in range(n_graphs):
        own_indices, own_weights = indices[graph], weights[graph]
        for anchor in range(m):
            ends[anchor], seen_at[anchor] = 0, -1
        for rank in range(r):
            for row in range(n):
                ends[np.uint32(own_indices[rank, row])] += 1
        total = 0
        for anchor in range(m):
            ends[anchor], total = total, total + ends[anchor]
        for row in range(n):
            for rank in range(r):
                linked = np.uint32(own_indices[rank, row])
                end = np.uint64(ends[linked])
                linked_rows[end], linked_weights[end] = row, own_weights[rank, row]
                ends[linked] += 1

        begin = 0
        for anchor in range(m):
            first = filled
            for link in range(np.uint64(begin), np.uint64(ends[anchor])):
                member, weight = np.uint32(linked_rows[link]), np.float64(linked_weights[link])
                for rank in range(r):
                    other = np.uint32(own_indices[rank, member])
                    sums[other] += weight * own_weights[rank, member]
                    # Written always and kept only when new: a branch here would be a coin toss.
                    others[np.uint64(filled)] = other
                    filled += seen_at[other] != anchor
                    seen_at[other] = anchor
            for entry in range(np.uint64(first), np.uint64(filled)):
                other = np.uint32(others[entry])
                data[entry], sums[other] = sums[other], 0
            begin = ends[anchor]
            indptr[graph * m + anchor + 1] = filled


@kernel
def add_row_scores(
    indices: np.ndarray, weights: np.ndarray, values: np.ndarray, scores: np.ndarray
) -> None:
    n_graphs, r, n = indices.shape
    for graph in range(n_graphs):
        for rank in range(r):
            for row in range(n):
                anchor, weight = np.uint32(indices[graph, rank, row]), weights[graph, rank, row]
                for label in range(scores.shape[1]):
                    scores[row, label] += weight * values[graph, anchor, label]


@kernel
def row_products(
    columns: np.ndarray,
    values: np.ndarray,
    others: np.ndarray,
    start: int,
    stop: int,
    dense: np.ndarray,
    products: np.ndarray,
) -> None:
    entries = range(columns.shape[1])
    for row in range(start, stop):
        for entry in entries:
            dense[columns[row, entry]] += values[row, entry]
        for position in range(others.shape[1]):
            other = np.uint32(others[row, position])
            a = b = c = d = np.float32(0)  # the sums take turns, so none waits for its last term
            for entry in entries:
                term = dense[np.uint32(columns[other, entry])] * values[other, entry]
                a, b, c, d = b, c, d, a + term
            products[row, position] = (a + b) + (c + d)
        for entry in entries:
            dense[columns[row, entry]] = 0
