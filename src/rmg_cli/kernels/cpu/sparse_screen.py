"""The screen for sparse rows: a block of queries is unpacked, and candidates stream past it.

Neighbours share their common words, which an inverted index would pay for one pair at a time.
"""

from typing import Any

import numpy as np
from scipy import sparse

from rmg_cli.kernels.backend import squared_norms
from rmg_cli.kernels.cpu.jit import kernel
from rmg_cli.kernels.cpu.search import insert
from rmg_cli.kernels.cpu.simd import (
    LANES,
    aligned_zeros,
    fma,
    lanes_at_most,
    load,
    load_one,
    lowest_bit,
    splat,
    store,
)
from rmg_cli.kernels.cpu.tiles import CANCELLATION_RATIO

_CHUNK = 2**18  # stored values of the candidates, which then stay in the cache


class SparseScreen:
    """A `Screen` of CSR rows. It leaves open only the rows that float32 cannot resolve."""

    worthwhile_share = 0.2

    def __init__(self, rows: sparse.csr_array) -> None:
        self.rows = rows
        self.squares = squared_norms(rows).astype(np.float32)

    def __call__(
        self, queries: np.ndarray, candidates: np.ndarray, margin: float, lists: Any
    ) -> np.ndarray:
        indices, distances = lists
        distances[queries] = np.inf
        own, padding = self._packed(queries), -len(queries) % LANES
        most_columns = min(LANES * int(np.diff(own[1]).max()), len(own[2]), self.rows.shape[1])
        workspace = (
            np.zeros(self.rows.shape[1], np.int32),
            aligned_zeros((1 + most_columns, LANES), np.float32),
            np.pad(self.squares[queries], (0, padding)),
            np.pad(distances[queries, -1], (0, padding), constant_values=-np.inf),
            np.empty(LANES, np.float32),
        )
        n_chunks = 1 + len(candidates) * self.rows.nnz // (self.rows.shape[0] * _CHUNK)
        for chunk in np.array_split(candidates, n_chunks):
            _stream(own, self._packed(chunk), self.squares, workspace, indices.T, distances.T)
        return queries[distances[queries, -1] < CANCELLATION_RATIO * self.squares[queries]]

    def _packed(self, which: np.ndarray) -> tuple[np.ndarray, ...]:
        part = self.rows[which]
        positions = part.indptr.astype(np.uint64), part.indices.astype(np.uint32)
        return which, *positions, part.data.astype(np.float32)


@kernel
def _stream(
    queries: tuple[np.ndarray, ...],
    candidates: tuple[np.ndarray, ...],
    squares: np.ndarray,
    workspace: tuple[np.ndarray, ...],
    indices: np.ndarray,
    distances: np.ndarray,
) -> None:
    """`places` maps each column that the block uses to a row of `table`, and the rest to row 0."""
    places, table, own_squares, worst, lane_distances = workspace
    rows, row_starts, row_columns, row_values = queries
    others, starts, columns, values = candidates
    zero = splat(np.float32(0))
    for first in range(0, len(rows), LANES):
        last, used = min(first + LANES, len(rows)), 0
        for query in range(first, last):
            for entry in range(row_starts[query], row_starts[query + 1]):
                if not places[row_columns[entry]]:
                    used += 1
                    places[row_columns[entry]] = used
                    store(table, used * LANES, zero)
                table[places[row_columns[entry]], query - first] = -2 * row_values[entry]

        for position in range(len(others)):
            other = others[position]
            # Four sums take turns, so that none waits for its last term.
            a, b, c, d = load(own_squares, first), load_one(squares, other), zero, zero
            for entry in range(starts[position], starts[position + 1]):
                shared = load(table, places[columns[entry]] * LANES)
                a, b, c, d = b, c, d, fma(shared, load_one(values, entry), a)
            total = (a + b) + (c + d)
            store(lane_distances, 0, total)
            lanes = lanes_at_most(total, load(worst, first))
            while lanes:
                lane = lowest_bit(lanes)
                lanes &= lanes - 1
                row = rows[first + lane]
                if row != other:
                    insert(indices, distances, row, other, max(lane_distances[lane], np.float32(0)))
                    worst[first + lane] = distances[-1, row]

        for entry in range(row_starts[first], row_starts[last]):
            places[row_columns[entry]] = 0
