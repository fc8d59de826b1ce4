"""Hashes of rows, for finding duplicates. They run on the host for every device."""

import numpy as np
from scipy import sparse

from rmg_cli.kernels.cpu.jit import inline, kernel


def row_hashes(X: np.ndarray | sparse.csr_array, rows: np.ndarray) -> np.ndarray:
    """64 bits for each of `rows`: equal for equal rows, and almost surely not for others.

    A row of zeros gets 0.
    """
    hashes = np.empty(len(rows), np.uint64)
    step = 2**16 if sparse.issparse(X) else max(1, 2**17 // X.shape[1])
    for start in range(0, len(rows), step):
        part, out = X[rows[start : start + step]], hashes[start : start + step]
        if sparse.issparse(part):
            bits = part.data.astype(np.float64).view(np.uint64)
            _hash_sparse(part.indptr.astype(np.int64), part.indices.astype(np.int64), bits, out)
        else:
            _hash_dense(np.ascontiguousarray(part, np.float64).view(np.uint64), out)
    return hashes


@inline
def _mix(bits: np.uint64, column: int) -> np.uint64:
    """Scramble a cell as SplitMix64 does; a zero of either sign gives 0, as if not stored."""
    mixed = bits + np.uint64(column + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31)) if bits << np.uint64(1) else np.uint64(0)


@kernel
def _hash_dense(bits: np.ndarray, hashes: np.ndarray) -> None:
    for row in range(len(hashes)):
        total = np.uint64(0)
        for column in range(bits.shape[1]):
            total += _mix(bits[row, column], column)
        hashes[row] = total


@kernel
def _hash_sparse(
    indptr: np.ndarray, columns: np.ndarray, bits: np.ndarray, hashes: np.ndarray
) -> None:
    for row in range(len(hashes)):
        total = np.uint64(0)
        for entry in range(indptr[row], indptr[row + 1]):
            total += _mix(bits[entry], columns[entry])
        hashes[row] = total
