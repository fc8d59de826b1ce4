"""The time of the neighbour search on many rows, and the share of true neighbours that it finds."""

import numpy as np
from common import alone, duration, fashion_mnist, image_like, seconds, table, words
from sklearn.neighbors import NearestNeighbors

from rmg_cli.graphs.neighbours import KnnGraph
from rmg_cli.kernels import get_backend
from rmg_cli.kernels.backend import to_dense

SIZES = [70_000, 250_000, 1_000_000]
K, SAMPLE = 10, 500


def moved_images(n):
    """fashion_mnist at half its resolution. Rows past 70,000 are moved by a pixel or two."""
    images = fashion_mnist().X.reshape(-1, 28, 28)
    moves = sorted(np.ndindex(5, 5), key=lambda move: (move[0] - 2) ** 2 + (move[1] - 2) ** 2)
    parts = [
        np.roll(images, (down - 2, right - 2), (1, 2)).reshape(-1, 14, 2, 14, 2).mean(axis=(2, 4))
        for down, right in moves[: -(-n // len(images))]
    ]
    return np.concatenate(parts).reshape(-1, 196)[:n]


def clusters(n):
    rng = np.random.default_rng(0)
    centres = 3 * rng.standard_normal((50, 64), np.float32)
    return centres[rng.integers(50, size=n)] + rng.standard_normal((n, 64), np.float32)


KINDS = {
    "fashion_mnist, moved, 196 columns": moved_images,
    "A curved surface in 256 columns": lambda n: image_like(n, 256).X,
    "50 round clusters in 64 columns": clusters,
    "Ten topics, 60 of 50,000 words a row": lambda n: words(n, 50_000, 60).X,
}


def _measure(kind):
    KnnGraph.build(KINDS[kind](50_000), K, get_backend())  # compiles
    cells = []
    for n in SIZES:
        X = KINDS[kind](n)
        took, graph = seconds(lambda X=X: KnnGraph.build(X, K, get_backend()))
        rows = np.random.default_rng(1).choice(n, SAMPLE, replace=False)
        radii = NearestNeighbors(n_neighbors=K + 1, algorithm="brute").fit(X).kneighbors(X[rows])[0]
        found = [to_dense(X[graph.indices[row]]) - to_dense(X[[row]]) for row in rows]
        share = (np.linalg.norm(found, axis=2) <= 1.0001 * radii[:, -1:]).mean()
        cells.append(f"{duration(took)} ({share:.1%})")
    return cells


def recall():
    rows = [[kind, *alone(_measure, kind)] for kind in KINDS]
    return f"""\
The table shows the time to find each row's {K} nearest others. In brackets is the share of them
that scikit-learn's exact search confirms, on {SAMPLE} random rows.

{table(rows, ["Data", *(f"{n:,} rows" for n in SIZES)])}"""
