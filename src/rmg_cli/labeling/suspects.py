"""Given labels that the rest of the table contradicts. They are pointed out, and never changed."""

import numpy as np

from rmg_cli.labeling.ranking import margins
from rmg_cli.tables.names import fold

_CONTRADICTED = 0.5  # another class's held-out probability leads the given one's by this much


def label_doubt(held_out: np.ndarray, given: np.ndarray) -> np.ndarray:
    """From 0 to 1: one less the probability of each row's label while it was hidden."""
    return 1 - held_out[np.arange(len(given)), given]


def are_suspect(held_out: np.ndarray, given: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Another class leads the given one, and by more than it leads in the most doubtful rows.

    `others` holds the unlabelled rows' `margins`. Where they are all near 1, a modest lead marks
    a row on a border, not a mistake.
    """
    usual = np.quantile(others if len(others) else margins(held_out), 0.25)
    lead = held_out.max(axis=1) - held_out[np.arange(len(given)), given]
    return lead > max(_CONTRADICTED, min(usual, 0.9))


def find_typos(classes: np.ndarray, counts: np.ndarray) -> dict[int, int]:
    """Each class that seems to be a slip of the fingers, and the class that was meant."""
    names = [fold(name) for name in classes.tolist()]
    return {
        int(rare): int(meant)
        for rare in np.flatnonzero(counts <= 2)
        for meant in np.flatnonzero(counts >= (3 if counts[rare] == 1 else 20))
        if _is_slip(names[rare], names[meant])
    }


def _is_slip(typed: str, meant: str) -> bool:
    """One letter added, lost, changed or swapped, in a word of four or more. Codes do not count."""
    typed_words, meant_words = typed.replace("_", " ").split(), meant.replace("_", " ").split()
    pairs = [(a, b) for a, b in zip(typed_words, meant_words, strict=False) if a != b]
    if len(typed_words) != len(meant_words) or len(pairs) != 1:
        return "".join(typed_words) == "".join(meant_words)
    [(a, b)] = pairs
    if len(b) < 4 or not (a + b).replace("-", "").isalpha():
        return False
    start = next(
        (i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b))
    )
    a, b = a[start:], b[start:]
    return a[1:] in (b, b[1:]) or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])
