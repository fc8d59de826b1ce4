"""The cache of compiled kernels, and the limits on threads."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from problems import blobs, make
from threadpoolctl import threadpool_info, threadpool_limits

from rmg_cli.kernels import cpu
from rmg_cli.kernels.serial_blas import blas_threads
from rmg_cli.methods import METHODS

KERNEL = """
from cpu.helper import value
from cpu.jit import kernel
@kernel
def answer(): return value()
"""
HELPER = """
from cpu.jit import inline
@inline
def value(): return {}
"""


def test_an_edit_to_a_helper_recompiles_the_kernels_that_use_it(tmp_path):
    (folder := tmp_path / "cpu").mkdir()
    shutil.copy(Path(cpu.__file__).with_name("jit.py"), folder)
    (folder / "main.py").write_text(KERNEL)

    def run(value):
        (folder / "helper.py").write_text(HELPER.format(value))
        script = "from cpu.main import answer; print(answer(), len(answer.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-Bc", script], cwd=tmp_path).split()

    assert [run(1), run(1), run(2)] == [[b"1", b"0"], [b"1", b"1"], [b"2", b"0"]]


def most_blas_threads():
    counts = [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]
    return max(counts) if counts else pytest.skip("this BLAS has no limit that can be set")


@pytest.mark.parametrize("name", METHODS)
def test_n_jobs_reaches_blas_in_fit_and_predict(name):
    seen = []

    class Watched(type(make(name))):
        def _probabilities(self, *arguments):
            seen.append(most_blas_threads())
            return super()._probabilities(*arguments)

    X, y, _ = blobs()
    with threadpool_limits(3, "blas"):
        Watched(n_jobs=1).fit(X, y).predict(X)
        assert seen == [1, 1] and most_blas_threads() == 3


def test_the_lowest_limit_holds_in_whatever_order_the_blocks_end():
    with threadpool_limits(3, "blas"):
        blocks, seen = [blas_threads(limit) for limit in (8, 1, 2)], []
        for block in blocks:
            block.__enter__()
            seen.append(most_blas_threads())
        for block in blocks:
            block.__exit__(None, None, None)
            seen.append(most_blas_threads())
    assert seen == [3, 1, 1, 1, 2, 3]
