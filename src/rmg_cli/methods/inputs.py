"""Checks on the labels and the parameters that estimators are given."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

UNLABELLED = -1


def known_labels(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the mask of the labelled rows, and their labels. -1, None and NaN mean no label."""
    if isinstance(y, list | tuple):
        y = np.array(y, dtype=object)  # or NumPy would turn None, NaN and -1 into text
    y = np.asarray(y)
    y = y if y.ndim == 1 else column_or_1d(y, warn=True)
    if y.dtype.kind == "O":
        from pandas import isna

        known = ~isna(y)
        known[known] = (y[known] != UNLABELLED) & (y[known] != str(UNLABELLED))
        labels = y[known]
        kinds = {isinstance(label, str) for label in labels}
        if len(kinds) > 1:
            raise ValueError("y mixes text and numbers; only -1, None and NaN mark unlabelled rows")
        return known, np.array(labels.tolist()) if kinds == {False} else labels
    if y.dtype.kind in "US":
        known = ~np.isin(y.astype(str), ["-1", "nan"])  # what np.array(["a", -1, np.nan]) holds
    else:
        known = (y != UNLABELLED) & (y == y)
    return known, y[known]


def encode_labels(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the classes, and each row's index among them, or -1 if it has no label."""
    known, labels = known_labels(y)
    if not known.any():
        raise ValueError("y has no labelled row: every label is -1, None or NaN")
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        raise ValueError("y contains infinity")
    classes, indices = np.unique(labels, return_inverse=True)
    if classes.dtype.kind not in "biuUSO":
        check_classification_targets(classes.repeat(3))  # repeated, or it warns of many classes
    if len(classes) < 2:
        raise ValueError(
            f"the labelled rows hold only one class ({classes[0]}), and two are needed; "
            "note that -1 marks an unlabelled row"
        )
    codes = np.full(len(known), UNLABELLED)
    codes[known] = indices
    return classes, codes


def random_generator(random_state: Any) -> np.random.Generator:
    """A generator from any of scikit-learn's kinds of `random_state`, or from a generator."""
    if isinstance(random_state, Integral | np.random.Generator):
        return np.random.default_rng(random_state)  # type: ignore[arg-type]
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


def is_count(value: Any, least: int = 1) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def is_fraction(value: Any) -> bool:
    return is_number(value) and not isinstance(value, Integral) and 0 < value <= 1


def require(holds: bool, name: str, value: Any, expected: str) -> None:
    if not holds:
        raise ValueError(f"{name} must be {expected}; got {value!r}")


def require_count(name: str, value: Any, least: int = 1) -> None:
    require(is_count(value, least), name, value, f"a whole number, at least {least}")


def require_positive(name: str, value: Any) -> None:
    require(is_number(value) and value > 0, name, value, "a number above 0")


def require_choice(name: str, value: Any, choices: Collection[str]) -> None:
    expected = "one of " + ", ".join(map(repr, choices))
    require(isinstance(value, str) and value in choices, name, value, expected)
