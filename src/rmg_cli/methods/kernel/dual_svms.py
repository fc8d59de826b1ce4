"""Supervised SVMs on the exact kernel matrix, to be trained again and again on the CPU."""

from functools import partial

import numpy as np

from rmg_cli.kernels.backend import Backend
from rmg_cli.kernels.cpu.svm import descend
from rmg_cli.methods.kernel.base import KernelMatrix
from rmg_cli.methods.kernel.margins import TOO_LARGE_ADVICE, signs
from rmg_cli.methods.kernel.newton import Function, newton

_MAX_PASSES = 300


class DualSvms:
    """An SVM for each class against the rest. Each training starts from the last one's result."""

    def __init__(self, K: KernelMatrix, n_classes: int, tol: float, backend: Backend) -> None:
        self._n_classes, self._tol, self._backend = n_classes, float(tol), backend
        self._gram = K.values
        self._duals, self._outputs = np.zeros(
            (2, 1 if n_classes == 2 else n_classes, len(K.values))
        )

    def train(self, labels: np.ndarray, costs: np.ndarray) -> None:
        """Row i's loss counts costs[i] times. A row that costs 0 must always have done so."""
        y = signs(labels, self._n_classes)

        def train_one(k: int, _: Backend) -> None:
            duals, outputs, order = self._duals[k], self._outputs[k], np.arange(len(costs))
            if not descend(self._gram, y[k], costs, self._tol, _MAX_PASSES, duals, outputs, order):
                # Coordinate descent crawls if C or the kernel's values are large; Newton does not.
                regression = partial(self._regress, y[k], 2 * costs)
                found = newton(regression, y[k], 2 * costs, duals, outputs + duals.sum())
                duals[:], outputs[:] = found.coefficients, self._gram @ found.coefficients

        list(self._backend.map(train_one, range(len(y))))

    def _regress(self, y: np.ndarray, costs: np.ndarray, active: np.ndarray) -> Function:
        system = self._gram[np.ix_(active, active)] + 1 + np.diag(1 / costs[active])
        duals = np.zeros(len(y))
        duals[active] = self._backend.solve_dense(system, y[active], TOO_LARGE_ADVICE)
        return Function(duals, duals.sum(), self._gram @ duals + duals.sum())

    @property
    def unbiased(self) -> np.ndarray:
        """K α (n, functions) on the training rows."""
        return self._outputs.T

    @property
    def biases(self) -> np.ndarray:
        return self._duals.sum(axis=1)

    @property
    def coefficients(self) -> np.ndarray:
        """α (n, functions)."""
        return self._duals.T.copy()
