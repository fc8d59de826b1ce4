"""Projected sweeps of soft labels over a graph, on either device."""

from rmg_cli.kernels.backend import Array, Backend, Blocks


def simplex_sweeps(
    backend: Backend, walk: Blocks, free: Array, pull: Array, Y: Array, n_sweeps: int
) -> Array:
    """Repeat  Y_i ← Π(Y_i / 2 + (walk Y)_i − pull_i)  for all `free` rows at once.

    Π projects onto the simplex. `pull` and Y are float64 (n, k); the result is a new array.
    """
    if backend.name == "cuda":
        from rmg_cli.kernels.cuda.sweeps import sweeps
    else:
        from rmg_cli.kernels.cpu.sweeps import sweeps
    return sweeps(backend, walk, free, pull, Y, n_sweeps)
