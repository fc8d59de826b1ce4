"""Users' own embeddings: a list of numbers in each cell, used as it is."""

import re
from dataclasses import dataclass
from functools import partial
from math import prod

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rmg_cli.errors import InputError
from rmg_cli.tables.columns.cells import Column
from rmg_cli.tables.limits import MAX_CELLS, check_limit
from rmg_cli.tables.names import as_flag, shown
from rmg_cli.tables.raw import as_text

_SAMPLE_CELLS, _BATCH_CELLS = 200, 4096
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?"
# What Python and NumPy print round the numbers: np.float32(0.5), array([0.5], dtype=float32).
_WRAPPING = r"np\.\w+\(|array\(|tensor\(|(dtype|shape)=.*|[][(){},;]"
_LIST = re.compile(
    rf"(?is)\s*(array\(|tensor\()?[\[({{]+\s*(np\.\w+\()?{_NUMBER}\)?[\s,;].*[])}}]\s*"
)


@dataclass(frozen=True)
class VectorEncoder:
    width: int

    def feature_names(self, name: str) -> list[str]:
        return [f"{name}[{i}]" for i in range(self.width)]

    def parse(self, column: Column, decimal: str) -> tuple[np.ndarray, str]:
        vectors = parse_vectors(column)
        if vectors.shape[1] != self.width:
            raise InputError(
                f"column {shown(column.name)} has {vectors.shape[1]:,} numbers in each row, but "
                f"the labelled table has {self.width:,}"
            )
        return vectors, ""

    def encode(self, vectors: np.ndarray) -> np.ndarray:
        return vectors.T


def holds_vectors(cells: pa.ChunkedArray) -> bool:
    """Whether the cells are lists of measurements, rather than of words or a few codes."""
    if _is_list(cells.type):
        kind = cells.type.value_type
        if not pa.types.is_integer(kind):
            return pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    elif not (pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)):
        return False
    if not any(_LIST.fullmatch(str(cell)) for cell in cells[:1000].drop_null()[:3].to_pylist()):
        return False
    filled = cells.drop_null()
    sample = as_text(filled.take(np.arange(0, len(filled), 1 + len(filled) // _SAMPLE_CELLS)))
    words = _split(sample.combine_chunks())
    flat, lengths = words.flatten(), np.asarray(pc.list_value_length(words))
    if np.mean(pc.match_substring_regex(flat, f"^({_NUMBER}|\\.\\.\\.)$", ignore_case=True)) < 0.9:
        return False
    if len(sample.unique()) <= len(sample) / 2 and np.median(lengths) <= 2:
        return False  # ranges, such as (0, 10]
    has_fractions = pc.any(pc.match_substring(flat, ".")).as_py()
    return has_fractions or np.mean(lengths == np.median(lengths)) >= 0.9


def parse_vectors(column: Column) -> np.ndarray:
    """The lists as the rows of a matrix."""
    vectors = np.empty((0, 0), np.float32)
    for start in range(0, len(column.rows), _BATCH_CELLS):
        span = slice(start, start + _BATCH_CELLS)
        batch = Column(column.name, column.cells[span], column.rows[span])
        parsed = _parse_batch(batch, vectors.shape[1])
        if not start:
            shape = len(column.rows), parsed.shape[1]
            check_limit(prod(shape), MAX_CELLS, f"numbers in column {shown(column.name)}")
            vectors = np.empty(shape, np.float32)
        vectors[span] = parsed
    return vectors


def _parse_batch(column: Column, width: int) -> np.ndarray:
    def refuse(row: int, problem: str) -> InputError:
        return InputError(
            f"column {shown(column.name)} holds embeddings, but row {column.rows[row]} {problem}. "
            f"Mend it, or leave the column out with {as_flag('--drop', column.name)}"
        )

    cells = column.cells.combine_chunks()
    lists = cells if _is_list(cells.type) else _split(as_text(column.cells).combine_chunks())
    lengths, flat = np.asarray(pc.list_value_length(lists).fill_null(0)), lists.flatten()
    row_of = partial(np.searchsorted, np.cumsum(lengths), side="right")
    if not _is_list(cells.type):
        if (cut := pc.index(flat, "...").as_py()) >= 0:
            raise refuse(
                int(row_of(cut)), "was cut short with ... when it was saved; save whole lists"
            )
        is_number = pc.match_substring_regex(flat, f"^{_NUMBER}$", ignore_case=True)
        flat = pc.if_else(is_number, flat, None)
    precision = pa.float32() if flat.type == pa.float32() else pa.float64()
    with np.errstate(over="ignore"):
        numbers = flat.cast(precision, safe=False).to_numpy(False).astype(np.float32, copy=False)
    if not lengths.all():
        raise refuse(int(lengths.argmin()), "has none")
    if not (is_finite := np.isfinite(numbers)).all():
        raise refuse(
            int(row_of(is_finite.argmin())), "has a gap, or something that is not a number"
        )
    width = width or int(np.bincount(lengths).argmax())
    if (odd := np.flatnonzero(lengths != width)).size:
        raise refuse(odd[0], f"has {lengths[odd[0]]:,} numbers, where others have {width:,}")
    return numbers.reshape(-1, width)


def _split(text: pa.Array) -> pa.Array:
    bare = pc.utf8_trim_whitespace(pc.replace_substring_regex(text, _WRAPPING, " "))
    return pc.ascii_split_whitespace(pc.if_else(pc.equal(bare, ""), None, bare))


def _is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
