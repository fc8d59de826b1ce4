"""Conjugate gradients and diffusion, with one right-hand side in each vector lane."""

from typing import Any

import numpy as np

from rmg_cli.kernels.cpu.jit import inline, kernel
from rmg_cli.kernels.cpu.simd import (
    DOUBLE_LANES,
    LINE,
    aligned_zeros,
    fma,
    lanes_at_most,
    load,
    load_line,
    splat_like,
    store,
    where_less,
)


def lanes_of(dtype: type) -> int:
    return LINE // np.dtype(dtype).itemsize


def new_workspace(m: int, dtype: type) -> tuple[np.ndarray, ...]:
    """Workspace for `conjugate_gradients`: five arrays of m vectors, and two of m numbers."""
    return *aligned_zeros((5, m, lanes_of(dtype)), dtype), *np.zeros((2, m), dtype)


@inline
def _row_product(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, row: int, vectors: np.ndarray
) -> Any:
    # Two sums take turns, so that neither waits for its last term.
    total = waiting = splat_like(load_line(vectors, 0), 0)
    for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
        term = load_line(vectors, indices[entry])
        total, waiting = waiting, fma(splat_like(term, data[entry]), term, total)
    return total + waiting


@kernel
def conjugate_gradients(
    system: Any,
    rhs: np.ndarray,
    start: int,
    stop: int,
    tol: float,
    max_iter: int,
    workspace: tuple[np.ndarray, ...],
    solution: np.ndarray,
) -> int:
    """Solve for columns start to stop of `rhs` (B, m, c); return the most steps taken."""
    (base_starts, base_others, base_data), (starts, others, data), gamma, ridge = system
    n_graphs, m, _ = rhs.shape
    x, residual, direction, product, smoothed, inverse_diagonal, inverse_degree = workspace
    zero, lanes = splat_like(load_line(x, 0), 0), x.shape[1]
    most_steps = 0
    for graph in range(n_graphs):
        top = graph * m
        if gamma:
            for row in range(m):
                degree = 0.0
                for entry in range(starts[top + row], starts[top + row + 1]):
                    degree += data[entry]
                inverse_degree[row] = 1 / degree if degree > 0 else 0
        for row in range(m):
            diagonal = ridge
            for entry in range(base_starts[top + row], base_starts[top + row + 1]):
                diagonal += base_data[entry] * (base_others[entry] == row)
            if gamma:
                for entry in range(starts[top + row], starts[top + row + 1]):
                    other, value = others[entry], data[entry]
                    diagonal += gamma * value * ((other == row) - value * inverse_degree[other])
            inverse_diagonal[row] = 1 / diagonal if diagonal > 0 else 0

        for first in range(start, stop, lanes):
            count = min(lanes, stop - first)
            error = zero
            for row in range(m):
                for lane in range(lanes):
                    residual[row, lane] = rhs[graph, row, first + lane] if lane < count else 0
                scaled = load_line(residual, row) * splat_like(zero, inverse_diagonal[row])
                error = fma(scaled, load_line(residual, row), error)
                store(direction, row * lanes, scaled)
                store(x, row * lanes, zero)
            goal = error * splat_like(zero, tol * tol)

            steps = 0
            while lanes_at_most(error, goal) != (1 << lanes) - 1:
                steps += 1
                if steps > max_iter:
                    break
                if gamma:
                    for row in range(m):
                        mean = _row_product(starts, others, data, top + row, direction)
                        mean = mean * splat_like(zero, inverse_degree[row])
                        store(
                            smoothed,
                            row * lanes,
                            splat_like(zero, gamma) * (load_line(direction, row) - mean),
                        )
                curvature = zero
                for row in range(m):
                    total = _row_product(base_starts, base_others, base_data, top + row, direction)
                    if gamma:
                        total = total + _row_product(starts, others, data, top + row, smoothed)
                    total = fma(splat_like(zero, ridge), load_line(direction, row), total)
                    store(product, row * lanes, total)
                    curvature = fma(total, load_line(direction, row), curvature)
                # A lane that has converged stands still, so it does not depend on the others.
                step = where_less(goal, error, error / curvature, zero)
                step = where_less(zero, curvature, step, zero)
                new_error = zero
                for row in range(m):
                    left = fma(zero - step, load_line(product, row), load_line(residual, row))
                    store(residual, row * lanes, left)
                    new_error = fma(left * splat_like(zero, inverse_diagonal[row]), left, new_error)
                carry = where_less(goal, new_error, new_error / error, zero)
                error = new_error
                for row in range(m):
                    scaled = load_line(residual, row) * splat_like(zero, inverse_diagonal[row])
                    store(x, row * lanes, fma(step, load_line(direction, row), load_line(x, row)))
                    store(direction, row * lanes, fma(carry, load_line(direction, row), scaled))

            most_steps = max(most_steps, steps)
            for row in range(m):
                for lane in range(count):
                    solution[graph, row, first + lane] = x[row, lane]
    return most_steps


@kernel
def diffuse(
    step: Any,
    sources: np.ndarray,
    start: int,
    stop: int,
    n_steps: int,
    workspace: np.ndarray,
    U: np.ndarray,
) -> None:
    """Repeat  U ← step U + sources  in columns start to stop of U (n, c)."""
    starts, others, data = step
    old, new, inflow = workspace[0], workspace[1], workspace[2]
    for first in range(start, stop, DOUBLE_LANES):
        count = min(DOUBLE_LANES, stop - first)
        for row in range(len(U)):
            for lane in range(count):
                old[row, lane], inflow[row, lane] = U[row, first + lane], sources[row, first + lane]
        for _ in range(n_steps):
            for row in range(len(U)):
                at = row * DOUBLE_LANES
                store(new, at, _row_product(starts, others, data, row, old) + load(inflow, at))
            old, new = new, old
        for row in range(len(U)):
            for lane in range(count):
                U[row, first + lane] = old[row, lane]
