"""Kernel values between rows and landmarks: all the training rows, or a sample of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from rmg_cli.graphs.points import Frame, Matrix, to_dense
from rmg_cli.graphs.rows import (
    Affine,
    Rows,
    Where,
    is_sparse,
    shifted,
    squared_lengths,
    stays_sparse,
    upload,
)
from rmg_cli.kernels.backend import Array, Backend

_FAR = 30.0  # a row whose Gaussian values are all below exp(−30) stands in for its nearest landmark
_LARGEST = {"float32": 1e35, "float64": 1e140}  # with room for sums, and for squares in float64
_DOUBLE_ENTRIES = 2**22  # more values against a sample than this are stored in single precision
_DENSE_ENTRIES = 2**22  # sparse landmarks with more cells than this stay sparse


@dataclass(frozen=True)
class KernelMap:
    """κ(x, l) = exp(−‖x − l‖²), or (x · l + coef0)^degree, in a frame that is scaled by √γ."""

    frame: Frame
    landmarks: Matrix  # (d, m), in the frame, on the host
    lengths: np.ndarray  # (m,) their squared lengths
    polynomial: tuple[int, float] | None  # degree and coef0; None for the Gaussian

    @classmethod
    def of(
        cls,
        X: Matrix,
        rows: Rows,
        chosen: np.ndarray | None,
        gamma: float | None,
        polynomial: tuple[int, float] | None,
    ) -> Self:
        """`rows` holds X in `frame_for(X)`. By default γ is 1 / its total variance."""
        if gamma is None:
            variance = rows.total_variance(without_outliers=True)
            root = rows.frame.scale / np.sqrt(variance) if variance else 1.0
        else:
            root = np.sqrt(gamma)
        frame = Frame(None if polynomial else rows.frame.centre, float(root))
        landmarks = (X if chosen is None else X[chosen]).astype(np.float64, copy=False)
        if not stays_sparse(X) or landmarks.shape[0] * X.shape[1] <= _DENSE_ENTRIES:
            landmarks = to_dense(landmarks)
        landmarks = shifted(landmarks, frame.centre, frame.scale)
        by_column = landmarks.T.tocsr() if sparse.issparse(landmarks) else landmarks.T.copy()
        return cls(frame, by_column, squared_lengths(landmarks, np), polynomial)

    def __len__(self) -> int:
        return len(self.lengths)

    def table(self, rows: Rows) -> tuple[Array, Array]:
        """κ (n, m) against the landmarks, and κ(x, x) (n,), on the device."""
        backend, n, m = rows.backend, len(rows), len(self)
        dtype = table_type(n, m)
        values, own = self._on(backend, dtype), backend.xp.empty(n)

        def measure(block: Array, where: Where) -> Array:
            across, own[where] = values(block)
            return across

        table = rows.fill(backend.xp.empty((n, m), dtype), measure, m)
        if not max(float(own.max()), self.lengths.max()) < _LARGEST[dtype.name]:
            raise ValueError("the kernel's values overflow: scale X, or lower gamma or degree")
        return table, own

    def apply(self, X: Matrix, affine: Affine, backend: Backend) -> Array:
        """The image under `affine` of each new row's kernel values, which are not stored."""
        rows = Rows(X, backend)
        values, mapping = self._on(backend, np.float64), rows.mapping(affine)
        out = backend.xp.empty((len(rows), len(affine.offsets)))
        return rows.fill(out, lambda block, _: mapping(values(block)[0]), len(self))

    def _on(self, backend: Backend, dtype: Any) -> Callable[[Array], tuple[Array, Array]]:
        """The function from a block of X to its values against the landmarks and itself."""
        xp, landmarks = backend.xp, upload(self.landmarks, backend)
        halves = backend.asarray(self.lengths / 2)
        centre = None if self.frame.centre is None else backend.asarray(self.frame.centre)

        def products(block: Array) -> Array:
            mixed = is_sparse(landmarks) and not is_sparse(block)
            result = (landmarks.T @ block.T).T if mixed else block @ landmarks
            return backend.asarray(result.toarray() if is_sparse(result) else result)

        def gaussian(block: Array) -> tuple[Array, Array]:
            exponents = products(block)
            exponents -= halves
            own = squared_lengths(block, xp) / 2
            if len(far := xp.flatnonzero(own - exponents.max(axis=1) > _FAR / 2)):
                nearest = exponents[far].argmax(axis=1)
                exponents[far] = products(landmarks[:, nearest].T) - halves
                own[far] = halves[nearest]
            exponents -= own[:, None]
            exponents = exponents.astype(dtype, copy=False)
            exponents *= 2
            # The floor keeps products of values clear of subnormal numbers, which are slow.
            xp.clip(exponents, -80, 0, out=exponents)
            return xp.exp(exponents, out=exponents), xp.ones(len(own))

        def values(block: Array) -> tuple[Array, Array]:
            with np.errstate(over="ignore", invalid="ignore"):
                block = shifted(block, centre, self.frame.scale)
                if self.polynomial is None:
                    return gaussian(block)
                degree, coef0 = self.polynomial
                own = (squared_lengths(block, xp) + coef0) ** degree
                return _power(products(block) + coef0, degree).astype(dtype, copy=False), own

        return values


def table_type(n: int, m: int) -> np.dtype:
    return np.dtype(np.float32 if m < n and n * m > _DOUBLE_ENTRIES else np.float64)


def _power(base: Array, degree: int) -> Array:
    """By squaring, which is many times quicker than NumPy's general power."""
    if degree == 1:
        return base
    even = _power(base * base, degree // 2)
    return even * base if degree % 2 else even
