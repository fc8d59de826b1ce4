"""Coordinate descent on the dual of an SVM with the squared hinge loss (Hsieh et al. 2008).

Each step needs the one before it, so there is no version for CUDA.
"""

import numpy as np

from rmg_cli.kernels.cpu.jit import kernel

_SHUFFLER = 6364136223846793005  # Knuth's multiplier for random numbers


@kernel
def descend(
    gram: np.ndarray,
    y: np.ndarray,
    costs: np.ndarray,
    tol: float,
    max_passes: int,
    duals: np.ndarray,
    outputs: np.ndarray,
    order: np.ndarray,
) -> bool:
    """Minimise  ½ ‖w‖² + ½ b² + Σ costs_i max(0, 1 − y_i f_i)²,  and say whether it converged.

    The signed `duals` and `outputs` = gram · duals give the start, and are updated. Then b is the
    duals' sum, and f = outputs + b. `order` holds every row's number, and is shuffled.
    """
    n, bias, state = len(y), 0.0, 1
    for dual in duals:
        bias += dual
    n_open = n
    for _ in range(max_passes):
        whole, worst, kept = n_open == n, 0.0, 0
        for turn in range(n_open):
            state = state * _SHUFFLER + 1
            drawn = turn + ((state >> 33) & 0x7FFFFFFF) % (n_open - turn)
            i = order[drawn]
            order[drawn], order[turn] = order[turn], i
            slack = 1 - y[i] * (outputs[i] + bias)
            if costs[i] == 0 or (duals[i] == 0 and slack <= 0):
                continue  # it is not looked at again until the others have converged
            order[turn], order[kept] = order[kept], i
            kept += 1
            softness = 0.5 / costs[i]
            held, curvature = y[i] * duals[i], gram[i, i] + 1 + softness
            wanted = max(held + (slack - softness * held) / curvature, 0.0)
            violation = abs(wanted - held) * curvature
            worst = max(worst, violation)
            if violation > tol:
                change = y[i] * (wanted - held)
                duals[i] = y[i] * wanted
                bias += change
                row = gram[i]
                for j in range(n):
                    outputs[j] += change * row[j]
        if worst <= tol and whole:
            return True
        n_open = n if worst <= tol else kept
    return False
