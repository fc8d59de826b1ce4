"""Each row's likeliest few classes, found without sorting or copying all the probabilities."""

import numpy as np
from sklearn.utils import gen_batches


def likeliest(probabilities: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` classes for each row, best first, and their probabilities."""
    n, c = probabilities.shape
    ranked = np.empty((n, min(count, c)), int)
    for rows in gen_batches(n, 1 + 2**17 // c):
        left = probabilities[rows].copy()
        for place in ranked[rows].T:
            place[:] = left.argmax(axis=1)
            left[np.arange(len(left)), place] = -np.inf
    return ranked, np.take_along_axis(probabilities, ranked, axis=1)


def margins(probabilities: np.ndarray) -> np.ndarray:
    """How far each row's likeliest class leads the next."""
    first, second = likeliest(probabilities, 2)[1].T
    return first - second
