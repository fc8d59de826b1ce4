"""The linear systems that carry labels across a graph."""

import warnings

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from rmg_cli.kernels.backend import Array, Backend, LinearSystem, Links

_RIDGE = 1e-6  # keeps anchors that no label reaches from making eq. (13) singular
_FAINT = 1e-3  # a row with scores below this fraction of the largest is solved for again
_ROUGH_TOL = 1e-2  # reached in a few steps, which float32 can take


def solve_sparse(
    matrix: sparse.sparray,
    rhs: np.ndarray,
    backend: Backend,
    tol: float = 1e-6,
    max_iter: int | None = None,
) -> np.ndarray:
    """Solve a symmetric positive semidefinite system for `rhs` (n, c); all is on the host."""
    return _solve_matrix(matrix, rhs, backend, tol, max_iter, is_rough=False)[0]


def propagate(
    matrix: sparse.csr_array,
    rhs: np.ndarray,
    backend: Backend,
    tol: float = 1e-6,
    max_iter: int | None = None,
    is_rough: bool = False,
) -> tuple[np.ndarray, int]:
    """`solve_sparse` for a Laplacian-like matrix and rhs ≥ 0, to `tol` for each row's own size.

    Scores can fade exponentially with the distance from a label, far below any tolerance, and
    still name a class. So the clear rows are fixed, and the faint ones solved for on their own.
    Returns the scores, and the solver's steps. `is_rough` is that of `LinearSystem`.
    """
    scores = np.zeros_like(rhs)
    rows, n_steps = np.arange(len(rhs)), 0
    while len(rows) and (unit := rhs.max()) > 1e-300:
        solution, steps = _solve_matrix(matrix, rhs / unit, backend, tol, max_iter, is_rough)
        n_steps += steps
        strength = solution.max(axis=1)
        faint = strength < _FAINT * strength.max()
        scores[rows[~faint]] = solution[~faint] * unit
        solution[faint] = 0
        matrix = matrix[faint]
        rhs = rhs[faint] - matrix @ np.maximum(solution, 0) * unit
        matrix, rows = matrix[:, faint], rows[faint]
    return scores, n_steps


def solve_anchor_labels(
    links: Links,
    m: int,
    labelled: Array,
    labels: Array,
    n_classes: int,
    gamma: float,
    tol: float,
    backend: Backend,
) -> Array:
    """The anchors' scores (B, m, c), eq. (13), given the `labels` of the rows `labelled`.

    L_r = G − G Λ⁻¹ G, with G = PᵀP, is applied and never formed.
    """
    xp, n_graphs = backend.xp, len(links.indices)
    known = Links(*(part.take(labelled, axis=2) for part in links))
    flat = (xp.arange(n_graphs)[:, None, None] * m + known.indices) * n_classes + labels
    rhs = xp.bincount(flat.ravel(), known.weights.ravel(), n_graphs * m * n_classes)
    coverage = min(1, len(labelled) / m)  # a few labels must be carried far, on faint residuals
    grams = backend.gram(known, m), backend.gram(links, m)
    system = LinearSystem(*grams, gamma, _RIDGE, is_rough=tol >= _ROUGH_TOL)
    return _solve(system, rhs.reshape(n_graphs, m, n_classes), backend, tol * coverage, None)[0]


def _solve_matrix(
    matrix: sparse.sparray,
    rhs: np.ndarray,
    backend: Backend,
    tol: float,
    max_iter: int | None,
    is_rough: bool,
) -> tuple[np.ndarray, int]:
    csr, rhs = backend.to_csr(matrix), backend.asarray(rhs, np.float64)[None]
    solution, steps = _solve(LinearSystem(csr, csr, is_rough=is_rough), rhs, backend, tol, max_iter)
    return backend.to_host(solution)[0], steps


def _solve(
    system: LinearSystem, rhs: Array, backend: Backend, tol: float, max_iter: int | None
) -> tuple[Array, int]:
    max_iter = max_iter or 10 * rhs.shape[1] + 100
    solution, steps = backend.solve(system, rhs, tol, max_iter)
    if steps > max_iter:
        warnings.warn(
            f"the solver stopped after {max_iter} steps, before it reached tol={tol}",
            ConvergenceWarning,
            stacklevel=2,
        )
    return solution, min(steps, max_iter)
