"""Newton's method for an SVM with the squared hinge loss, in the primal (Chapelle 2007).

It minimises  Σ cost_i max(0, 1 − y_i f_i)²  plus a quadratic penalty. Each step is a regression,
under that penalty, on the *active* rows, which are those inside the margin. If β holds that
regression's residuals times their costs, the penalty is βᵀ f, so it is never needed by itself.
"""

import warnings
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.optimize import brentq
from sklearn.exceptions import ConvergenceWarning

_MAX_STEPS = 200
_ROUNDING = 1e-7  # a row this near the margin may count as on either side


class Function(NamedTuple):
    coefficients: np.ndarray  # in whatever basis the regression uses
    bias: float
    outputs: np.ndarray  # f on all the rows, with the bias


Regression: TypeAlias = Callable[[np.ndarray], Function]  # from the positions of the active rows


def newton(
    regression: Regression, y: np.ndarray, costs: np.ndarray, beta: np.ndarray, f: np.ndarray
) -> Function:
    """The optimum for targets y of ±1, starting from β and its outputs f, which may be zeros."""
    for _ in range(_MAX_STEPS):
        margins = np.where(costs > 0, y * f, np.inf)
        active = margins <= max(1, margins.min())  # never empty
        found = regression(np.flatnonzero(active))
        slack = 1 - y * found.outputs
        if (np.where(active, -slack, slack)[costs > 0] < _ROUNDING).all():
            return found  # the same rows are active again
        to_f, to_beta = found.outputs - f, active * costs * y * slack - beta
        step = line_search(costs, 1 - y * f, y * to_f, beta @ to_f, to_beta @ to_f)
        if step == 0:
            return found
        f, beta = f + step * to_f, beta + step * to_beta
    message = "Newton's method stopped before it converged: raise ridge, or lower C"
    warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return found


def line_search(
    costs: np.ndarray, slack: np.ndarray, gain: np.ndarray, slope: float, curvature: float
) -> float:
    """The t in [0, 1] that minimises  Σ cost max(0, slack − t gain)² + 2 t slope + t² curvature."""

    def derivative(t: float) -> float:
        return slope + t * curvature - (costs * gain) @ np.maximum(slack - t * gain, 0)

    if derivative(1) <= 0:
        return 1
    return brentq(derivative, 0, 1) if derivative(0) < 0 else 0
