"""The one shape that every source of data is brought to."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from rmg_cli.datasets.labels import encode_labels
from rmg_cli.errors import InputError

Matrix = Any  # a NumPy array or a CSR matrix


@dataclass(frozen=True)
class Dataset:
    name: str
    X: Matrix  # (n, d) floats, all finite
    y: np.ndarray  # (n,) positions in `classes`; -1 marks a row with no label
    classes: np.ndarray  # (c,) the labels, as text
    checksums: dict[str, str]  # SHA-256 by file name, or of the arrays where there is no file
    prepared: bool = False  # a table whose columns are already scaled: scale it no further
    notes: tuple[str, ...] = ()  # what was read and what was left out, for the user


def from_arrays(name: str, X: Any, y: Any, unlabeled: Any = None) -> Dataset:
    """Check and wrap a matrix and its labels. None, NaN and `unlabeled` mark rows with no label."""
    try:
        X = as_matrix(X)
        codes, classes, _ = encode_labels(y, unlabeled)
        if X.shape[0] != len(codes):
            raise InputError(f"X has {X.shape[0]} rows but y has {len(codes)}")
        if not np.isfinite(X.data if sparse.issparse(X) else X).all():
            raise InputError("X contains NaN or infinity")
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return Dataset(name, X, codes, classes, {"arrays": digest_of(X, codes)})


def as_matrix(X: Any) -> Matrix:
    """X as a C-ordered array or CSR matrix of floats; float32 stays float32."""
    try:
        X = sparse.csr_matrix(X) if sparse.issparse(X) else np.asarray(X, order="C")
        if X.dtype.kind == "c":
            raise ValueError("it is complex")
        X = X if X.dtype == np.float32 else X.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must be a matrix of real numbers: {error}") from None
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(f"X must have rows and columns, but its shape is {X.shape}")
    return X


def digest_of(X: Any, y: np.ndarray) -> str:
    digest = hashlib.sha256(f"{X.shape}{X.dtype}".encode())
    for part in (X.indptr, X.indices, X.data, y) if sparse.issparse(X) else (X, y):
        digest.update(np.ascontiguousarray(part).data)
    return digest.hexdigest()
