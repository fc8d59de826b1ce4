"""A numeric column as one feature, with its gaps filled."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rmg_cli.errors import InputError
from rmg_cli.tables.columns.cells import Column
from rmg_cli.tables.columns.numerals import NumberFormat, parse_numbers
from rmg_cli.tables.names import shown

_CLIP = 4.0  # standard deviations from the median; an outlier counts for no more than this
_DECILES_APART = 2.563  # standard deviations between a normal column's first and last deciles
_ONE_HOT_STEP = 2**0.5  # a yes/no column's step is the distance between two one-hot categories
_STRAY_CELLS = 2  # so many words may outnumber the numbers of a few new rows


@dataclass(frozen=True)
class NumericEncoder:
    number_format: NumberFormat
    median: float
    scale: float | None  # None keeps the values as they are

    @classmethod
    def fit(cls, values: np.ndarray, number_format: NumberFormat, scale: bool) -> Self:
        ordered = np.sort(values)[: np.count_nonzero(~np.isnan(values))]
        median = lower_median(ordered)
        return cls(number_format, median, _robust_scale(ordered, median) if scale else None)

    def feature_names(self, name: str) -> list[str]:
        return [name]

    def parse(self, column: Column, decimal: str) -> tuple[np.ndarray, str]:
        """The values of new cells, and a warning if some could not be read."""
        numbers = parse_numbers(column.cells, replace(self.number_format, decimal=decimal))
        if not (n_words := numbers.is_word.sum()):
            return numbers.values, ""
        examples = column.examples(numbers.is_word, 5)
        if n_words > max(_STRAY_CELLS, np.isfinite(numbers.values).sum()):  # perhaps another unit
            raise InputError(
                f"column {shown(column.name)} had numbers, but most of its new cells are written "
                f"in another way: {examples}. Write them as in the earlier table"
            )
        return numbers.values, f"not a number, so read as a gap: {examples}"

    def encode(self, values: np.ndarray) -> np.ndarray:
        values = np.where(np.isnan(values), self.median, values)
        if self.scale is None:
            return values
        with np.errstate(over="ignore"):
            values -= self.median
            values /= self.scale
        return values.clip(-_CLIP, _CLIP, out=values)


def lower_median(ordered: np.ndarray) -> float:
    return ordered[(len(ordered) - 1) // 2]


def describe_gaps(count: int) -> list[str]:
    return [f"Numeric gaps filled with their column's median: {count:,}"] if count else []


def _robust_scale(ordered: np.ndarray, median: float) -> float:
    last = len(ordered) - 1
    if 2 * np.count_nonzero(ordered == median) > last:
        # Mostly one value, so the other values set the scale.
        others = np.sort(abs(ordered[ordered != median] - median))
        return others[(len(others) - 1) * 9 // 10] / _ONE_HOT_STEP if len(others) else 1.0
    decile = max(1, last // 10) if last >= 4 else 0
    return (ordered[last - decile] - ordered[decile]) / _DECILES_APART
