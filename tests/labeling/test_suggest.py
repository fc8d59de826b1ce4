import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs

from rmg_cli import AutoSSL, suggest
from rmg_cli.labeling.suggest import _NOISE, _greedy_design, choose_rows


def test_each_pick_most_lowers_the_doubtful_rows_variance():
    rng = np.random.default_rng(0)
    roots, doubt = rng.normal(size=(40, 12)), rng.random(40)
    C, picks = roots @ roots.T, []

    def variance(rows):
        given = C[np.ix_(rows, rows)] + _NOISE * np.eye(len(rows))
        return doubt @ np.diag(C - C[:, rows] @ np.linalg.solve(given, C[rows]))

    for pick in _greedy_design(C[:25], doubt, 8):
        gains = {
            i: doubt[i] * (variance(picks) - variance([*picks, i])) for i in {*range(25)} - {*picks}
        }
        assert pick == max(gains, key=gains.get)
        picks.append(pick)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_with_no_labels_each_cluster_gets_a_row(container):
    X, truth = make_blobs([200, 100, 50, 20, 20], 5, random_state=0)
    for seed in range(3):  # Ten random rows would find all five once in eight times.
        assert len(set(truth[suggest(container(X), None, 10, random_state=seed)])) == 5


def test_doubtful_rows_come_before_sure_ones():
    X, truth = make_blobs(300, centers=3, cluster_std=0.3, random_state=0)
    sure = np.where(truth == 1, 0.5, 1)
    probabilities_of = np.c_[sure, 1 - sure].__getitem__
    picks = choose_rows(X, np.full(300, -1), probabilities_of, 3, np.random.default_rng(0))
    assert truth[picks[0]] == 1 and (truth[picks] == 1).sum() > 1


@pytest.mark.parametrize("X", [np.eye(6), np.ones((6, 2))])
def test_only_unlabelled_rows_are_suggested_each_once(X):
    assert sorted(suggest(X, [0, 1, -1, -1, -1, -1], 9, random_state=0)) == [2, 3, 4, 5]
    assert len(suggest(X, [0, 1] * 3, 2)) == len(suggest(X, [-1] * 6, 0)) == 0


def test_suggested_labels_beat_as_many_random_ones():
    X, truth = (part[:800] for part in load_digits(return_X_y=True))
    y = np.full(800, -1)
    for count in 12, 8:
        rows = suggest(X, y, count, random_state=0)
        y[rows] = truth[rows]
    at_random = [
        np.where(np.random.default_rng(s).permutation(800) < 20, truth, -1) for s in range(3)
    ]
    chosen, *others = (
        (model.transduction_ == truth).mean()
        for model in AutoSSL(random_state=0).fit_each(X, [y, *at_random])
    )
    assert chosen > np.mean(others) + 0.08


def test_bad_input_names_its_cause():
    with pytest.raises(ValueError, match="whole number"):
        suggest(np.eye(3), [-1] * 3, 0.5)
    with pytest.raises(ValueError, match="3 rows, but y has 2"):
        suggest(np.eye(3), [-1] * 2, 1)
