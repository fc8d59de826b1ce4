"""Which rows to label next."""

import numpy as np

_CANDIDATES_EACH = 10


def suggest(X: np.ndarray, y: np.ndarray, probabilities: np.ndarray, count: int) -> np.ndarray:
    """Positions of up to `count` unlabelled rows: doubtful ones, unlike each other.

    The most doubtful rows tend to be near twins, and a second twin's label teaches little. So
    each pick maximises its doubt times its distance from the picks before it.
    """
    unlabeled = np.flatnonzero(y < 0)
    second, first = np.sort(probabilities[unlabeled], axis=1)[:, -2:].T
    doubt = 1 - (first - second)
    best = np.argsort(-doubt, kind="stable")[: count * _CANDIDATES_EACH]
    points, doubt = X[unlabeled[best]], doubt[best]
    norms = np.einsum("ij,ij->i", points, points)
    distance = np.full(len(best), 4 * norms.max(initial=0))  # squared; none can be larger
    picks: list[int] = []
    for _ in range(min(count, len(best))):
        merit = doubt * np.sqrt(distance.clip(0))
        merit[picks] = -1
        pick = int(merit.argmax())
        picks.append(pick)
        distance = np.minimum(distance, norms + norms[pick] - 2 * (points @ points[pick]))
    return unlabeled[best[picks]]
