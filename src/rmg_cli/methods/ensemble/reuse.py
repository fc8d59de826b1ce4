"""Sharing scores among the fits of a nested cross-validation.

If both levels use the same five folds, then outer fold i without inner fold j sees the same labels
as outer fold j without inner fold i. So 36 fits of a part become 16. Scores are filed under the
labels that were seen, and therefore never reach a fit from which one of those labels is hidden.
"""

from collections.abc import Hashable, Mapping
from hashlib import sha256

import numpy as np

_MOST_BYTES = 150e6
_LARGEST = _MOST_BYTES / 10  # a fit with larger scores has no memory to spare


class ScoreCache:
    def __init__(self) -> None:
        self._scores: dict[Hashable, np.ndarray] = {}

    @staticmethod
    def key(sample: np.ndarray, seen: np.ndarray) -> bytes:
        """`sample` holds the rows that are scored, and `seen` a label or -1 for every row."""
        return sha256(np.r_[sample, seen].astype(np.int32).data).digest()

    def take(self, keys: Mapping[int, Hashable]) -> dict[int, np.ndarray]:
        """The scores that are held for these folds. No third fit needs them, so they leave."""
        return {fold: self._scores.pop(key) for fold, key in keys.items() if key in self._scores}

    def offer(self, scores: Mapping[Hashable, np.ndarray]) -> None:
        for key, own in scores.items():
            used = sum(held.nbytes for held in self._scores.values())
            if own.nbytes <= min(_MOST_BYTES - used, _LARGEST):
                self._scores[key] = own
