"""The search in cells, against a sort of all the distances."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances

from rmg_cli.graphs import search
from rmg_cli.graphs.cells import Cells
from rmg_cli.graphs.search import nearest_others
from rmg_cli.kernels.cpu.backend import CpuBackend

N = 3000


@pytest.fixture(autouse=True)
def few_candidates(monkeypatch):
    monkeypatch.setattr(search, "_FEWEST_PER_NEIGHBOUR", 20)


def surface(rng, n=N, width=37):
    return np.sin(rng.normal(size=(n, 3)) @ rng.normal(size=(3, width)) / 3)


def with_outliers(rng):
    X = surface(rng)
    X[rng.integers(N, size=8), rng.integers(37, size=8)] = 1e6
    return X


def topics(rng):
    columns = rng.integers(100, size=(N, 20)) + 100 * rng.integers(20, size=(N, 1))
    rows = np.repeat(np.arange(N), 20)
    return sparse.csr_array((rng.random(rows.size), (rows, columns.ravel())))


KINDS = {
    "surface": surface,
    "wide surface": lambda rng: surface(rng, width=300),
    "plane": lambda rng: rng.random((N, 2)),
    "noise": lambda rng: rng.normal(size=(N, 60)),
    "clusters": lambda rng: (
        3 * rng.normal(size=(9, 70))[np.arange(N) % 9] + rng.normal(size=(N, 70))
    ),
    "tight clusters": lambda rng: (
        rng.random((40, 20))[np.arange(N) % 40] + 1e-4 * rng.random((N, 20))
    ),
    "one tight cluster": lambda rng: surface(rng) * rng.choice([1] * 9 + [1e-4], (N, 1)),
    "heavy tails": lambda rng: rng.standard_cauchy((N, 12)),
    "outliers": with_outliers,
    "one wide code": lambda rng: np.c_[surface(rng), 1e5 * rng.integers(4, size=N)],
    "binary": lambda rng: rng.random((N, 60)) < 0.3,
    "sparse": topics,
}


def rows_of(kind):
    X = KINDS[kind](np.random.default_rng(0))
    return X if sparse.issparse(X) else X.astype(np.float32)


def recall(rows, found, k):
    """For each row, the share of its k nearest that are in its list."""
    squares = euclidean_distances(rows.astype(np.float64), squared=True)
    np.fill_diagonal(squares, np.inf)
    chosen, radii = np.take_along_axis(squares, found.indices, 1), np.sort(squares)[:, [k - 1]]
    assert all(len({row, *own}) == len(own) + 1 for row, own in enumerate(found.indices))
    assert (np.diff(found.distances) >= 0).all()
    assert_allclose(found.distances / chosen[:, -1:], chosen / chosen[:, -1:], atol=0.15)
    return np.minimum((chosen <= 1.0001 * radii).sum(axis=1) / k, 1)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("k", "needed"), [(10, 10), (24, 8)])
def test_nine_tenths_of_the_neighbours_are_found_at_any_thread_count(kind, k, needed):
    rows = rows_of(kind)
    found, alone = (nearest_others(rows, k, CpuBackend(n), 0, needed) for n in (3, 1))
    assert recall(rows, found, needed).mean() > 0.9
    assert sorted(found.order) == list(range(N)) and found.order.tolist() != list(range(N))
    for part, same in zip(found, alone, strict=True):
        assert_array_equal(part, same)


def test_rows_that_the_grid_cannot_part_are_served_as_well_as_the_others():
    rows = rows_of("one tight cluster")
    shares = recall(rows, nearest_others(rows, 10, CpuBackend(1), 0), 10)
    assert shares[abs(rows).max(axis=1) < 1e-3].mean() > 0.95


def test_small_far_groups_keep_their_neighbours():
    rng = np.random.default_rng(0)
    rows = np.c_[3 * rng.normal(size=(N, 3)), 0.01 * rng.normal(size=(N, 60))]
    small = rng.permutation(N)[:108]
    rows[small, 3:] += rng.normal(size=(9, 60))[np.arange(108) % 9] + 0.3 * rng.normal(
        size=(108, 60)
    )
    rows = rows.astype(np.float32)
    assert recall(rows, nearest_others(rows, 10, CpuBackend(1), 0), 10)[small].mean() > 0.97


@pytest.mark.parametrize("kind", ["noise", "sparse"])
def test_a_plan_that_is_too_hopeful_is_caught(kind, monkeypatch):
    monkeypatch.setattr(search, "_PLANNED_RECALL", 0.1)
    monkeypatch.setattr(search, "_FEWEST_PER_NEIGHBOUR", 2)
    rows = rows_of(kind)
    assert recall(rows, nearest_others(rows, 10, CpuBackend(1), 0), 10).mean() > 0.9


def test_a_cell_takes_its_members_and_those_that_nearly_are():
    rng = np.random.default_rng(0)
    sketch = rng.normal(size=(4, 2000)).astype(np.float32)
    cells = Cells.fit(sketch, 100, CpuBackend(1))
    squares = euclidean_distances(cells.centres / -2, sketch.T, squared=True)
    (candidates,) = cells.candidates(np.array([3]), 300)
    assert_array_equal(cells.members(3), np.flatnonzero(squares.argmin(axis=0) == 3))
    assert set(candidates) == set(np.argsort(squares[3] - squares.min(axis=0))[:301])


def test_every_device_can_search_in_cells(backend):
    rows = surface(np.random.default_rng(0), 1500, 6).astype(np.float32)
    found = nearest_others(rows, 4, backend, 0)
    assert recall(rows, found, 4).mean() > 0.9 and found.order.tolist() != list(range(1500))
