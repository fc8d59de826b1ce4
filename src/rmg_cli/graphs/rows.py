"""Double-precision products with a tall matrix that is uploaded once and never copied whole."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from rmg_cli.graphs.points import Frame, Matrix
from rmg_cli.kernels.backend import Array, Backend, Result

Where: TypeAlias = Any  # a slice of the rows, or their indices on the device

AS_GIVEN = Frame(None, 1.0)
_BLOCK_ENTRIES = {"cpu": 2**18, "cuda": 2**25}


class Affine(NamedTuple):
    """The map from a row x to  x · weights + offsets."""

    weights: np.ndarray  # (m, k)
    offsets: np.ndarray  # (k,)


def frame_for(X: Matrix) -> Frame:
    """A shift and a scale under which squares keep their digits. Sparse rows are not shifted."""
    frame = Frame.of(X)
    return Frame(None, frame.scale) if stays_sparse(X) else frame


def stays_sparse(X: Matrix) -> bool:
    return sparse.issparse(X) and 3 * X.nnz < X.shape[0] * X.shape[1]


def is_sparse(block: Array) -> bool:
    return hasattr(block, "toarray")  # SciPy's or CuPy's


def upload(X: Array, backend: Backend) -> Array:
    if sparse.issparse(X):
        return backend.sparse.csr_matrix(sparse.csr_matrix(X, dtype=np.float64))
    return backend.asarray(X)


def shifted(block: Array, centre: Array | None, scale: float) -> Array:
    """(block − centre) · scale, as a new array."""
    if centre is None:
        return block * scale
    block = (block.toarray() if is_sparse(block) else block) - centre
    block *= scale
    return block


def squared_lengths(block: Array, xp: Any) -> Array:
    if is_sparse(block):
        return block.power(2) @ xp.ones(block.shape[1])
    return xp.einsum("ij,ij->i", block, block)


class Rows:
    """The rows of (X − centre) · scale, for a dense or sparse X (n, m), a block at a time.

    Blocks depend on the shapes alone, so results do not depend on the number of threads.
    """

    def __init__(self, X: Array, backend: Backend, frame: Frame = AS_GIVEN) -> None:
        if sparse.issparse(X) and not stays_sparse(X):
            X = X.toarray()
        self.matrix, self.backend, self.frame = upload(X, backend), backend, frame

    def __len__(self) -> int:
        return self.matrix.shape[0]

    def each(
        self, work: Callable[[Array, Where], Result], k: int, rows: Array | None = None
    ) -> Iterator[Result]:
        """Yield `work(block of X, where)` in order, for work that makes k values of each row."""
        n, m = self.matrix.shape
        stored = self.matrix.nnz // n if is_sparse(self.matrix) else m
        entries = _BLOCK_ENTRIES[self.backend.name]
        # A block is large enough to repay reading, or writing, an m × k matrix once.
        step = 1 + min(max(entries, 3 * m * k), 32 * entries) // (stored + k)

        def work_on(start: int, _: Backend) -> Result:
            where = slice(start, start + step) if rows is None else rows[start : start + step]
            block = self.matrix if rows is None and step >= n else self.matrix[where]
            return work(block if is_sparse(block) else block.astype(np.float64, copy=False), where)

        return self.backend.map(work_on, range(0, n if rows is None else len(rows), step))

    def fill(
        self, out: Array, work: Callable[[Array, Where], Array], k: int, rows: Array | None = None
    ) -> Array:
        """Set `out[where] = work(block of X, where)` for each block."""

        def fill_one(block: Array, where: Where) -> None:
            out[where] = work(block, where)

        list(self.each(fill_one, k, rows))
        return out

    def affine(self, weights: np.ndarray, offsets: np.ndarray) -> Affine:
        """The map of X's own rows that equals (weights, offsets) on the shifted and scaled ones."""
        weights = np.multiply(weights, self.frame.scale, order="C")
        centre = self.frame.centre
        return Affine(weights, offsets if centre is None else offsets - centre @ weights)

    def mapping(self, affine: Affine) -> Callable[..., Array]:
        """`affine` as a function of a block."""
        weights, offsets = map(self.backend.asarray, affine)

        def apply(block: Array, _: Where = None) -> Array:
            values = self.backend.asarray(block @ weights)
            values += offsets
            return values

        return apply

    def apply(self, affine: Affine) -> Array:
        """The image (n, k) of every row, on the device."""
        k = len(affine.offsets)
        return self.fill(self.backend.xp.empty((len(self), k)), self.mapping(affine), k)

    def sums(
        self, weights: Callable[[Where], Array], k: int, rows: Array | None = None
    ) -> np.ndarray:
        """k weighted sums of the rows, (k, m) on the host. `weights(where)` has k columns."""
        xp, centre = self.backend.xp, self.frame.centre

        def add_up(block: Array, where: Where) -> tuple[Array, Array]:
            scaled = weights(where) * self.frame.scale
            total = (block.T @ scaled).T if is_sparse(block) else scaled.T @ block
            return total, xp.ones(len(scaled)) @ scaled

        sums, masses = xp.zeros((k, self.matrix.shape[1])), xp.zeros(k)
        for total, mass in self.each(add_up, k, rows):
            sums += total
            masses += mass
        sums, masses = self.backend.to_host(sums), self.backend.to_host(masses)
        return sums if centre is None else sums - np.outer(masses, centre)

    def squared_lengths(self) -> Array:
        xp, centre = self.backend.xp, self.frame.centre
        centre = None if centre is None else self.backend.asarray(centre)

        def measure(block: Array, _: Where) -> Array:
            return squared_lengths(shifted(block, centre, self.frame.scale), xp)

        return self.fill(xp.empty(len(self)), measure, 1)

    def total_variance(self, without_outliers: bool = False) -> float:
        """The sum of the columns' variances. An outlier is ten times as far out as 99% of rows."""
        lengths = self.backend.to_host(self.squared_lengths())
        bound = 100 * np.quantile(lengths, 0.99, method="lower") if without_outliers else 0
        counted = lengths <= (bound or np.inf)
        shares = self.backend.asarray(counted[:, None] / counted.sum())
        mean = self.sums(shares.__getitem__, 1)[0]
        return max(float(lengths[counted].mean() - mean @ mean), 0.0)
