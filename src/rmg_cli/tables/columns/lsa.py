"""Latent semantic analysis: TF-IDF of words and of their parts, along its leading axes."""

import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from rmg_cli.kernels.cpu.threads import in_order
from rmg_cli.tables.columns.prose import UNSPACED
from rmg_cli.tables.columns.sparse_svd import leading_axes

# The fit sees a sample, and the rest are encoded in batches, so time is linear and memory small.
_SAMPLE_TEXTS, _SAMPLE_CHARACTERS = 20_000, 5_000_000
_BATCH_CHARACTERS = 500_000
_MAX_TERMS = 30_000  # of each kind
_FEW_TEXTS = 50  # with fewer, a term counts even if only one text has it

_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # \w lacks these
# In a script without spaces, each character stands for a word.
_WORD = re.compile(rf"[{UNSPACED}]|(?:[^\W{UNSPACED}]|[{_MARKS}]){{2,}}")
_STEM = 5  # letters; a crude stem, but one that needs no knowledge of the language
_SHORTEST_RUN, _LONGEST_RUN = 3, 5  # characters


class _Words(NamedTuple):
    """Some texts, cut at their spaces. Each different word then needs cutting up only once."""

    texts: pa.Array
    spellings: pa.Array
    uses: sparse.csr_array  # (texts, spellings), with an entry for each word, in the text's order

    @classmethod
    def of(cls, texts: list[str]) -> Self:
        lists = pc.split_pattern(array := pa.array(texts, pa.string()), " ")
        words = lists.flatten().dictionary_encode()
        entries = np.ones(len(words), np.float32), np.array(words.indices), np.array(lists.offsets)
        return cls(array, words.dictionary, sparse.csr_array(entries))


# Counts one kind of term: the terms, and their counts (texts, terms). Without a vocabulary, it
# counts all that it finds.
_Counter = Callable[[_Words, pa.Array | None], tuple[pa.Array, sparse.csr_array]]


@dataclass(frozen=True)
class _Terms:
    """TF-IDF over one vocabulary."""

    count: _Counter
    vocabulary: pa.Array
    idf: np.ndarray

    @classmethod
    def fit(cls, words: _Words, count: _Counter) -> tuple[Self, sparse.csr_array]:
        terms, counts = count(words, None)
        frequency = np.bincount(counts.indices)
        least = min(frequency.max(), 1 if len(words.texts) < _FEW_TEXTS else 2)
        common = np.flatnonzero(frequency >= least)
        common = common[pc.sort_indices(terms.take(common))]
        kept = common[np.argsort(-frequency[common], kind="stable")[:_MAX_TERMS]]
        idf = 1 + np.log((1 + len(words.texts)) / (1 + frequency[kept]), dtype=np.float32)
        return cls(count, terms.take(kept), idf), _weighed(counts[:, kept], idf)

    def transform(self, words: _Words) -> sparse.csr_array:
        return _weighed(self.count(words, self.vocabulary)[1], self.idf)


def _weighed(counts: sparse.csr_array, idf: np.ndarray) -> sparse.csr_array:
    """Rows of unit length, with the logarithm of each count. The counts are overwritten."""
    counts.data = (1 + np.log(counts.data)) * idf[counts.indices]
    squares = sparse.csr_array((counts.data**2, counts.indices, counts.indptr), counts.shape)
    counts.data /= np.repeat(np.sqrt(squares.sum(axis=1)), np.diff(counts.indptr))
    return counts


@dataclass(frozen=True)
class Lsa:
    terms: tuple[_Terms, ...]
    axes: np.ndarray  # (terms, components)
    centre: np.ndarray  # what all the texts have in common

    @classmethod
    def fit(cls, texts: list[str], n_components: int) -> Self:
        """The texts must all differ. Their order does not matter."""
        ordered = sorted(texts, key=lambda text: (zlib.crc32(text.encode()), text))
        sample = next(_batches(ordered[:_SAMPLE_TEXTS], _SAMPLE_CHARACTERS))
        fit = partial(_Terms.fit, _Words.of(sample))
        terms, matrices = zip(*in_order(fit, [_stems, _runs], _threads()), strict=True)
        tfidf = sparse.hstack(matrices, "csr")
        strengths, axes = leading_axes(tfidf, n_components, _threads())
        # The leading axes are the topics, and the last are mostly noise.
        axes *= np.sqrt(strengths)
        # As if there were one more text, a blank, so that no text lies on the centre.
        return cls(terms, axes, tfidf.sum(axis=0) @ axes / (len(sample) + 1))

    @property
    def width(self) -> int:
        return self.axes.shape[1]

    def transform(self, texts: list[str]) -> np.ndarray:
        """A row of unit length for each text, or of zeros if it has no known term."""
        parts = in_order(self._encode, _batches(texts, _BATCH_CHARACTERS), _threads())
        return np.concatenate([np.empty((0, self.width), np.float32), *parts])

    def _encode(self, texts: list[str]) -> np.ndarray:
        words = _Words.of(texts)
        tfidf = sparse.hstack([terms.transform(words) for terms in self.terms], "csr")
        rows = (tfidf @ self.axes - self.centre) * (np.diff(tfidf.indptr)[:, None] > 0)
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        return rows / np.where(lengths > 0, lengths, 1)


def _threads() -> int:
    return min(8, pa.cpu_count())


def _stems(words: _Words, vocabulary: pa.Array | None) -> tuple[pa.Array, sparse.csr_array]:
    """Stems, and pairs of them. Numbers and codes stay whole, and so does a text with no word."""
    of_spellings = [
        [w if w[-1].isdigit() else w[:_STEM] for w in _WORD.findall(spelling)]
        for spelling in words.spellings.to_pylist()
    ]
    of_words = pa.array(of_spellings, pa.list_(pa.string())).take(words.uses.indices)
    stems, sizes = of_words.flatten(), np.diff(np.asarray(of_words.offsets)[words.uses.indptr])
    rows, wordless = np.repeat(np.arange(len(sizes)), sizes), np.flatnonzero(sizes == 0)
    firsts = np.flatnonzero(rows[:-1] == rows[1:])
    pairs = pc.binary_join_element_wise(stems.take(firsts), stems.take(firsts + 1), " ")
    terms = pa.concat_arrays([stems, pairs, words.texts.take(wordless)])
    return _tally(terms, np.r_[rows, rows[firsts], wordless], len(sizes), vocabulary)


def _runs(words: _Words, vocabulary: pa.Array | None) -> tuple[pa.Array, sparse.csr_array]:
    """Runs of characters in a word and the spaces round it. Of a number, only the form counts."""
    padded = [f" {word} " for word in words.spellings.to_pylist()]
    text = re.sub(r"\d", "0", "".join(padded)) + " " * _LONGEST_RUN
    windows = sliding_window_view(np.frombuffer(text.encode("utf-32-be"), ">u4"), _LONGEST_RUN)
    owners = np.repeat(np.arange(len(padded), dtype=np.int32), [*map(len, padded)])
    runs, rows, kind = [], [], pa.binary(4 * _LONGEST_RUN)
    for size in range(_SHORTEST_RUN, _LONGEST_RUN + 1):
        starts = np.flatnonzero(owners[: 1 - size] == owners[size - 1 :])
        letters = windows[starts]
        letters[:, size:] = 0
        runs.append(pa.Array.from_buffers(kind, len(starts), [None, pa.py_buffer(letters)]))
        rows.append(owners[starts])
    terms, counts = _tally(pa.chunked_array(runs), np.concatenate(rows), len(padded), vocabulary)
    return terms, words.uses @ counts


def _tally(
    terms: pa.Array, rows: np.ndarray, n_rows: int, vocabulary: pa.Array | None
) -> tuple[pa.Array, sparse.csr_array]:
    vocabulary = terms.unique() if vocabulary is None else vocabulary
    columns = np.asarray(pc.index_in(terms, vocabulary).fill_null(-1))
    known = columns >= 0
    entries = np.ones(known.sum(), np.float32), (rows[known].astype(np.int32), columns[known])
    return vocabulary, sparse.csr_array(entries, (n_rows, len(vocabulary)))


def _batches(texts: list[str], characters: int) -> Iterator[list[str]]:
    batch, size = [], 0
    for text in texts:
        batch.append(text.casefold())
        size += len(text)
        if size >= characters:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
