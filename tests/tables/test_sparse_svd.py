"""The randomised SVD against the exact one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from rmg_cli.tables.columns.sparse_svd import leading_axes


@pytest.mark.parametrize("shape", [(90, 5000), (5000, 90)])
@pytest.mark.parametrize("rank", [1, 30, 70])
def test_it_finds_the_exact_axes_of_low_rank_at_any_thread_count(shape, rank):
    rng = np.random.default_rng(0)
    left, right = (np.linalg.qr(rng.normal(size=(size, rank)))[0] for size in shape)
    expected = np.geomspace(100, 1, rank)
    A = sparse.csr_array(left * expected @ right.T, dtype=np.float32)
    strengths, axes = leading_axes(A, 70, n_threads=1)
    assert_allclose(strengths[:rank], expected, rtol=1e-3)
    assert_allclose(abs((axes[:, :rank] * right).sum(axis=0)), 1, rtol=1e-3)
    assert (strengths[rank:] < 0.01).all()
    assert_array_equal(leading_axes(A, 70, n_threads=3)[1], axes)
