"""The Laplacian support vector machine, trained in the primal (Melacci and Belkin 2011)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from rmg_cli.kernels.backend import Array, Backend, Matrix
from rmg_cli.kernels.serial_blas import serial_blas
from rmg_cli.methods.docstrings import inherit_docs
from rmg_cli.methods.kernel.manifold import SINGULAR_ADVICE, ManifoldMethod
from rmg_cli.methods.kernel.margins import MarginMethod, signs
from rmg_cli.methods.kernel.newton import Function, newton
from rmg_cli.methods.labels import UNLABELLED

# A regression with no bias: from the active rows and k columns of targets for them, to the
# coefficients and the outputs (l, k) on all the labelled rows.
_Solve: TypeAlias = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


@inherit_docs
@dataclass(kw_only=True, eq=False, repr=False)
class LapSVM(ManifoldMethod, MarginMethod):
    """A kernel SVM whose outputs are kept smooth over a nearest-neighbour graph.

    For each class against the rest, Newton's method minimises
    Σ_labelled max(0, 1 − y_i f(x_i))² + ridge ‖f‖² + smoothing · fᵀ L f.  The bias is free.

    Parameters
    ----------
    ridge : float
        Melacci and Belkin's γ_A. It is 1 / 2C for an SVM's C.
    smoothing : float
        Their γ_I. At 0 the unlabelled rows play no part.

    References
    ----------
    .. [1] Belkin, Niyogi and Sindhwani (2006). Manifold regularization. JMLR 7.
    .. [2] Melacci and Belkin (2011). Laplacian support vector machines trained in the primal.
           JMLR 12.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from rmg_cli import LapSVM
    >>> X, y = load_digits(return_X_y=True)
    >>> y[180:] = -1
    >>> LapSVM().fit(X, y).transduction_[-3:]
    array([8, 9, 8])
    """

    ridge: float = 0.005
    smoothing: float = 0.01
    n_neighbors: int = 10
    kernel: str = "rbf"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0
    n_landmarks: str | int | None = "auto"
    random_state: Any = None
    device: str = "cpu"
    n_jobs: int | None = None

    _square_copies = 6  # if nearly every row is labelled

    @serial_blas()
    def _fit_scores(self, X: Matrix, labels: np.ndarray, backend: Backend) -> np.ndarray:
        K, R, exact = self._normal_equations(X, labels, 0, backend)
        known = np.flatnonzero(labels != UNLABELLED)
        labelled = K.X[backend.asarray(known)].astype(np.float64, copy=False)

        def train(solve: _Solve) -> tuple[np.ndarray, np.ndarray]:
            def train_one(y: np.ndarray, _: Backend) -> Function:
                zeros = np.zeros(len(y))
                return newton(partial(_with_free_bias, solve, y), y, zeros + 1, zeros, zeros)

            found = backend.map(train_one, signs(labels[known], len(self.classes_)))
            coefficients, biases, _ = zip(*found, strict=True)
            return np.column_stack(coefficients), np.array(biases)

        if len(known) > len(R):
            whole = R + labelled.T @ labelled
            solve = partial(_by_landmark, labelled, R, whole, backend)
            self._coefficients, self._biases = train(solve)
        else:
            # α is a sum of one vector for each labelled row, which all steps and classes share.
            sources = labelled.T
            if exact:
                sources = backend.asarray(np.arange(len(R))[:, None] == known, np.float64)
            basis = backend.solve_dense(R, sources, SINGULAR_ADVICE)
            gram = labelled @ backend.asarray(basis)
            weights, self._biases = train(partial(_by_labelled_row, gram, backend))
            self._coefficients = basis @ weights
        return self._scores(backend.to_host(K.apply(self._unbiased)))


def _with_free_bias(solve: _Solve, y: np.ndarray, active: np.ndarray) -> Function:
    """Regress y and the constant 1. The best bias makes the residuals of y − bias sum to 0."""
    targets = np.column_stack([y[active], np.ones(len(active))])
    coefficients, outputs = solve(active, targets)
    of_y, of_ones = (targets - outputs[active]).sum(axis=0)
    bias = of_y / of_ones
    return Function(coefficients @ [1, -bias], bias, outputs @ [1, -bias] + bias)


def _by_labelled_row(
    gram: Array, backend: Backend, active: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Kernel ridge regression, where `gram` (l, l) is the kernel as the graph has deformed it."""
    rows, weights = backend.asarray(active), np.zeros((len(gram), targets.shape[1]))
    system = gram[rows[:, None], rows] + backend.xp.eye(len(rows))
    weights[active] = backend.solve_dense(system, backend.asarray(targets), SINGULAR_ADVICE)
    return weights, backend.to_host(gram @ backend.asarray(weights))


def _by_landmark(
    labelled: Array,
    R: Array,
    whole: Array,
    backend: Backend,
    active: np.ndarray,
    targets: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Ridge regression on the kernel values (l, m), with the penalty αᵀ R α.

    `whole` is the system when every row is active, as in each class's first step.
    """
    is_whole = len(active) == len(labelled)
    rows = labelled if is_whole else labelled[backend.asarray(active)]
    system = whole if is_whole else R + rows.T @ rows
    alpha = backend.solve_dense(system, rows.T @ backend.asarray(targets), SINGULAR_ADVICE)
    return alpha, backend.to_host(labelled @ backend.asarray(alpha))
