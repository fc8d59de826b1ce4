"""Checking, and if need be repairing, the X and y that an estimator is given."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import assert_all_finite, get_tags
from sklearn.utils.validation import validate_data

from rmg_cli.arrays.repair import Repair
from rmg_cli.arrays.scaling import extent
from rmg_cli.errors import SuspectInputWarning
from rmg_cli.kernels import get_backend
from rmg_cli.kernels.backend import Matrix
from rmg_cli.methods.labels import encode_labels


def training_rows(model: Any, X: Any, y: Any, n_jobs: int | None) -> tuple[Matrix, np.ndarray]:
    """X as floats, and each row's index in `model.classes_`, which is set, or -1."""
    name = type(model).__name__
    if y is None:
        raise ValueError(f"{name} requires y to be passed, but the target y is None")
    X = _as_matrix(model, X, reset=True, ensure_all_finite=False)
    if not np.isfinite(ends := extent(X)).all():
        assert_all_finite(X, estimator_name=name, input_name="X")
    model.classes_, labels = encode_labels(y)
    if len(labels) != X.shape[0]:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {X.shape[0]} and {len(labels)}"
        )
    pairwise, cpu = get_tags(model).input_tags.pairwise, get_backend("cpu", n_jobs)
    model._repair = repair = Repair() if pairwise else Repair.fit(X, labels, ends, cpu)
    if repair.ranges:
        columns = ", ".join(map(str, sorted(repair.ranges)[:10]))
        warnings.warn(
            f"{repair.n_cells} cell(s) of X lie far outside all the rest, as no-data markers do, "
            f"and were replaced by their column's median; see the column(s) {columns}",
            SuspectInputWarning,
            stacklevel=4,
        )
    return repair.apply(X), labels


def new_rows(model: Any, X: Any) -> Matrix:
    """X as floats, repaired as the training rows were."""
    return model._repair.apply(_as_matrix(model, X, reset=False))


def _as_matrix(model: Any, X: Any, **options: bool) -> Matrix:
    X = validate_data(model, X, accept_sparse="csr", dtype=[np.float64, np.float32], **options)
    if sparse.issparse(X):
        X = sparse.csr_array(X, copy=not X.has_canonical_format)
        X.sum_duplicates()
    return X
