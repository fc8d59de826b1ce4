"""AnchorGraphReg and RMG against a plain dense version of the paper's equations."""

import pickle
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import blobs, digits, hide
from scipy import sparse
from scipy.optimize import nnls
from scipy.spatial.distance import cdist

from rmg_cli import RMG, AnchorGraphReg
from rmg_cli.arrays.scaled_matrix import ScaledMatrix
from rmg_cli.graphs.anchors import AnchorPlan, build_anchor_graphs
from rmg_cli.graphs.solvers import solve_anchor_labels
from rmg_cli.methods.anchor.base import anchor_count
from rmg_cli.methods.anchor.rmg import column_count
from rmg_cli.methods.base import to_probabilities


def plain_graph(X, y, new, starts, steps, weights, gamma):
    """One graph's scores for the rows of X, then those of `new`."""
    anchors = X[starts]
    for _ in range(steps):
        clusters = cdist(X, anchors).argmin(axis=1)
        anchors = np.array([X[clusters == cluster].mean(axis=0) for cluster in set(clusters)])
    rows = np.r_[X, new]
    distances = cdist(rows, anchors)
    third = np.sort(distances, axis=1)[:, [2]]
    P = np.exp(-((distances / third[: len(X)].mean()) ** 2)) * (distances <= third)
    if weights == "lae":
        for row, own in zip(rows, P, strict=True):
            own[own > 0] = nnls(np.r_[anchors[own > 0].T, [[1e5] * 3]], np.r_[row, 1e5])[0]
    P /= P.sum(axis=1, keepdims=True)
    fitted, known = P[: len(X)], P[: len(X)][y >= 0]
    laplacian = np.eye(len(X)) - fitted / fitted.sum(axis=0) @ fitted.T
    matrix = known.T @ known + gamma * fitted.T @ laplacian @ fitted + 1e-6 * np.eye(len(anchors))
    return P @ np.linalg.solve(matrix, known.T @ np.eye(3)[y[y >= 0]])


@pytest.mark.parametrize(
    ("method", "params"),
    [
        (AnchorGraphReg, {}),
        (AnchorGraphReg, {"weights": "lae"}),
        (RMG, {"k_g": 7, "k_f": 5}),
        (RMG, {"k_g": 7, "k_f": 5, "vote": "hard"}),
    ],
)
@pytest.mark.filterwarnings("ignore:no label reaches 1 of")
def test_equations(method, params, device):
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(200, 8)), rng.normal(size=(30, 8))
    y = hide(X[:, :3].argmax(axis=1), 0.15)
    model = method(
        n_anchors=0.1, gamma=0.05, tol=1e-9, random_state=3, device=device, **params
    ).fit(X, y)

    sizes = {"n_graphs": params.get("k_g", 1), "n_columns": params.get("k_f", 8), "n_anchors": 20}
    plan = AnchorPlan.draw(X, np.random.default_rng(3), **sizes)
    steps = 2 if method is RMG else 10
    each = [
        plain_graph(X[:, own], y, new[:, own], starts, steps, model.weights, 0.05)
        for own, starts in zip(plan.columns, plan.starts, strict=True)
    ]
    if params.get("vote") == "hard":
        each = np.eye(3)[np.argmax(each, axis=2)]
    expected = to_probabilities(np.mean(each, axis=0))
    solved = (y < 0) & np.any(each, axis=(0, 2))[:200]  # a row that is its own anchor is cut off
    assert_allclose(model.label_distributions_[solved], expected[:200][solved], atol=1e-4)
    assert_allclose(model.predict_proba(new), expected[200:], atol=1e-4)


@pytest.mark.parametrize("n_empty_columns", [0, 2000])
def test_mini_batches_see_each_row_once_and_move_anchors_part_of_the_way(n_empty_columns, backend):
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(1000, 3))
    X = sparse.hstack([dense, sparse.csr_array((1000, n_empty_columns))], format="csr")
    sizes = {"n_graphs": 1, "n_columns": X.shape[1], "n_anchors": 70}
    plan = AnchorPlan.draw(X, rng, kmeans_steps="auto", **sizes)
    assert sorted(np.concatenate(plan.mini_batches)) == list(range(1000))
    anchors = dense[plan.starts[0]]
    for rows, inertia in zip(plan.mini_batches, [1, 1, 0], strict=True):
        members = np.eye(70)[cdist(dense[rows], anchors).argmin(axis=1)].T
        with np.errstate(invalid="ignore"):
            anchors = (members @ dense[rows] + inertia * anchors) / (members.sum(1) + inertia)[
                :, None
            ]
    points = ScaledMatrix.fit(X, backend).points()
    (links,) = build_anchor_graphs(points, plan, lambda _, links, __: links)
    expected = np.nanargmin(cdist(dense, anchors), axis=1)
    assert (backend.to_host(links.indices)[0, 0] == expected).mean() > 0.995


def test_sparse_rows_that_are_searched_in_parts_give_the_same_model(monkeypatch):
    X, y, _ = blobs(400)
    X = sparse.hstack([sparse.csr_array(X), sparse.csr_array((len(X), 2000))], format="csr")
    model = RMG(k_g=3, k_f=0.9, n_anchors=10, random_state=0)
    whole = model.fit(X, y).label_distributions_, model.predict_proba(X)
    monkeypatch.setattr("rmg_cli.arrays.points._PART", 300)
    assert_allclose((model.fit(X, y).label_distributions_, model.predict_proba(X)), whole)


def test_only_the_first_of_equal_anchors_stays_in_use(backend):
    points = ScaledMatrix.fit(np.array([[0, 1], [1, 0], [1, 1.0]]), backend).points()
    anchors = points.without_copies(points.pick(np.array([[2, 0, 2, 1, 0, 2]])))
    assert np.isfinite(backend.to_host(anchors))[0].tolist() == [[1, 1, 0, 1, 0, 0]] * 2


@pytest.mark.parametrize("weights", ["gaussian", "lae"])
def test_the_sparse_form_follows_the_same_equations(weights):
    X, y, _ = blobs()
    X += 2 * np.random.default_rng(1).normal(size=X.shape)  # so that the classes mix
    wide = sparse.hstack([sparse.csr_array(X), sparse.csr_array((len(X), 2000))], format="csr")
    dense, kept = (AnchorGraphReg(weights=weights, random_state=0).fit(X, y) for X in (X, wide))
    assert_allclose(kept.predict_proba(wide), dense.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize(
    ("k_f", "expected"),
    [("0.5sqrt", 7), ("sqrt", 15), ("2sqrt", 31), (0.5, 120), (1.0, 241), (1, 1), (999, 241)],
)
def test_column_count(k_f, expected):
    assert column_count(k_f, 241) == expected


def test_anchor_count():
    sizes = (4, 64, 300, 999, 1000, 9298, 10**6)
    assert [anchor_count("auto", n, 4) for n in sizes] == [4, 8, 75, 499, 100, 929, 2000]
    assert [anchor_count(given, 290, 4) for given in (0.1, 1.0, 50, 500)] == [29, 290, 50, 290]


@pytest.mark.parametrize(
    "bad",
    [{"k_f": value} for value in ("cbrt", "0sqrt", "0.5", 0, 1.5, None, True)]
    + [{"k_g": 0}, {"n_anchors": 1}, {"n_anchors": "all"}, {"gamma": 0}, {"vote": "loud"}],
)
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=f"^{next(iter(bad))} must be"):
        RMG(**bad).check_params()


def test_a_rare_row_among_many_copies_gets_an_anchor():
    X, y = np.r_[np.zeros(5000), 1, 1][:, None], np.r_[0, [-1] * 5000, 1]
    model = AnchorGraphReg(n_anchors=5, random_state=0).fit(X, y)
    assert_array_equal(model.transduction_, X[:, 0])


@pytest.mark.filterwarnings("error")
def test_two_labels_are_carried_the_length_of_two_spirals():
    turn, truth = np.sqrt(np.linspace(9, 150, 10_000)), np.arange(10_000) % 2
    X = np.c_[np.cos(turn), np.sin(turn)] * (turn * (2 * truth - 1))[:, None]
    model = RMG(k_g=2, n_neighbors=6, random_state=0).fit(X, np.r_[0, 1, [-1] * 9998])
    assert (model.transduction_ == truth).mean() > 0.99


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("vote", ["soft", "hard"])
def test_many_labels_that_crowd_together_are_carried_far(vote, device):
    turn, truth = np.sqrt(np.linspace(9, 60, 2000)), np.arange(2000) % 2
    X = np.c_[np.cos(turn), np.sin(turn)] * (turn * (2 * truth - 1))[:, None]
    y = np.where(np.arange(2000) < 200, truth, -1)
    model = RMG(k_g=2, n_neighbors=6, vote=vote, random_state=0, device=device).fit(X, y)
    assert (model.transduction_ == truth).mean() > 0.99


def test_labels_from_one_corner_of_each_class_give_the_labels_of_an_exact_solve():
    X, _, truth = digits(1797)
    y = np.full(len(X), -1)
    for digit in range(10):
        rows = np.flatnonzero(truth == digit)
        y[rows[np.argsort(((X[rows] - X[rows[0]]) ** 2).sum(axis=1))[:10]]] = digit
    quick, exact = (
        RMG(k_g=5, k_f=48, n_anchors=300, random_state=0, **how).fit(X, y).transduction_
        for how in ({}, {"tol": 1e-9})
    )
    assert (quick == exact).mean() > 0.999


def test_a_table_with_random_labels_is_solved_once(monkeypatch):
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=(2000, 4)) / 10, rng.random((2000, 30)) < 0.1]
    y = np.where(rng.random(2000) < 0.1, X[:, 0] > 0, -1)
    solve = Mock(wraps=solve_anchor_labels)
    monkeypatch.setattr("rmg_cli.methods.anchor.base.solve_anchor_labels", solve)
    RMG(random_state=0).fit(X, y)
    assert sum(len(call.args[0].indices) for call in solve.call_args_list) == 100


def test_a_fitted_model_does_not_grow_with_graphs_times_rows():
    X, y, _ = blobs(20_000)
    few, many = (len(pickle.dumps(RMG(k_g=k_g, n_anchors=20).fit(X, y))) for k_g in (2, 22))
    assert many - few < 20 * len(X) / 4


def test_seeds_differ_and_many_graphs_beat_one():
    X, y, truth = digits(600)
    one, other, many = (
        RMG(k_g=k_g, random_state=seed).fit(X, y).transduction_
        for k_g, seed in [(1, 0), (1, 1), (50, 0)]
    )
    assert (one != other).any()
    assert (many == truth).mean() > (one == truth).mean() + 0.1
