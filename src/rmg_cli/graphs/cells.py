"""k-means cells of many rows, and for each cell the rows likeliest to neighbour its members."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.utils import gen_batches

from rmg_cli.arrays.points import points_of
from rmg_cli.arrays.principal_axes import leading_axes
from rmg_cli.kernels.backend import Backend, Matrix, squared_norms

_AXES = 48
_SKETCH_SAMPLE = 2048  # rows
_ROWS_PER_CENTRE, _KMEANS_STEPS = 24, 4
_SURE_COUNT = 200  # rows below a threshold in the sample that it is read from
_RANK_SAMPLE = 20_000  # rows
GROUP = 32  # cells whose scores are taken together


def sketch_of(rows: Matrix, backend: Backend, rng: np.random.Generator) -> np.ndarray:
    """The leading principal components (p, n) of scaled rows, which are in random order."""
    axes = leading_axes(_tamed(rows[:_SKETCH_SAMPLE]), _AXES, rng)

    def project(chunk: slice, worker: Backend) -> np.ndarray:
        return worker.to_host(worker.product(rows[chunk], axes)).T.astype(np.float32, order="C")

    return np.hstack(list(backend.map(project, gen_batches(rows.shape[0], 2048))))


def _tamed(sample: Matrix) -> Matrix:
    """Without the farthest rows, each of which would take an axis for itself."""
    squares = squared_norms(sample)
    return sample[squares <= np.quantile(squares, 0.99)]


@dataclass(frozen=True)
class Cells:
    """A row's *score* for a cell is how much farther it lies from that centre than from its own.

    Plain distance would favour central rows, and make hubs of them. Scores omit |centre|².
    """

    of_row: np.ndarray
    order: np.ndarray  # the rows, cell by cell
    starts: np.ndarray  # of each cell in `order`, and its end
    centres: np.ndarray  # (m, p): times −2
    sketch: np.ndarray  # (p, n)
    offsets: np.ndarray  # (n,): the part of a score that no cell changes

    @classmethod
    def fit(cls, sketch: np.ndarray, size: int, backend: Backend) -> Self:
        """Cells of about `size` rows."""
        m = max(1, sketch.shape[1] // size)
        sample = points_of(sketch.T[: _ROWS_PER_CENTRE * m], backend)
        centres = sample.pick(np.arange(m)[None])
        for _ in range(_KMEANS_STEPS):
            centres = sample.kmeans_step(centres, inertia=1)
        found = points_of(sketch.T, backend).nearest(centres, 1)
        of_row, distances = (backend.to_host(part)[0, 0] for part in found)
        order = np.argsort(of_row, kind="stable").astype(np.int32)
        starts = np.r_[0, np.bincount(of_row, minlength=m).cumsum()]
        offsets = squared_norms(sketch.T) - distances
        return cls(of_row, order, starts, -2 * backend.to_host(centres)[0].T, sketch, offsets)

    def members(self, cell: int) -> np.ndarray:
        return self.order[self.starts[cell] : self.starts[cell + 1]]

    def ranks(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """How many candidates the cell of each of `rows` needs, to have each of its `others`."""
        cells = self.of_row[rows]
        step = 1 + len(self.of_row) // _RANK_SAMPLE
        ranks = [
            step * np.searchsorted(np.sort(scores[::step]), scores[own], "right")
            for scores, own in zip(self._scores(cells), others, strict=True)
        ]
        return np.where(self.of_row[others] == cells[:, None], 0, ranks)

    def candidates(self, cells: np.ndarray, count: int) -> list[np.ndarray]:
        """For each cell, its members and about `count` rows of the lowest scores."""
        step = max(1, count // _SURE_COUNT)
        rank = min(count, len(self.of_row) - 1) // step
        lists = []
        for cell, scores in zip(cells, self._scores(cells), strict=True):
            chosen = scores <= np.partition(scores[::step], rank)[rank]
            chosen[self.members(cell)] = True
            lists.append(np.flatnonzero(chosen).astype(np.int32))
        return lists

    def _scores(self, cells: np.ndarray) -> np.ndarray:
        scores = self.centres[cells] @ self.sketch
        scores += self.offsets
        return scores
