"""What a device must provide. Everything above this layer is written once, against it.

Shapes: a batch holds B graphs over n rows. A *table* is float32 (d, n), one column of X to a
line. `columns` (B, w) names the lines that each graph sees. *Targets* are float32 (B, w, m); a
target whose coordinates are infinite is unused and is never found. Distances are squared.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from scipy import sparse

from rmg_cli.errors import InputError

Array: TypeAlias = Any  # a NumPy or a CuPy array, whichever the backend's `xp` makes
Item = TypeVar("Item")
Result = TypeVar("Result")


class Found(NamedTuple):
    """Each row's k nearest targets, nearest first; ties go to the lowest index."""

    indices: Array  # int32 (B, k, n); 0 where fewer than k targets are in use
    distances: Array  # float32 (B, k, n); infinite there


class Links(NamedTuple):
    """The matrices P of a batch of anchor graphs: r weighted anchors for each row."""

    indices: Array  # int32 (B, r, n)
    weights: Array  # float32 (B, r, n)


class Blocks(NamedTuple):
    """B sparse m × m matrices, stacked in CSR form."""

    indptr: Array  # int64 (B m + 1,)
    indices: Array  # int32, each below m
    data: Array  # float64


class System(NamedTuple):
    """The symmetric matrices  base + ridge I + gamma (G − G Λ⁻¹ G),  where Λ = diag(G 1)."""

    base: Blocks
    gram: Blocks  # G; not read when gamma is 0
    gamma: float = 0.0
    ridge: float = 0.0


class Backend(ABC):
    """A device's array module and kernels."""

    name: str
    xp: Any  # numpy or cupy
    sparse: Any  # scipy.sparse or cupyx.scipy.sparse
    quick_self_search: int  # up to this many rows, no approximate search beats `nearest_others`

    def __init__(self, n_threads: int) -> None:
        self.n_threads = n_threads

    def asarray(self, array: Any, dtype: Any = None) -> Array:
        """Put an array on the device, in C order."""
        return self.xp.asarray(array, dtype=dtype, order="C")

    def blocks(self, matrix: sparse.sparray) -> Blocks:
        """Put one SciPy matrix on the device."""
        matrix = matrix.tocsr()
        return Blocks(
            self.asarray(matrix.indptr, np.int64),
            self.asarray(matrix.indices, np.int32),
            self.asarray(matrix.data, np.float64),
        )

    def require_memory(self, n_bytes: float, what: str, advice: str) -> None:
        """Refuse, before any work, something that cannot fit."""
        if n_bytes > 1e8 and n_bytes > (free := self.free_memory()):
            raise InputError(
                f"{what} needs {n_bytes / 1e9:,.1f} GB of memory, "
                f"and {free / 1e9:,.1f} GB is free: {advice}"
            )

    def nearest_others(self, table: Array, k: int) -> Found:
        """Search a table against itself, leaving each row out of its own list."""
        return self._nearest_others_of(self.xp.arange(table.shape[1]), table, table, k)

    def _nearest_others_of(self, rows: Array, their_table: Array, table: Array, k: int) -> Found:
        columns = self.xp.arange(len(table), dtype=np.int32)[None]
        found = self.nearest(their_table, columns, table[None], k + 1, exact=True)
        return self.without_self(found, rows)

    def without_self(self, found: Found, rows: Array) -> Found:
        """Drop from each list the row itself or, if it is not there, the last entry."""
        passed = self.xp.cumsum(found.indices == rows, axis=1)[:, :-1] > 0
        return Found(*(self.xp.where(passed, part[:, 1:], part[:, :-1]) for part in found))

    @abstractmethod
    def to_host(self, array: Array) -> np.ndarray:
        """Bring an array back as NumPy's, waiting for the device."""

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
    def table(self, X: np.ndarray, centre: np.ndarray, scale: float, limit: float) -> Array:
        """The table of (X − centre) · scale, clipped to ±limit. X is on the host."""

    @abstractmethod
    def nearest(
        self, table: Array, columns: Array, targets: Array, k: int, exact: bool = False
    ) -> Found:
        """Find each row's k nearest targets, without storing all the distances.

        With `exact`, distances are sums of squared differences, whatever rows come along.
        Without, they may come from the quicker expanded form, good to about three digits.
        """

    @abstractmethod
    def nearest_sparse(self, rows: Blocks, by_column: Blocks, norms: Array, k: int) -> Found:
        """`nearest` between sparse points, where each graph has columns of its own.

        `rows` has B n rows. `by_column` is the transpose of the B m targets, and `norms` (B, m)
        holds their squared lengths, or infinity if they are unused.
        """

    @abstractmethod
    def cluster_means(self, table: Array, columns: Array, clusters: Array, m: int) -> Array:
        """Targets at the means of `clusters` (B, n); an empty cluster's is unused."""

    @abstractmethod
    def gram(self, links: Links, m: int) -> Blocks:
        """PᵀP for each graph."""

    @abstractmethod
    def solve(self, system: System, rhs: Array, tol: float, max_iter: int) -> tuple[Array, int]:
        """Solve for `rhs`, float64 (B, m, c), by conjugate gradients with Jacobi scaling.

        Returns the solution, and the steps until every scaled residual fell to `tol` of its
        start, or max_iter + 1 if one never did.
        """

    @abstractmethod
    def spread(self, links: Links, values: Array, scores: Array) -> None:
        """Add each graph's P · values (B, m, c) to `scores` (n, c), in the graphs' order."""
