"""From a target column, as people type it, to class codes."""

from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np

from rmg_cli.errors import InputError

BLANKS = ("", "?")
# Programs write these for a gap, but they can be classes too (NA: North America).
GAP_WORDS = frozenset(
    ["na", "n/a", "#n/a", "<na>", "nan", "null", "none", "nil", "missing", "-", "--", ".", "\\n"]
)
_MAYBE_UNLABELED = GAP_WORDS | {"-1", "unknown", "unlabeled", "unlabelled"}


def fold(text: str) -> str:
    """The form in which names are compared: without stray spaces or letter case."""
    return " ".join(text.split()).casefold()


def encode_labels(
    values: Any, unlabeled: Any = None, decimal: str = "."
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's class code (-1 for no label) and each class's commonest spelling.

    `unlabeled` is a value, or a list of values, that marks a row with no label. Giving one,
    even "", also declares that every other word is a class.
    """
    import pandas as pd

    column = np.asarray(values, dtype=None if hasattr(values, "dtype") else object)
    if column.ndim > 2 or column.size not in column.shape:
        raise InputError(f"y must be one column of labels, but its shape is {column.shape}")
    rows, distinct = pd.factorize(column.ravel(), use_na_sentinel=False)
    spellings = ["" if pd.isna(value) else _spell(value) for value in distinct]
    keys = [_key(text, decimal) for text in spellings]
    markers = unlabeled if isinstance(unlabeled, list | tuple) else [unlabeled]
    blank = {*BLANKS, *(_key(_spell(value), decimal) for value in markers if value is not None)}

    sizes: dict[str, int] = {}
    spelling: dict[str, str] = {}
    counts = np.bincount(rows)
    for i in np.argsort(-counts, kind="stable"):
        if keys[i] not in blank:
            sizes[keys[i]] = sizes.get(keys[i], 0) + int(counts[i])
            spelling.setdefault(keys[i], spellings[i])
    _refuse_continuous(sizes)
    if unlabeled is None or unlabeled == []:
        _refuse_ambiguous(sizes, spelling, has_blank=not blank.isdisjoint(keys))

    ordered = sorted(sizes, key=lambda key: (_number(key) is None, _number(key) or 0, key))
    position = {key: code for code, key in enumerate(ordered)}
    codes = np.array([position.get(key, -1) for key in keys], dtype=np.int64)[rows]
    return codes, np.array([spelling[key] for key in ordered], dtype=str)


def _spell(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).strip()


def _number(text: str) -> Decimal | None:
    """The value of a plainly written number. 007 is a code, not the number 7."""
    digits = text.lstrip("+-")
    if "_" in text or (digits[:1] == "0" and digits[1:2].isdigit()):
        return None
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    return number if number.is_finite() and abs(number.adjusted()) < 28 else None


def _key(text: str, decimal: str) -> str:
    """What two spellings of one label have in common."""
    number = _number(text.replace(decimal, "."))
    return fold(text) if number is None else f"{number.normalize() + 0:f}"


def _refuse_continuous(sizes: dict[str, int]) -> None:
    numbers = [_number(key) for key in sizes if key not in GAP_WORDS]
    if None in numbers:
        return
    fractional = any(number is not None and number % 1 for number in numbers)
    singles = sum(size == 1 for size in sizes.values())
    # One label for each class is a real way to work, but then classes are numbered in a run.
    whole = [int(number) for number in numbers if number is not None]
    in_a_run = bool(whole) and max(whole) - min(whole) <= len(whole)
    if fractional:
        continuous = len(sizes) > 20 or (len(sizes) > 2 and 2 * singles >= len(sizes))
    else:
        continuous = len(sizes) > 20 and 2 * singles >= len(sizes) and not in_a_run
    if continuous:
        raise InputError(
            f"the target looks continuous ({len(sizes)} different numbers in "
            f"{sum(sizes.values())} rows); only classes can be predicted, so group it first"
        )


def _refuse_ambiguous(sizes: dict[str, int], spelling: dict[str, str], has_blank: bool) -> None:
    if len(sizes) == 2 and "-1" in sizes and not has_blank:
        return  # Classes -1 and 1: taking -1 for a gap would leave nothing to classify.
    for key in sizes:
        if key in _MAYBE_UNLABELED and (not has_blank or sizes[key] > _largest_other(sizes, key)):
            why = "it is the commonest label" if has_blank else "no target is blank"
            raise InputError(
                f"{spelling[key]!r} ({sizes[key]} rows) may mean 'no label', since {why}. If it "
                f"does, pass --unlabeled={spelling[key]}; if it is a class, pass --unlabeled='' "
                "(in a config, the data set's `unlabeled` key)"
            )


def _largest_other(sizes: dict[str, int], key: str) -> int:
    return max((size for other, size in sizes.items() if other != key), default=0)
