"""The leading axes of a sparse matrix, by the randomised method of Halko, Martinsson and Tropp.

It gives what scikit-learn's does, but on several threads and with no tall factorisation.
"""

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state, gen_batches

from rmg_cli.kernels.cpu.threads import in_order
from rmg_cli.kernels.serial_blas import serial_blas

_SPARE_AXES, _POWER_STEPS = 10, 2
_BLOCK_COLUMNS, _BLOCK_ROWS = 64, 4096  # few enough for the processor's cache
_NEGLIGIBLE = 1e-10  # of the largest eigenvalue; smaller ones come from rounding


@serial_blas()
def leading_axes(A: sparse.csr_array, count: int, n_threads: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest `count` singular values of A (n, m), and their axes (m, count), in float32."""

    def times(matrix: sparse.csr_array, dense: np.ndarray) -> np.ndarray:
        blocks = gen_batches(dense.shape[1], _BLOCK_COLUMNS)
        return np.hstack([*in_order(lambda block: matrix @ dense[:, block], blocks, n_threads)])

    def eigen(tall: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Its singular values and right singular vectors, the largest first."""

        def square(rows: slice) -> np.ndarray:
            return (block := tall[rows].astype(np.float64)).T @ block

        gram = sum(in_order(square, gen_batches(len(tall), _BLOCK_ROWS), n_threads))
        values, vectors = np.linalg.eigh(gram)
        return np.sqrt(np.maximum(values[::-1], _NEGLIGIBLE * values[-1])), vectors[:, ::-1]

    def whitening(tall: np.ndarray) -> np.ndarray:
        """The small matrix that makes its columns orthonormal."""
        lengths, vectors = eigen(tall)
        return (vectors / lengths).astype(np.float32)

    transposed, size = A.T.tocsr(), min(count + _SPARE_AXES, *A.shape)
    left = check_random_state(0).normal(size=(A.shape[0], size)).astype(np.float32)
    for _ in range(_POWER_STEPS):
        left = times(A, times(transposed, left))
        left = left @ whitening(left)
    right = times(transposed, left)
    to_basis = whitening(right)
    strengths, vectors = eigen(times(A, right) @ to_basis)
    return strengths[:count], right @ (to_basis @ vectors[:, :count]).astype(np.float32)
