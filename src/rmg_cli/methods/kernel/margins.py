"""What TSVM and LapSVM share: one function for each class against the rest, and its scores."""

import numpy as np

from rmg_cli.arrays.scaled_matrix import Affine
from rmg_cli.kernels.backend import Backend, Matrix
from rmg_cli.kernels.serial_blas import serial_blas
from rmg_cli.methods.kernel.base import KernelMethod
from rmg_cli.methods.kernel.kernel_map import KernelMap, reached

TOO_LARGE_ADVICE = "the kernel's values are too large, so scale X, or lower gamma or C"


def signs(labels: np.ndarray, n_classes: int) -> np.ndarray:
    """The targets ±1, one row for each function. Two classes need only the second's function."""
    classes = np.arange(n_classes == 2, n_classes)
    return np.where(labels == classes[:, None], 1.0, -1.0)


def by_class(outputs: np.ndarray) -> np.ndarray:
    """The functions' outputs (n, functions), with a column for every class."""
    return np.hstack([-outputs, outputs]) if outputs.shape[1] == 1 else outputs


class MarginMethod(KernelMethod):
    """Functions f = K α + b that were trained with the squared hinge loss."""

    _kernel_map: KernelMap
    _coefficients: np.ndarray  # α (m, functions)
    _biases: np.ndarray

    @property
    def _unbiased(self) -> Affine:
        return Affine(self._coefficients, np.zeros(len(self._biases)))

    def _scores(self, unbiased: np.ndarray) -> np.ndarray:
        """From K α. The best f under this loss is 2p − 1, so (1 + f) / 2 estimates p."""
        scores = (1 + by_class(unbiased + self._biases)) / 2
        best = scores == scores.max(axis=1, keepdims=True)
        # A row that every function rejects still has a best class.
        scores = np.maximum(scores, best * np.finfo(float).eps)
        scores[~reached(unbiased)] = 0
        return scores

    @serial_blas()
    @np.errstate(over="ignore", invalid="ignore")
    def _predict_scores(self, X: Matrix, backend: Backend) -> np.ndarray:
        return self._scores(backend.to_host(self._kernel_map.apply(X, self._unbiased, backend)))
