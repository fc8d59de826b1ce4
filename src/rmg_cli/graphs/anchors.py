"""Anchor graphs on subsets of the columns, built a batch at a time (paper, section 3.3)."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from rmg_cli.arrays.points import Points, Targets
from rmg_cli.graphs.weights import embedding_weights, gaussian_weights, mean_bandwidth
from rmg_cli.kernels.backend import Array, Backend, Links, Matrix, Neighbours, Result
from rmg_cli.kernels.row_hashes import row_hashes

_ROWS_PER_ANCHOR = 16  # more rows than this in k-means do not make better anchors
_MINI_BATCH_ROWS, _MINI_BATCH_ROWS_PER_ANCHOR = 1000, 6  # the fewest distinct rows to divide


@dataclass(frozen=True)
class AnchorPlan:
    """The settings of a set of graphs, and their random choices, which no device changes."""

    columns: np.ndarray  # (k_g, k_f)
    sample: np.ndarray | None  # the rows that k-means sees, if not all
    starts: np.ndarray  # (k_g, m): where k-means starts, as positions among those rows
    mini_batches: list[np.ndarray]  # such positions, for a step each
    lloyd_steps: int  # on all of the sample
    n_neighbors: int
    weights: str

    @classmethod
    def draw(
        cls,
        X: Matrix,
        rng: np.random.Generator,
        *,
        n_graphs: int,
        n_columns: int,
        n_anchors: int,
        n_neighbors: int = 3,
        kmeans_steps: int | str = 1,
        weights: str = "gaussian",
    ) -> Self:
        """There are fewer anchors than asked for if X has fewer distinct rows."""
        n, d = X.shape
        rows = rng.permutation(n)
        n_anchors = int(n_anchors)
        size = _ROWS_PER_ANCHOR * n_anchors
        distinct = _possible_starts(X, rows[:size], n_anchors)
        if len(distinct) < n_anchors and size < n:  # mostly copies: a sample could miss rare rows
            size, distinct = n, _possible_starts(X, rows, n_anchors)
        sample = rows[:size] if size < n else None
        seen = np.arange(size) if size < n else rows
        m, mini_batches = min(n_anchors, len(distinct)), []
        if kmeans_steps == "auto":
            kmeans_steps = 2
            if len(distinct) >= max(_MINI_BATCH_ROWS, _MINI_BATCH_ROWS_PER_ANCHOR * m):
                # One pass in three parts places anchors as well as two whole passes do.
                parts = np.split(seen, [len(seen) // 4, len(seen) // 2])
                mini_batches, kmeans_steps = list(map(np.sort, parts)), 0

        def choose(among: int, count: int) -> np.ndarray:
            draws = [rng.choice(among, count, False, shuffle=False) for _ in range(n_graphs)]
            return np.array(draws)

        starts = seen[distinct[choose(len(distinct), m)]]
        columns = np.sort(choose(d, n_columns), axis=1).astype(np.int32)
        r = min(int(n_neighbors), m)
        return cls(columns, sample, starts, mini_batches, int(kmeans_steps), r, weights)

    @property
    def n_anchors(self) -> int:
        return self.starts.shape[1]


@dataclass(frozen=True)
class AnchorGraphs:
    """What it takes to link new rows into some graphs. On the host, and nothing of size n."""

    columns: np.ndarray  # (B, w)
    anchors: Targets
    bandwidths: np.ndarray  # (B, 1, 1): σ² of eq. (10)
    n_anchors: int
    n_neighbors: int
    weights: str

    @classmethod
    def join(cls, batches: list[Self], points: Points) -> Self:
        first = batches[0]
        return cls(
            np.concatenate([batch.columns for batch in batches]),
            points.join([batch.anchors for batch in batches]),
            np.concatenate([batch.bandwidths for batch in batches]),
            first.n_anchors,
            first.n_neighbors,
            first.weights,
        )

    def link(self, points: Points) -> Iterator[tuple[slice, Links]]:
        """Yield each batch of graphs, and the links of `points` into it (paper, section 3.5)."""
        points = points.viewable()

        def link_batch(batch: slice, backend: Backend) -> tuple[slice, Links]:
            views, anchors = points.views(self.columns[batch], backend), self.anchors[batch]
            found = _nearest(views, anchors, self.n_neighbors, exact=True)
            bandwidths = backend.asarray(self.bandwidths[batch])
            return batch, _links(points, anchors, found, bandwidths, self.weights)

        return points.backend.map(link_batch, _batches(self, points))


def build_anchor_graphs(
    points: Points, plan: AnchorPlan, use: Callable[[AnchorGraphs, Links, Backend], Result]
) -> Iterator[Result]:
    """Build the graphs in batches, side by side, and yield in order what `use` makes of each."""
    points = points.viewable()
    sample = points if plan.sample is None else points.take(plan.sample).viewable()
    mini_batches = [sample.take(rows).viewable() for rows in plan.mini_batches]

    def build(batch: slice, backend: Backend) -> Result:
        columns = plan.columns[batch]
        view = sample.view(columns, backend)
        anchors = view.pick(plan.starts[batch])
        if mini_batches:
            anchors = view.without_copies(anchors)
        for part in mini_batches:  # the last step drops the anchors that no row wants
            inertia = int(part is not mini_batches[-1])
            anchors = part.view(columns, backend).kmeans_step(anchors, inertia)
        for _ in range(plan.lloyd_steps):
            anchors = view.kmeans_step(anchors, inertia=0)
        views = [view] if sample is points else points.views(columns, backend)
        found = _nearest(views, anchors, plan.n_neighbors, exact=False)
        bandwidths = mean_bandwidth(found.distances, backend.xp)
        links = _links(view, anchors, found, bandwidths, plan.weights)
        graphs = AnchorGraphs(
            columns,
            view.to_host(anchors),
            backend.to_host(bandwidths),
            plan.n_anchors,
            plan.n_neighbors,
            plan.weights,
        )
        return use(graphs, links, backend)

    return points.backend.map(build, _batches(plan, points))


def _nearest(views: Iterable[Points], anchors: Targets, k: int, exact: bool) -> Neighbours:
    found = []
    for view in views:
        found.append(view.nearest(anchors, k, exact))
    if len(found) == 1:
        return found[0]
    xp = view.backend.xp
    return Neighbours(*(xp.concatenate(parts, axis=2) for parts in zip(*found, strict=True)))


def _possible_starts(X: Matrix, rows: np.ndarray, n_anchors: int) -> np.ndarray:
    """The positions of the distinct ones among `rows`.

    An empty row is left out if there are enough others: in text it is the nearest to them all.
    """
    hashes, firsts = np.unique(row_hashes(X, rows), return_index=True)
    return np.sort(firsts[hashes != 0] if len(firsts) > n_anchors else firsts)


def _links(
    view: Points, anchors: Targets, found: Neighbours, bandwidths: Array, weights: str
) -> Links:
    xp = view.backend.xp
    if weights == "lae":
        return Links(found.indices, embedding_weights(found, view.distances(anchors, anchors), xp))
    return Links(found.indices, gaussian_weights(found.distances, bandwidths, xp))


def _batches(graphs: AnchorPlan | AnchorGraphs, points: Points) -> list[slice]:
    (n_graphs, width), n = graphs.columns.shape, len(points)
    m, r = graphs.n_anchors, graphs.n_neighbors
    bytes_each = 32 * r * n + 4 * width * m
    if graphs.weights == "lae":
        bytes_each += 16 * m * m + 32 * r * r * n
    size = points.backend.batch_size(n_graphs, n, m, bytes_each)
    return [slice(start, start + size) for start in range(0, n_graphs, size)]
