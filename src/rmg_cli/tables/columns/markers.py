"""Numbers that stand for "no value" among measurements, such as -9999.

A marker lies far outside its column's other values. One of the customary codes is taken as a gap.
Any other number that behaves like a marker may be real, so the user is asked.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rmg_cli.errors import InputError
from rmg_cli.gaps import is_missing_code
from rmg_cli.tables.labels import spell
from rmg_cli.tables.names import as_flag, listing


class _Extreme(NamedTuple):
    """A value at one end of a column, set against the column's other values."""

    column: int
    n_cells: int
    share: float  # of the column's numbers
    distance: float  # from the nearest of the others, in multiples of their range
    n_others: int  # how many different ones there are
    is_far: bool


def find_markers(
    columns: Mapping[int, np.ndarray], names: Mapping[int, str]
) -> dict[int, set[float]]:
    """The values that are gaps in each column. Raises `InputError` if one may or may not be."""
    candidates: dict[float, list[_Extreme]] = defaultdict(list)
    for i, values in columns.items():
        for value, extreme in _extremes(i, values):
            if extreme.is_far:
                candidates[value].append(extreme)

    markers: dict[int, set[float]] = {i: set() for i in columns}
    for value, far in candidates.items():
        n_far, is_code = sum(extreme.n_cells for extreme in far), is_missing_code(value)
        is_remote = far[0].distance > 10 and not -77 < value < 999
        is_unmistakable = is_code and (value <= -999 or is_remote)
        if not (is_unmistakable or n_far > len(far) + 1):  # Chance puts it once in a column.
            continue
        if not is_code and not _behaves_like_a_marker(value, far, columns):
            continue
        # In an image, 255 stands apart in a few dark columns, and is ordinary in most.
        is_typical = 2 * n_far >= sum((values == value).sum() for values in columns.values())
        if is_typical and not is_code:
            where = listing([names[extreme.column] for extreme in far], 3)
            raise InputError(
                f"{spell(value)} lies far from all other values of {where}, in {n_far:,} cells. If "
                f"it marks a gap, pass {as_flag('--missing', spell(value))}; if it is a real "
                "value, pass --missing ''"
            )
        if is_typical and len(far) > 1:
            for i, values in columns.items():
                others = values[~np.isin(values, [*candidates])]
                if abs(value) >= 999 or not ((others < value).any() and (others > value).any()):
                    markers[i].add(value)
        elif is_code:
            for extreme in far:
                # 999 in most rows of one column is a state, such as "never", and tells the most.
                is_state = value > 0 and extreme.share > 0.75
                if not is_state and (is_typical or (value < -1 and extreme.share > 0.02)):
                    markers[extreme.column].add(value)
    return markers


def describe_markers(
    columns: Mapping[int, np.ndarray], markers: dict[int, set[float]]
) -> list[str]:
    counts: dict[float, int] = {}
    for i, own in markers.items():
        for value in own:
            counts[value] = counts.get(value, 0) + int((columns[i] == value).sum())
    found = listing(
        [f"{spell(value)} ({count:,} cells)" for value, count in counts.items() if count]
    )
    return [f"Read as gaps: {found}. If they are real values, pass --missing ''"] if found else []


def _behaves_like_a_marker(
    value: float, far: list[_Extreme], columns: Mapping[int, np.ndarray]
) -> bool:
    if any(e.distance > 5 and e.n_others >= 10 and e.n_cells >= 5 and e.share >= 0.02 for e in far):
        return True
    strong = [e for e in far if e.n_others >= 3 and (e.distance > 3 or value < 0)]
    rows = {row for e in strong for row in np.flatnonzero(columns[e.column] == value)}
    return len(strong) >= 2 and len(rows) >= 5


def _extremes(column: int, values: np.ndarray) -> list[tuple[float, _Extreme]]:
    ends = np.fmin.reduce(values), np.fmax.reduce(values)
    if not any(is_missing_code(end) or np.count_nonzero(values == end) > 1 for end in ends):
        return []
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if counts.sum() <= 2:
        return []
    low, high = 0, len(distinct) - 1
    while high - low > 1 and is_missing_code(distinct[low]):
        low += 1
    while high - low > 1 and is_missing_code(distinct[high]):
        high -= 1
    # The codes at either end are set against the rest; an end without one offers its last value.
    trials = [(i, low, high) for i in (*range(low), *range(high + 1, len(distinct)))]
    if high - low > 2:
        trials += [(low, low + 1, high)] * bool(counts[low] > 1 and not low)
        trials += [(high, low, high - 1)] * bool(counts[high] > 1 and high == len(distinct) - 1)

    found = []
    for i, first, last in trials:
        value, others = float(distinct[i]), distinct[first : last + 1]
        gap = max(others[0] - value, value - others[-1])
        distance = float(gap / 2 / (others[-1] / 2 - others[0] / 2))
        share = counts[i] / counts.sum()
        if value < 0 <= others[0]:  # The sign sets it apart, but -1, 0, 1, 2 is a scale.
            is_step = len(others) < 3 or (others[0] == 0 and gap <= np.diff(others).min())
            is_far = value <= -7 or (distance > 0.1 and share < 0.5 and not is_step)
        else:
            # Where most rows have one value, the others are a long tail. 99 beside 49 is a price.
            has_tail = counts[first : last + 1].max() > counts.sum() / 2 and len(others) > 10
            is_price = value > 0 and (others[:20] % 10 // 1 == 9).mean() > 0.5
            is_far = value != 0 and distance > (3 if has_tail else 1) and not is_price
        found.append((value, _Extreme(column, counts[i], share, distance, len(others), is_far)))
    return found
