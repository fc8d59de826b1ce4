"""Compiling and launching the kernels in this folder's CUDA sources."""

from functools import cache
from importlib.resources import files
from typing import Any

import cupy

THREADS = 128


@cache
def cuda_kernel(source: str, name: str, **constants: int) -> Any:
    """The kernel `name` of a source file. CuPy compiles it on first use and caches it on disk."""
    code = files(__package__).joinpath(source).read_text(encoding="utf-8")
    options = tuple(f"-D{constant}={value}" for constant, value in constants.items())
    return cupy.RawKernel(code, name, options=options)


def for_each(kernel: Any, count: int, *arguments: Any) -> None:
    """Run a thread for each of `count` items. Integers go as long long, and floats as double."""
    kernel((-(-count // THREADS),), (THREADS,), (count, *arguments))
