import numpy as np
import pytest

from rmg_cli.graphs.neighbours import group_duplicates
from rmg_cli.kernels import get_backend


@pytest.mark.parametrize("width", [20, 300])
@pytest.mark.parametrize("density", [0.004, 0.5])
def test_rows_share_a_group_only_if_they_are_equal_in_every_column(width, density):
    rng = np.random.default_rng(0)
    X, rows = 1.0 * (rng.random((400, width)) < density), rng.permutation(500)
    X = np.r_[X, X[:100]]
    X[450:, 1] += 1
    firsts, groups = group_duplicates(X, rows, get_backend())
    assert (X[rows][firsts][groups] == X[rows]).all()
    assert len(firsts) == len(np.unique(X, axis=0)) and (np.diff(firsts) > 0).all()
