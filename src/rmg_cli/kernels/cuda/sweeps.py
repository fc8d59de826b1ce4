"""One of `simplex_sweeps`."""

from rmg_cli.kernels.backend import Array, Backend, Blocks
from rmg_cli.kernels.cuda.launch import cuda_kernel, for_each


def sweep(backend: Backend, walk: Blocks, rows: Array, pull: Array, *state: Array) -> None:
    """`state` is the momentum, Z, the next Z and Y; the last two are written."""
    for_each(cuda_kernel("sweeps.cu", "sweep"), len(rows), rows, *walk, pull, pull.shape[1], *state)
