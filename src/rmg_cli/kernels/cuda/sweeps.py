"""`simplex_sweeps`, with one launch for each sweep."""

from rmg_cli.kernels.backend import Array, Backend, Blocks
from rmg_cli.kernels.cuda.launch import cuda_kernel, for_each


def sweeps(
    backend: Backend, walk: Blocks, free: Array, pull: Array, Y: Array, n_sweeps: int
) -> Array:
    rows, old, new = backend.xp.flatnonzero(free), Y.copy(), Y.copy()
    sweep = cuda_kernel("sweeps.cu", "sweep")
    for _ in range(n_sweeps if len(rows) else 0):
        for_each(sweep, len(rows), rows, *walk, pull, old, Y.shape[1], new)
        old, new = new, old
    return old
