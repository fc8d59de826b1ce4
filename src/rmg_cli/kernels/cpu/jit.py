"""The one way that loops are compiled: cached on disk, and free of the GIL."""

import gc
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock

_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract"},  # only fused multiply-adds may change rounding
    "_nrt": False,  # no allocation, and so no reference counts in the loops
    "nogil": True,
    "no_cfunc_wrapper": True,
}
_INLINE: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}
_SOURCES = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()


class _Cache(FunctionCache):
    """Numba's own cache watches a kernel's file alone, and would miss an edit to a helper."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        return (*super()._index_key(signature, codegen), _SOURCES)


@contextmanager
def _without_collection() -> Iterator[None]:
    """A sixth of Numba's time would go to Python's garbage collector."""
    with global_compiler_lock:  # or one thread would turn it on while another compiles
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if was_enabled:
                gc.enable()


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use. The caller allocates all arrays."""
    compiled: Any = njit(**_OPTIONS)(function)
    compiled.compile = _without_collection()(compiled.compile)
    with suppress(RuntimeError):  # nowhere to write the cache, as in a read-only install
        compiled._cache = _Cache(function)
    return compiled


def inline(function: Callable[..., Any]) -> Any:
    """Compile a helper into the kernels that call it."""
    return njit(**_OPTIONS, **_INLINE)(function)
