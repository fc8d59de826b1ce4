"""Projected sweeps of soft labels over a graph, on either device."""

from math import sqrt

from rmg_cli.kernels.backend import Array, Backend, Blocks

_OVERRUN = 8  # the CPU reads a row in whole vectors, so past the end of the last


def simplex_sweeps(
    backend: Backend, walk: Blocks, free: Array, pull: Array, Y: Array, n_sweeps: int
) -> Array:
    """Repeat  Y_i ← Π(Z_i / 2 + (walk Z)_i − pull_i)  for all `free` rows at once.

    Π projects onto the simplex. Z starts at Y and then runs ahead of it with FISTA's momentum,
    whose bound, taken at the starting point, shows that the objective ends no higher than there.
    `pull` and Y are float64 (n, k); the result is a new array.
    """
    if backend.name == "cuda":
        from rmg_cli.kernels.cuda.sweeps import sweep
    else:
        from rmg_cli.kernels.cpu.sweeps import sweep
    xp, Y, t = backend.xp, Y.copy(), 1.0
    rows = xp.flatnonzero(free)
    Z, next_Z = (xp.concatenate([Y.ravel(), xp.zeros(_OVERRUN)]) for _ in range(2))
    for _ in range(n_sweeps if len(rows) else 0):
        next_t = (1 + sqrt(1 + 4 * t * t)) / 2
        sweep(backend, walk, rows, pull, (t - 1) / next_t, Z, next_Z, Y)
        Z, next_Z, t = next_Z, Z, next_t
    return Y
