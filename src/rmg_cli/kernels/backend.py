"""What a device must provide. Everything above this layer is written once, against it.

Shapes: a batch holds B graphs over n rows. *Points* are the rows of X, transposed: float32 (d, n).
`columns` (B, w) names the features that each graph sees. *Targets*, which a search looks among,
are float32 (B, w, m); one with infinite coordinates is unused. Distances are squared.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from math import prod, sqrt
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np
from scipy import sparse

from rmg_cli.errors import InputError

Array: TypeAlias = Any  # a NumPy or a CuPy array, whichever the backend's `xp` makes
Matrix: TypeAlias = Any  # such an array, or a SciPy CSR array, which is always on the host
Item = TypeVar("Item")
Result = TypeVar("Result")

_RESIDUAL = 0.01  # of the right-hand side: a direct solution that misses by more is noise
_OVERRUN = 8  # the CPU reads a row in whole vectors, so past the end of the last


def to_dense(X: Matrix) -> Array:
    return X.toarray() if sparse.issparse(X) else X


def squared_norms(rows: Matrix, xp: Any = np) -> Array:
    if sparse.issparse(rows):
        return xp.asarray(rows.power(2) @ np.ones(rows.shape[1]))
    return xp.einsum("ij,ij->i", rows, rows)


class Neighbours(NamedTuple):
    """Each row's k nearest targets, nearest first; ties go to the lowest index."""

    indices: Array  # int32 (B, k, n); 0 where fewer than k targets are in use
    distances: Array  # float32 (B, k, n); infinite there


class Links(NamedTuple):
    """The matrices P of a batch of anchor graphs: r weighted anchors for each row."""

    indices: Array  # int32 (B, r, n)
    weights: Array  # float32 (B, r, n)


class StackedCsr(NamedTuple):
    """B sparse m × m matrices, stacked in CSR form."""

    indptr: Array  # int64 (B m + 1,)
    indices: Array  # int32, each below m
    data: Array  # float64


class LinearSystem(NamedTuple):
    """The symmetric matrices  base + ridge I + gamma (G − G Λ⁻¹ G),  where Λ = diag(G 1)."""

    base: StackedCsr
    gram: StackedCsr  # G; not read when gamma is 0
    gamma: float = 0.0
    ridge: float = 0.0
    is_rough: bool = False  # whether float32 is precise enough, for the tolerance and the matrices


class Screen(Protocol):
    """A quick search among some of a fixed set of rows."""

    worthwhile_share: float  # with more of the rows as candidates, an exact search is quicker

    def __call__(
        self, queries: np.ndarray, candidates: np.ndarray, margin: float, lists: Any
    ) -> np.ndarray:
        """Fill in the queries' nearest others, and return the queries that it could not settle.

        `lists` is the indices and the distances, both (n, k). A true neighbour is missed only if
        the screen errs by `margin` standard deviations. A distance errs by about 1% / `margin`.
        """


class Backend(ABC):
    """A device's array module and kernels."""

    name: str
    xp: Any  # numpy or cupy
    memory_advice: str  # for an X that does not fit
    block_entries: int  # how many numbers to take at a time in a pass over a large matrix
    exact_search_rows: int  # up to this many rows, no approximate search beats `nearest_others`

    def __init__(self, n_threads: int) -> None:
        self.n_threads = n_threads

    def asarray(self, array: Any, dtype: Any = None) -> Array:
        """Put an array on the device, in C order."""
        return self.xp.asarray(array, dtype=dtype, order="C")

    def to_device(self, X: Matrix) -> Matrix:
        """An operand for `product`. A sparse one is unpacked if that costs little memory."""
        if sparse.issparse(X) and 3 * X.nnz < prod(X.shape):
            return X
        return self.asarray(to_dense(X))

    def to_csr(self, matrix: sparse.sparray) -> StackedCsr:
        """Put one SciPy matrix on the device."""
        matrix = matrix.tocsr()
        return StackedCsr(
            self.asarray(matrix.indptr, np.int64),
            self.asarray(matrix.indices, np.int32),
            self.asarray(matrix.data, np.float64),
        )

    def require_memory(self, n_bytes: float, what: str, advice: str) -> None:
        """Refuse, before any work, something that cannot fit."""
        if n_bytes > 1e6 and n_bytes > (free := self.free_memory()):
            raise InputError(
                f"{what} needs {n_bytes / 1e9:,.2f} GB of memory, "
                f"and {free / 1e9:,.2f} GB is free: {advice}"
            )

    def solve_dense(self, matrix: Array, rhs: Array, advice: str) -> np.ndarray:
        """Solve matrix · x = rhs, or refuse a singular system. The solution is on the host."""
        # The residual decides, since CuPy never raises, and NumPy only at a pivot of exactly 0.
        with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
            solution = self.xp.linalg.solve(matrix, rhs)
            residual = self.xp.abs(matrix @ solution - rhs).max()
            if residual <= _RESIDUAL * self.xp.abs(rhs).max():
                return self.to_host(solution)
        raise InputError(f"the linear system is singular to within rounding: {advice}")

    def nearest_others(self, points: Array, k: int) -> Neighbours:
        """Search points among themselves, leaving each row out of its own list."""
        return self._nearest_others_of(self.xp.arange(points.shape[1]), points, points, k)

    def _nearest_others_of(
        self, rows: Array, their_points: Array, points: Array, k: int
    ) -> Neighbours:
        columns = self.xp.arange(len(points), dtype=np.int32)[None]
        found = self.nearest(their_points, columns, points[None], k + 1, exact=True)
        return self.without_self(found, rows)

    def screen(self, rows: Matrix) -> Screen | None:
        """A shortcut for many searches among scaled `rows` (n, w) on the host, if there is one."""
        return None

    def without_self(self, found: Neighbours, rows: Array) -> Neighbours:
        """Drop from each list the row itself or, if it is not there, the last entry."""
        passed = self.xp.cumsum(found.indices == rows, axis=1)[:, :-1] > 0
        return Neighbours(*(self.xp.where(passed, part[:, 1:], part[:, :-1]) for part in found))

    def simplex_sweeps(
        self, walk: StackedCsr, free: Array, costs: Array, Y: Array, n_sweeps: int
    ) -> Array:
        """Repeat  Y_i ← Π(Z_i / 2 + (walk Z)_i − costs_i)  for all `free` rows at once.

        Π projects onto the simplex. Z starts at Y and then runs ahead of it with FISTA's momentum,
        whose bound, taken at the start, shows that the objective ends no higher than there.
        `costs` and Y are float64 (n, k); the result is a new array.
        """
        xp, Y, t = self.xp, Y.copy(), 1.0
        rows = xp.flatnonzero(free)
        Z, next_Z = (xp.concatenate([Y.ravel(), xp.zeros(_OVERRUN)]) for _ in range(2))
        for _ in range(n_sweeps if len(rows) else 0):
            next_t = (1 + sqrt(1 + 4 * t * t)) / 2
            self._sweep(walk, rows, costs, (t - 1) / next_t, Z, next_Z, Y)
            Z, next_Z, t = next_Z, Z, next_t
        return Y

    def empty_points(self, n: int, d: int) -> Array:
        """Space for n points, if they fit."""
        self.require_memory(4 * n * d, f"a copy of {n:,} × {d:,} numbers", self.memory_advice)
        return self.xp.empty((d, n), np.float32)

    @abstractmethod
    def _sweep(self, walk: StackedCsr, rows: Array, costs: Array, *state: Any) -> None:
        """`state` is the momentum, Z, the next Z and Y; the last two are written."""

    @abstractmethod
    def to_host(self, array: Matrix) -> Matrix:
        """Bring an array back as NumPy's, waiting for the device."""

    @abstractmethod
    def product(self, a: Matrix, b: Matrix) -> Array:
        """a @ b, dense and on the device. Either may be sparse, or still on the host."""

    @abstractmethod
    def row_products(self, columns: Array, values: Array, width: int, others: Array) -> Array:
        """The inner products (n, k) of each row of Z with its rows `others` (n, k).

        Z is n × width, and holds float32 `values` (n, e) at int32 `columns` (n, e). A column that
        repeats within a row adds up.
        """

    @abstractmethod
    def free_memory(self) -> int:
        """Bytes that can still be allocated."""

    @abstractmethod
    def batch_size(self, n_graphs: int, n_rows: int, n_anchors: int, bytes_each: int) -> int:
        """How many graphs to take at once."""

    @abstractmethod
    def map(
        self, work: Callable[[Item, "Backend"], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """Yield `work(item, backend)` in order; `backend` has the threads left for one item."""

    @abstractmethod
    def to_points(self, X: np.ndarray, centre: np.ndarray, scale: float, limit: float) -> Array:
        """The points (X − centre) · scale, clipped to ±limit. X is on the host."""

    @abstractmethod
    def nearest(
        self, points: Array, columns: Array, targets: Array, k: int, exact: bool = False
    ) -> Neighbours:
        """Find each row's k nearest targets, without storing all the distances.

        With `exact`, distances are sums of squared differences, whatever rows come along.
        Without, a short list may come from rounded points, if its last distance is then good to
        a few percent, and any list from the expanded form, which is good to about three digits.
        """

    @abstractmethod
    def nearest_sparse(
        self, rows: StackedCsr, by_column: StackedCsr, norms: Array, k: int
    ) -> Neighbours:
        """`nearest` between sparse points, where each graph has columns of its own.

        `rows` has B n rows. `by_column` is the transpose of the B m targets, and `norms` (B, m)
        holds their squared lengths, or infinity if they are unused.
        """

    @abstractmethod
    def cluster_means(
        self, points: Array, columns: Array, clusters: Array, targets: Array, inertia: int
    ) -> Array:
        """New targets at the means of `clusters` (B, n); an empty cluster's is unused.

        Each of the old `targets` counts as `inertia` rows of its cluster.
        """

    @abstractmethod
    def gram(self, links: Links, m: int) -> StackedCsr:
        """PᵀP for each graph."""

    @abstractmethod
    def solve(
        self, system: LinearSystem, rhs: Array, tol: float, max_iter: int
    ) -> tuple[Array, int]:
        """Solve for `rhs`, float64 (B, m, c), by conjugate gradients with Jacobi scaling.

        Returns the solution, and the steps until every scaled residual fell to `tol` of its
        start, or max_iter + 1 if one never did.
        """

    @abstractmethod
    def diffuse(self, step: StackedCsr, sources: Array, U: Array, n_steps: int) -> Array:
        """Repeat  U ← step U + sources.  Both are float64 (n, c); the result is a new array."""

    @abstractmethod
    def add_row_scores(self, links: Links, values: Array, scores: Array) -> None:
        """Add each graph's P · values (B, m, c) to `scores` (n, c), in the graphs' order."""
