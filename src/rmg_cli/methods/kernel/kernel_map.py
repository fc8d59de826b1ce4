"""Kernel values between rows and landmarks: all the training rows, or a sample of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from rmg_cli.arrays.scaled_matrix import Affine, ScaledMatrix, Where
from rmg_cli.arrays.scaling import Scaling
from rmg_cli.kernels.backend import Array, Backend, Matrix, squared_norms

_FAR = 30.0  # a row whose Gaussian values are all below exp(−30) stands in for its nearest landmark
_FAINT = 1e-20  # outputs below this come from the floor under the Gaussian's values
_LARGEST = {"float32": 1e35, "float64": 1e140}  # with a margin for sums, and for squares in float64
_DOUBLE_ENTRIES = 2**22  # more values against a sample than this are stored in single precision


@dataclass(frozen=True)
class KernelMap:
    """κ(x, l) = exp(−‖x − l‖²), or (x · l + coef0)^degree, on rows that are scaled by √γ."""

    scaling: Scaling
    landmarks: Matrix  # (d, m), scaled, on the host
    lengths: np.ndarray  # (m,) their squared lengths
    polynomial: tuple[int, float] | None  # degree and coef0; None for the Gaussian

    @classmethod
    def fit(
        cls,
        matrix: ScaledMatrix,
        chosen: np.ndarray | None,
        gamma: float | None,
        polynomial: tuple[int, float] | None,
    ) -> Self:
        """The landmarks are the `chosen` rows, or all. By default γ is 1 / the total variance."""
        if gamma is None:
            variance = matrix.total_variance()
            root = matrix.scaling.scale / np.sqrt(variance) if variance else 1.0
        else:
            root = np.sqrt(gamma)
        scaling = Scaling(None if polynomial else matrix.scaling.centre, float(root))
        landmarks = matrix.X if chosen is None else matrix.X[chosen]
        landmarks = scaling.apply(landmarks.astype(np.float64, copy=False))
        by_column = landmarks.T.tocsr() if sparse.issparse(landmarks) else landmarks.T.copy()
        return cls(scaling, by_column, squared_norms(landmarks), polynomial)

    def __len__(self) -> int:
        return len(self.lengths)

    def evaluate(self, matrix: ScaledMatrix) -> tuple[Array, Array]:
        """κ (n, m) against the landmarks, and κ(x, x) (n,), on the device."""
        backend, n, m = matrix.backend, len(matrix), len(self)
        dtype = kernel_dtype(n, m)
        values, own = self._on(backend, dtype), backend.xp.empty(n)

        def measure(block: Array, where: Where) -> Array:
            across, own[where] = values(block)
            return across

        result = matrix.fill(backend.xp.empty((n, m), dtype), measure, m)
        if not max(float(own.max()), self.lengths.max()) < _LARGEST[dtype.name]:
            raise ValueError("the kernel's values overflow: scale X, or lower gamma or degree")
        return result, own

    def apply(self, X: Matrix, affine: Affine, backend: Backend) -> Array:
        """The image under `affine` of each new row's kernel values, which are not stored."""
        matrix = ScaledMatrix(X, backend)
        values, mapping = self._on(backend, np.float64), matrix.mapping(affine)
        out = backend.xp.empty((len(matrix), len(affine.offsets)))
        return matrix.fill(out, lambda block, _: mapping(values(block)[0]), len(self))

    def _on(self, backend: Backend, dtype: Any) -> Callable[[Array], tuple[Array, Array]]:
        """The function from a block of X to its values against the landmarks and itself."""
        xp, landmarks = backend.xp, backend.to_device(self.landmarks)
        halves = backend.asarray(self.lengths / 2)

        def products(block: Matrix) -> Array:
            return backend.product(block, landmarks)

        def gaussian(block: Array) -> tuple[Array, Array]:
            exponents = products(block)
            exponents -= halves
            own = squared_norms(block, xp) / 2
            if len(far := xp.flatnonzero(own - exponents.max(axis=1) > _FAR / 2)):
                nearest = exponents[far].argmax(axis=1)
                exponents[far] = products(self.landmarks[:, backend.to_host(nearest)].T) - halves
                own[far] = halves[nearest]
            exponents -= own[:, None]
            exponents = exponents.astype(dtype, copy=False)
            exponents *= 2
            # The floor keeps products of values clear of subnormal numbers, which are slow.
            xp.clip(exponents, -80, 0, out=exponents)
            return xp.exp(exponents, out=exponents), xp.ones(len(own))

        def values(block: Array) -> tuple[Array, Array]:
            with np.errstate(over="ignore", invalid="ignore"):
                block = self.scaling.apply(block, xp)
                if self.polynomial is None:
                    return gaussian(block)
                degree, coef0 = self.polynomial
                own = (squared_norms(block, xp) + coef0) ** degree
                return _power(products(block) + coef0, degree).astype(dtype, copy=False), own

        return values


def kernel_dtype(n: int, m: int) -> np.dtype:
    return np.dtype(np.float32 if m < n and n * m > _DOUBLE_ENTRIES else np.float64)


def reached(outputs: np.ndarray) -> np.ndarray:
    """The mask of the rows whose outputs K α (n, k) neither vanish nor overflow."""
    strength = np.abs(outputs).max(axis=1)
    return np.isfinite(strength) & (strength >= _FAINT)


def _power(base: Array, degree: int) -> Array:
    """By squaring, which is many times quicker than NumPy's general power."""
    if degree == 1:
        return base
    even = _power(base * base, degree // 2)
    return even * base if degree % 2 else even
