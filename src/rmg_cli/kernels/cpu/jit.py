"""The one way that loops are compiled: cached on disk, and free of the GIL."""

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile on first use. Only fused multiply-adds are allowed to change rounding."""
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}, **options}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # nowhere to write the cache, as in a read-only install
        return njit(**options)(function)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a helper into the kernels that call it."""
    return njit(
        error_model="numpy",
        fastmath={"contract"},
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )(function)
