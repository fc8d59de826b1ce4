"""Nearest-target search on every device, against a plain sort of all the distances."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from rmg_cli.arrays.points import SparsePoints
from rmg_cli.kernels import get_backend
from rmg_cli.kernels.cpu.backend import CpuBackend
from rmg_cli.kernels.cpu.screen import FEWEST
from rmg_cli.kernels.cpu.simd import FEATURES


def by_sorting(rows, targets, k, without_self=False):
    distances = cdist(rows, targets, "sqeuclidean")
    if without_self:
        np.fill_diagonal(distances, np.inf)
    order = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return order.T, np.take_along_axis(distances, order, 1).T


def search(backend, points, columns, targets, k, exact=False):
    points, targets = (backend.asarray(part, np.float32) for part in (points, targets))
    found = backend.nearest(points, backend.asarray(columns, np.int32), targets, k, exact)
    return [backend.to_host(part) for part in found]


@pytest.mark.parametrize("k", [1, 3, 11])
@pytest.mark.parametrize(
    ("n", "m", "width"),
    [(1, 11, 1), (5, 40, 7), (33, 13, 5), (517, 95, 3), (700, 67, 33), (40, 2500, 41)],
)
def test_ragged_sizes_and_ties(backend, n, m, width, k):
    rng = np.random.default_rng(n)
    points = rng.integers(-2, 3, (width + 3, n))  # whole numbers: exact, and full of ties
    columns = np.array([rng.permutation(width + 3)[:width] for _ in range(2)])
    targets = rng.integers(-2, 3, (2, width, m))
    for exact in [True] + [False] * (min(n, m) < FEWEST):  # more would be rounded
        indices, distances = search(backend, points, columns, targets, k, exact)
        for graph in range(2):
            expected = by_sorting(points[columns[graph]].T, targets[graph].T, k)
            assert_array_equal(indices[graph], expected[0])
            assert_array_equal(distances[graph], expected[1])


@pytest.mark.parametrize("k", [1, 3, 11])
def test_clusters_too_far_apart_for_the_expanded_form(backend, k):
    rng = np.random.default_rng(0)
    rows = (rng.normal(size=(300, 9)) + 1e4 * rng.integers(-1, 2, (300, 1))).astype(np.float32)
    indices, distances = search(backend, rows[:200].T, [range(9)], rows[200:].T[None], k)
    expected = by_sorting(rows[:200], rows[200:], k)
    assert_array_equal(indices[0], expected[0])
    assert_allclose(distances[0], expected[1], rtol=1e-4)

    found = backend.nearest_others(backend.asarray(rows.T), 10)
    assert_array_equal(backend.to_host(found.indices)[0], by_sorting(rows, rows, 10, True)[0])


def hard_rows(kind, rng, shape):
    return {
        "even": lambda: rng.random(shape),
        "binary": lambda: rng.random(shape) < 0.2,
        "heavy tails": lambda: rng.standard_cauchy(shape),
        "tight clusters": lambda: (
            rng.random((12, shape[1]))[rng.integers(12, size=shape[0])]
            + 1e-3 * rng.normal(size=shape)
        ),
        "one tight cluster": lambda: (
            rng.normal(size=shape) * rng.choice([1, 1, 1, 1e-3], (shape[0], 1))
        ),
        "one wide column": lambda: rng.random(shape) * np.r_[300, np.ones(shape[1] - 1)],
    }[kind]().astype(np.float32)


@pytest.mark.parametrize(
    "kind",
    ["even", "binary", "heavy tails", "tight clusters", "one tight cluster", "one wide column"],
)
@pytest.mark.parametrize(("width", "k"), [(7, 3), (30, 1), (30, 2), (70, 3), (4500, 3)])
def test_a_quick_search_finds_targets_that_are_nearly_the_nearest(kind, width, k):
    n = 2101 if width < 100 else 70
    rows, targets = np.split(hard_rows(kind, np.random.default_rng(0), (n + 200, width)), [n])
    indices, distances = search(get_backend(), rows.T, [range(width)], targets.T[None], k)
    true = np.sqrt(by_sorting(rows, targets, 3)[1])
    chosen = np.take_along_axis(cdist(rows, targets), indices[0].T, 1).T
    assert all(len(set(own)) == k for own in indices[0].T)
    for found in chosen, np.sqrt(distances[0]):
        error = abs(found - true[:k]) / (true[2] + 1e-9)
        assert error.max() < 0.2 and error.mean() < 0.03


def test_a_quick_search_does_not_depend_on_the_threads():
    rows = hard_rows("one tight cluster", np.random.default_rng(0), (5300, 20))
    one, three = (
        search(CpuBackend(n), rows[300:].T, [range(20)], rows[:300].T[None], 3) for n in (1, 3)
    )
    assert_array_equal(one, three)


SCREEN = """
import numpy as np
from rmg_cli.kernels.cpu import screen
rng = np.random.default_rng(0)
levels = np.r_[rng.integers(0, 64, (97, 75)), np.zeros((1, 75)), np.full((2, 75), 63)]
rows, targets = levels.astype("f4"), (63 - levels[::-1]).astype("f4")
lists = np.full((1, 3, 100), -1, "i4"), np.zeros((1, 3, 100), "f4")
columns, space = np.arange(75, dtype="i4")[None], screen.new_workspace(75, 100)
screen.screen(rows.T.copy(), columns, targets.T.copy()[None], 0, 100, space, *lists)
squares = ((rows[:, None] - targets) ** 2).sum(axis=2)
for found in np.take_along_axis(squares, lists[0][0].T, 1), lists[1][0].T:
    assert abs(found - np.sort(squares)[:, :3]).max() <= 1
"""


@pytest.mark.parametrize("features", ["", "+avx2", "+avx2,+avxvnni", "+avx512f,+avx512bw", None])
def test_every_form_of_the_byte_products_gives_true_distances(features, tmp_path):
    chosen = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    if features and not set(features.split(",")) <= set(FEATURES):
        pytest.skip("this processor lacks those instructions")
    variables = {} if features is None else chosen | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", SCREEN], env=os.environ | variables, check=True)


@pytest.mark.parametrize(("n", "k"), [(2, 3), (50, 3), (50, 11)])
def test_unused_targets_are_never_found(backend, n, k):
    targets = np.full((1, 6, 20), np.inf)
    targets[0, :, 7], targets[0, :, 19] = 2, 1
    indices, distances = search(backend, np.zeros((6, n)), [range(6)], targets, k)
    assert_array_equal(indices[0].T, [[19, 7] + [0] * (k - 2)] * n)
    assert_array_equal(distances[0].T, [[6, 24] + [np.inf] * (k - 2)] * n)


@pytest.mark.parametrize(("n", "width"), [(11, 2), (385, 6), (1201, 17)])
def test_self_search(backend, n, width):
    rows = np.random.default_rng(n).integers(0, 2, (n, width))
    found = backend.nearest_others(backend.asarray(rows.T, np.float32), 10)
    for part, expected in zip(found, by_sorting(rows, rows, 10, True), strict=True):
        assert_array_equal(backend.to_host(part)[0], expected)


@pytest.mark.parametrize("m", [4, 45])
def test_sparse_search(backend, m):
    rng = np.random.default_rng(0)
    X = rng.poisson(0.05, (70, 80)).astype(float)
    columns, picked = np.argsort(rng.random((3, 80)))[:, :30], rng.integers(0, 70, (3, m))
    view = SparsePoints(backend, sparse.csr_array(X)).viewable().view(columns, backend)
    found = view.nearest(view.pick(picked), 4)
    for graph, own in enumerate(columns):
        expected = by_sorting(X[:, own], X[picked[graph]][:, own], 4)
        for part, right in zip(found, expected, strict=True):
            assert_array_equal(backend.to_host(part)[graph], right)


def test_an_exact_search_does_not_depend_on_the_other_rows():
    rng = np.random.default_rng(0)
    points, targets = rng.normal(size=(20, 100)), rng.normal(size=(1, 20, 50))
    together = search(get_backend(), points, [range(20)], targets, 3, exact=True)
    alone = search(get_backend(), points[:, 70:71], [range(20)], targets, 3, exact=True)
    assert_array_equal(alone[1], together[1][..., 70:71])
