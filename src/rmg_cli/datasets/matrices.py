"""Files that hold a matrix and its labels: NumPy, MATLAB and svmlight."""

import gzip
import math
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from rmg_cli.datasets.limits import MAX_BYTES, MAX_CELLS, MAX_ROWS, check_limit
from rmg_cli.datasets.options import FileOptions
from rmg_cli.errors import InputError

_MATRIX_KEYS = ("fea", "x", "data", "features", "inputs")
_LABEL_KEYS = ("gnd", "y", "labels", "label", "target")


def read_npz(path: Path, options: FileOptions) -> tuple[Any, np.ndarray]:
    with zipfile.ZipFile(path) as archive:
        check_limit(sum(part.file_size for part in archive.infolist()), MAX_BYTES, "bytes unpacked")
    with np.load(path, allow_pickle=False) as stored:
        keys = _choose_keys(stored.files, options)
        try:
            return _aligned(stored[keys[0]], stored[keys[1]])
        except ValueError as error:
            if "pickle" not in str(error):
                raise
            raise InputError(
                "it holds Python objects, which are never unpickled; save plain arrays instead, "
                "such as X.astype(float) and y.astype(str)"
            ) from None


def read_mat(path: Path, options: FileOptions) -> tuple[Any, np.ndarray]:
    from scipy.io import loadmat, whosmat

    try:
        listed = {name: (shape, kind) for name, shape, kind in whosmat(path)}
    except NotImplementedError:
        raise InputError("it is a v7.3 file; in MATLAB, save it again with '-v7'") from None
    keys = _choose_keys(listed, options)
    shape, kind = listed[keys[0]]
    if kind not in ("sparse", "logical"):
        check_limit(math.prod(shape), MAX_CELLS, "cells")
    stored = loadmat(path, variable_names=keys)
    y = stored[keys[1]]
    if y.dtype == object:  # a cell array
        y = np.array([cell.item() if cell.size else None for cell in y.ravel()], dtype=object)
    return _aligned(stored[keys[0]], y.toarray() if sparse.issparse(y) else y)


def read_svmlight(path: Path, options: FileOptions) -> tuple[Any, np.ndarray]:
    from sklearn.datasets import load_svmlight_file

    if options.features or options.drop:
        raise InputError("its columns have no names for --features or --drop to choose from")
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
        if stream.read(3) != "\ufeff".encode():
            stream.seek(0)
        X, y = load_svmlight_file(stream)
    check_limit(X.shape[1], MAX_CELLS, "columns")
    return _aligned(X, y)


def _choose_keys(keys: Collection[str], options: FileOptions) -> list[str]:
    if options.drop or len(options.features or ()) > 1:
        raise InputError("it has no named columns: --features takes one key, and --drop none")

    def choose(given: str | None, usual: tuple[str, ...], what: str, option: str) -> str:
        found = [key for key in keys if (key == given if given else key.lower() in usual)]
        if len(found) != 1:
            problem = f"there is no {given!r}" if given else f"cannot tell which key holds {what}"
            raise InputError(f"{problem}; set {option} to one of {', '.join(keys)}")
        return found[0]

    features = options.features[0] if options.features else None
    return [
        choose(features, _MATRIX_KEYS, "the matrix", "--features"),
        choose(options.target, _LABEL_KEYS, "the labels", "--target"),
    ]


def _aligned(X: Any, y: np.ndarray) -> tuple[Any, np.ndarray]:
    """One row of X for each label: MATLAB files often keep their samples in columns."""
    check_limit(y.size, MAX_ROWS, "labels")
    check_limit(X.size, MAX_CELLS, "stored values")
    return (X.T if X.ndim == 2 and X.shape[0] != y.size == X.shape[1] else X), y
