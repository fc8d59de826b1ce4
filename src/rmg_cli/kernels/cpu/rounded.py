"""Points rounded to a grid of 64 levels, whose distances cost a quarter of float32's.

A *word* holds four features. A target's level t is stored as 31 − t, so that for a row x

    |x − t|² = 2 (x · (31 − t) + |t|² / 2) + x · (x − 62).

The bracket is a target's *score*, and the last term is the row's *offset*.
"""

from typing import Any

import numpy as np

from rmg_cli.kernels.cpu.byte_simd import RUN, add_byte_products, widen
from rmg_cli.kernels.cpu.jit import inline
from rmg_cli.kernels.cpu.simd import LANES, load, load_one, splat

TOP_LEVEL = 63
LARGEST_SCORE = 2016  # for each feature, of either sign
FAR = 2**31 - 1  # a key that nothing is farther than
FINEST_STEP = 1e-15  # its square must not vanish in float32


@inline
def tile_scores(
    words: np.ndarray,
    targets: np.ndarray,
    ids: np.ndarray,
    starts: np.ndarray,
    slot: int,
    shift: int,
) -> Any:
    """Six vectors: `starts`, plus x · (31 − t) shifted left, for the targets `ids` from `slot`."""
    n_words, zero = targets.shape[1], splat(np.int32(0))
    i, j, k = ids[slot] * n_words, ids[slot + 1] * n_words, ids[slot + 2] * n_words
    p, q, r = ids[slot + 3] * n_words, ids[slot + 4] * n_words, ids[slot + 5] * n_words
    A, B, C = load_one(starts, slot), load_one(starts, slot + 1), load_one(starts, slot + 2)
    D, E, F = load_one(starts, slot + 3), load_one(starts, slot + 4), load_one(starts, slot + 5)
    word = 0
    while word < n_words:
        a = b = c = d = e = f = zero
        end = min(word + RUN, n_words)
        while word < end:
            x = load(words, word * LANES)
            a = add_byte_products(x, load_one(targets, i + word), a)
            b = add_byte_products(x, load_one(targets, j + word), b)
            c = add_byte_products(x, load_one(targets, k + word), c)
            d = add_byte_products(x, load_one(targets, p + word), d)
            e = add_byte_products(x, load_one(targets, q + word), e)
            f = add_byte_products(x, load_one(targets, r + word), f)
            word += 1
        A, B, C = A + widen(a, shift), B + widen(b, shift), C + widen(c, shift)
        D, E, F = D + widen(d, shift), E + widen(e, shift), F + widen(f, shift)
    return A, B, C, D, E, F
