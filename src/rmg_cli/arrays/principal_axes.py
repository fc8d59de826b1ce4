"""Standardised rows and their principal axes, both measured on a sample."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from rmg_cli.arrays.scaling import Scaling
from rmg_cli.kernels.backend import Matrix

_SAMPLE = 8192  # rows
_SPARSE_COLUMNS = 2048  # the axes of sparse rows use only this many, the heaviest


def principal_axes(
    X: Matrix, scaling: Scaling, n_axes: int, rng: np.random.Generator
) -> tuple[Scaling, Matrix]:
    """`scaling` standardised, and the axes (d, p), widest first; sparse if the rows stay so."""
    sample = scaling.in_form(X[rng.permutation(X.shape[0])[:_SAMPLE]])
    scaling = scaling.standardised(sample)
    return scaling, leading_axes(scaling.clipped(sample).astype(np.float32), n_axes, rng)


def leading_axes(rows: Matrix, n_axes: int, rng: np.random.Generator) -> Matrix:
    """The directions (d, p) in which `rows` reach farthest from the origin."""
    if not sparse.issparse(rows):
        return _singular_vectors(rows, n_axes, rng)
    used = np.argsort(-rows.power(2).sum(axis=0), kind="stable")[:_SPARSE_COLUMNS]
    choice = sparse.eye_array(rows.shape[1], dtype=np.float32, format="csc")[:, used].tocsr()
    return choice @ sparse.csr_array(_singular_vectors(rows @ choice, n_axes, rng))


def _singular_vectors(rows: Matrix, n_axes: int, rng: np.random.Generator) -> np.ndarray:
    count, seed = min(n_axes, *rows.shape), rng.integers(2**31)
    _, singular_values, axes = randomized_svd(rows, count, n_iter=1, random_state=seed)
    return axes[singular_values >= 1e-4 * singular_values[0]].T.copy()
