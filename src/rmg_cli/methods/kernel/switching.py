"""Improving an assignment of rows to classes by switching pairs, which keeps the class sizes."""

import numpy as np

_ROUNDING = 1e-9
_FEW_ROWS = 2500


def assign_labels(losses: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Labels (n,) in the given `shares` (c,), with a low sum of `losses` (n, c)."""
    n = len(losses)
    labels = np.empty(n, int)
    order = np.argsort(losses.argmin(axis=1), kind="stable")
    labels[order] = np.searchsorted(np.cumsum(shares), (np.arange(n) + 0.5) / n)
    switch_labels(labels, losses)
    return labels


def switch_labels(labels: np.ndarray, losses: np.ndarray) -> int:
    """Switch `labels` (n,) in place until no pair lowers the sum of `losses` (n, c).

    Returns how many changed. With two classes, the result is the best one with those class sizes.
    """
    n, n_classes = losses.shape
    before = labels.copy()
    while True:
        gains = losses[np.arange(n), labels][:, None] - losses
        members = [np.flatnonzero(labels == label) for label in range(n_classes)]
        best = np.array([gains[rows].max(axis=0, initial=-np.inf) for rows in members])
        pairs = np.argwhere(np.triu(best + best.T > _ROUNDING))
        if len(pairs) == 0:
            return int(np.count_nonzero(labels != before))
        # After the first sweeps, only a few rows near the borders could still find a partner.
        keen = np.flatnonzero((gains + best.T[labels] > _ROUNDING).any(axis=1))
        if n > max(2 * len(keen), _FEW_ROWS):
            switch_labels(their_labels := labels[keen], losses[keen])
            labels[keen] = their_labels
            continue
        for a, b in pairs:
            from_a, to_b = _keenest(members[a], losses, a, b)
            from_b, to_a = _keenest(members[b], losses, b, a)
            most = min(len(from_a), len(from_b))
            count = np.count_nonzero(to_b[:most] + to_a[:most] > _ROUNDING)
            labels[from_a[:count]], labels[from_b[:count]] = b, a
            members[a] = np.concatenate([from_a[count:], from_b[:count]])
            members[b] = np.concatenate([from_b[count:], from_a[:count]])


def _keenest(
    rows: np.ndarray, losses: np.ndarray, old: int, new: int
) -> tuple[np.ndarray, np.ndarray]:
    """The rows in falling order of what they gain by the move, and those gains."""
    gains = losses[rows, old] - losses[rows, new]
    order = np.argsort(-gains, kind="stable")
    return rows[order], gains[order]
