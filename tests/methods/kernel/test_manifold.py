import pytest
from problems import hide
from sklearn.datasets import make_moons

from rmg_cli import LapRLS, LapSVM


@pytest.mark.parametrize("method", [LapRLS, LapSVM])
def test_the_graph_carries_one_label_along_each_moon(method):
    X, truth = make_moons(400, noise=0.05, random_state=0)
    y = hide(truth, 0)
    alone, smooth = (method(gamma=10, smoothing=weight).fit(X, y) for weight in (0, 10))
    assert (alone.transduction_ == truth).mean() < 0.9
    assert (smooth.transduction_ == truth).mean() > 0.99
