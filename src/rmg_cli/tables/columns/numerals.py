"""Numbers as people write them: 1,5 and 1 234.5 and $3 and 12% and 4 kg."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rmg_cli.errors import InputError
from rmg_cli.gaps import is_gap_word
from rmg_cli.tables.columns.units import find_factors, split_suffix
from rmg_cli.tables.raw import as_text

OTHER_MARK = {".": ",", ",": "."}
_PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([_ '’])(\d{3}\1)*(\d\d\1)*\d{3}(\.\d*)?")
_CURRENCY = re.compile(r"\s*((US|[ACR])?\$|[¢-¥\u20a0-\u20c0]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR)\s*")
_BOUND = re.compile(r"^\s*[<>≤≥~≈]=?|(?<=\d)\+\s*$")
_USUAL_GAPS = pa.array(
    ["?", "NA", "N/A", "n/a", "#N/A", "NULL", "null", ".", "-", " "]
)  # for speed
_STARTS_WITH_A_WORD = re.compile(r"[^\W\d_]{4}")  # longer than a currency's code
_TO_ONES = str.maketrans("23456789", 8 * "1")
_SAMPLE_CELLS, _FIRST_CELLS = 20_000, 100


@dataclass(frozen=True)
class NumberFormat:
    """How one column's numbers are written."""

    decimal: str
    factors: dict[str, float] = field(default_factory=dict)  # by suffix; "" is none
    has_bounds: bool = True  # whether <0.01, past a detection limit, is read as 0.01
    missing: frozenset[float] = frozenset()
    is_date: bool = False  # ISO dates, read as days since 1970

    def split(self, cell: str) -> tuple[str, float]:
        """A cell's suffix, and its number: NaN for a gap, and infinity for a word."""
        if is_gap_word(cell):
            return "", np.nan
        if _STARTS_WITH_A_WORD.match(cell):
            return "", np.inf
        cell = _BOUND.sub("", cell) if self.has_bounds else cell
        digits, suffix = split_suffix(cell)
        number = to_number(digits, self.decimal)
        if number is None:
            return "", np.inf
        return "" if _CURRENCY.fullmatch(suffix) else suffix, number


class Numbers(NamedTuple):
    values: np.ndarray  # NaN where there is none
    is_word: np.ndarray  # the cells that are neither a number nor a gap
    form: NumberFormat

    def without(self, missing: Iterable[float]) -> "Numbers":
        """These numbers, with more values taken as gaps."""
        form = replace(self.form, missing=self.form.missing.union(missing))
        if not form.missing:
            return self
        values = np.where(np.isin(self.values, [*form.missing]), np.nan, self.values)
        return Numbers(values, self.is_word, form)


def to_number(text: str, decimal: str) -> float | None:
    """Read one cell, allowing thousands marks, a currency sign, % and accounting negatives."""
    text, is_money = _CURRENCY.subn("", normalize("NFKC", text).strip().replace("−", "-"))
    if is_money and text == "-":
        return 0.0  # as Excel's accounting format shows it
    text = re.sub(r"^\((.+)\)$|^([^-]+)-$", r"-\1\2", text.removeprefix("'"))
    divisor = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").rstrip().replace("_", "?")
    text = text.replace(OTHER_MARK[decimal], "_").replace(decimal, ".")
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    return float(text) / divisor if re.match(_PLAIN, text) else None


def numbers_among(texts: Iterable[str]) -> frozenset[float]:
    return frozenset(number for text in texts if (number := to_number(text, ".")) is not None)


def find_decimal(
    columns: Sequence[pa.ChunkedArray], sep: str | None = None, usual: str | None = None
) -> str:
    """The decimal mark that most cells show. If all are like 1,234, the `usual` one, or a stop."""
    texts = [column for column in columns if column.type in (pa.string(), pa.large_string())]
    cells: list[str] = []
    for column in texts[:: 1 + len(texts) // 1000]:
        sample = np.arange(0, len(column), 1 + len(column) * min(len(texts), 1000) // _SAMPLE_CELLS)
        cells += [cell for cell in column.take(sample).to_pylist() if cell and len(cell) < 50]
    if sep != ";" and usual != "," and not any("," in cell for cell in cells):
        return "."
    votes, doubtful = {".": 0, ",": 0}, None
    shapes = [cell.translate(_TO_ONES) for cell in cells if not _STARTS_WITH_A_WORD.match(cell)]
    for shape, count in Counter(shapes).items():
        readings = {mark: to_number(split_suffix(shape)[0], mark) for mark in votes}
        marks = [mark for mark, number in readings.items() if number is not None]
        if len(marks) == 1:
            votes[marks[0]] += count
        elif readings["."] != readings[","] and not doubtful:
            doubtful = next(cell for cell in cells if cell.translate(_TO_ONES) == shape)
    if usual and votes["."] == votes[","]:
        return usual
    if doubtful and sep != "," and votes["."] == votes[","]:
        raise InputError(
            f"{doubtful!r} could be a fraction or a number of thousands; say which mark is the "
            "decimal one with --decimal , or --decimal ."
        )
    return max(votes, key=lambda mark: votes[mark])


def parse_numbers(cells: pa.ChunkedArray, form: NumberFormat, *, fit: bool = False) -> Numbers:
    """Read a column as `form` says. With `fit`, the cells decide its suffixes and bounds."""
    if pa.types.is_duration(cells.type):
        cells = cells.cast(pa.duration("us"), safe=False).cast(pa.int64())
    if form.is_date:
        values = _days(as_text(cells))
    elif pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        values = pc.cast(cells, pa.float64(), safe=False).to_numpy() * form.factors.get("", 1)
    else:
        decimal = "." if pa.types.is_decimal(cells.type) else form.decimal
        values, form = _from_text(as_text(cells), decimal, form, fit)
    if (is_word := np.isinf(values)).any():
        values = np.where(is_word, np.nan, values)
    return Numbers(values, is_word, form).without(())


def _from_text(
    text: pa.ChunkedArray, decimal: str, form: NumberFormat, fit: bool
) -> tuple[np.ndarray, NumberFormat]:
    """Gaps become NaN, and words infinity. Each step is slower than the last."""
    for prepare in _with_point, _tidied:
        with suppress(pa.ArrowInvalid):
            if len(text) > 10 * _FIRST_CELLS:  # Arrow would go on after a failure, and slowly.
                prepare(text[:_FIRST_CELLS], decimal).cast(pa.float64())
            values = np.asarray(prepare(text, decimal).cast(pa.float64()))
            return values * form.factors.get("", 1), form

    encoded = text.combine_chunks().dictionary_encode(null_encoding="encode")
    spellings, indices = encoded.dictionary, np.asarray(encoded.indices)
    values = _plain(_tidied(spellings, decimal), "inf")
    is_odd = np.isinf(values)
    odd = _OddCells.of(spellings.filter(is_odd))
    if fit:
        is_bound = np.array([bool(_BOUND.search(shape)) for shape in odd.shapes], bool)
        n_bounds = np.bincount(indices)[is_odd] @ is_bound[odd.shape_of]
        # Among few values, ">3" is a category beside 3, unless it is rare.
        form = replace(form, has_bounds=n_bounds <= len(text) / 20 or len(np.unique(values)) > 20)
    suffixes = np.full(len(values), "", object)
    suffixes[is_odd], values[is_odd] = odd.split(form)
    values, has_suffix = values[indices], (suffixes != "")[indices]
    suffixes, numbers = suffixes[indices[has_suffix]].tolist(), values[has_suffix]
    if fit:
        bare = values[np.isfinite(values) & ~has_suffix]
        form = replace(form, factors=find_factors(zip(suffixes, numbers, strict=True), bare))
    factors = {"%": 0.01} | form.factors
    scaled = numbers * [factors.get(suffix, np.nan) for suffix in suffixes]
    values *= factors.get("", 1)
    values[has_suffix] = np.where(np.isnan(scaled), np.inf, scaled)
    return values, form


class _OddCells(NamedTuple):
    """Cells that are no plain numbers. Those of one shape, such as $1,101, are read alike."""

    cells: pa.Array
    shapes: list[str]  # with 1 for each digit but 0
    shape_of: np.ndarray

    @classmethod
    def of(cls, cells: pa.Array) -> Self:
        shapes = pa.array([cell.translate(_TO_ONES) for cell in cells.to_pylist()], pa.string())
        encoded = shapes.dictionary_encode()
        return cls(cells, encoded.dictionary.to_pylist(), np.asarray(encoded.indices))

    def split(self, form: NumberFormat) -> tuple[np.ndarray, np.ndarray]:
        """`form.split` for each cell: the suffixes, and the numbers."""
        parts = [form.split(shape) for shape in self.shapes]
        suffixes, numbers = np.array([s for s, _ in parts], object), np.array([n for _, n in parts])
        is_number = np.isfinite(numbers)
        # Most shapes' digits spell their number, but not those with an exponent.
        is_spelt = abs(numbers) == _digits(pa.array(self.shapes, pa.string()), form.decimal)
        values, quick = numbers[self.shape_of], (is_number & is_spelt)[self.shape_of]
        values[quick] = np.copysign(_digits(self.cells.filter(quick), form.decimal), values[quick])
        slow = (is_number & ~is_spelt)[self.shape_of]
        values[slow] = [form.split(cell)[1] for cell in self.cells.filter(slow).to_pylist()]
        return suffixes[self.shape_of], values


def _digits(text: pa.Array, decimal: str) -> np.ndarray:
    """The number that each cell's digits and decimal mark spell, or NaN."""
    return _plain(
        _with_point(pc.replace_substring_regex(text, f"[^0-9{decimal}]+", ""), decimal), "nan"
    )


def _plain(text: pa.Array, otherwise: str) -> np.ndarray:
    return np.array(
        pc.if_else(pc.match_substring_regex(text, _PLAIN), text, otherwise).cast(pa.float64())
    )


def _with_point(text: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    if decimal == ".":
        return text
    cells = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    *layout, letters = cells.buffers()  # Arrow's own replacement is slower than its parsing.
    swapped = pa.py_buffer(
        bytes(memoryview(letters or b"")).translate(bytes.maketrans(b".,", b"?."))
    )
    return pa.Array.from_buffers(cells.type, len(cells), [*layout, swapped], offset=cells.offset)


def _tidied(text: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    trimmed = pc.utf8_trim_whitespace(_with_point(text, decimal))
    return pc.if_else(pc.is_in(text, _USUAL_GAPS), None, trimmed)


def _days(text: pa.ChunkedArray) -> np.ndarray:
    cells = text.to_pandas().fillna("")
    dates = pd.to_datetime(cells, errors="coerce", utc=True, format="ISO8601")
    days = (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    return np.where(days.isna() & ~cells.map(is_gap_word).astype(bool), np.inf, days)
