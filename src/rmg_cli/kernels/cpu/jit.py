"""The one way that loops are compiled: cached on disk, and free of the GIL."""

from collections.abc import Callable
from typing import Any

from numba import njit

# Only fused multiply-adds may change rounding.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract"},
    "nogil": True,
    "no_cfunc_wrapper": True,
}
_INLINE: dict[str, Any] = {"forceinline": True, "_nrt": False, "no_cpython_wrapper": True}


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile on first use."""
    options |= _OPTIONS
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # nowhere to write the cache, as in a read-only install
        return njit(**options)(function)


def lean_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that allocates nothing, and so needs no reference counts in its loops."""
    return kernel(function, _nrt=False)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a helper, which allocates nothing, into the kernels that call it."""
    return njit(**_OPTIONS, **_INLINE)(function)
