"""An NVIDIA GPU: allocates for the CUDA kernels, and launches them over whole batches."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import cupy
import numpy as np
from cupyx.scipy.sparse import csr_matrix
from scipy import sparse

from rmg_cli.kernels.backend import (
    Array,
    Backend,
    Item,
    LinearSystem,
    Links,
    Matrix,
    Neighbours,
    Result,
    StackedCsr,
)
from rmg_cli.kernels.cuda.launch import THREADS, cuda_kernel, for_each

ROWS, TILE = 2, 16  # the sums that a search thread holds
LANES = 8  # right-hand sides that a solver block takes
_MOST_THREADS = 1024  # in a block whose threads work together
_BUSY_BLOCKS = 512  # a search with fewer blocks than this leaves a large GPU idle
_SLAB = 2**24  # elements of a temporary array


class CudaBackend(Backend):
    name = "cuda"
    xp = cupy
    memory_advice = "the GPU cannot hold it, so use device='cpu'"
    block_entries = 2**25
    exact_search_rows = 400_000

    def probe(self) -> None:
        """Raise unless a real kernel compiles, runs and answers correctly."""
        points = self.asarray([[0, 1, 5]], np.float32)
        if self.to_host(self.nearest_others(points, 1).indices).ravel().tolist() != [1, 0, 1]:
            raise RuntimeError("a test kernel gave a wrong answer")

    def asarray(self, array: Any, dtype: Any = None) -> Array:
        if isinstance(array, np.ndarray):
            self._require_upload(array.size * np.dtype(dtype or array.dtype).itemsize, array.shape)
        return super().asarray(array, dtype)

    def _require_upload(self, n_bytes: int, shape: tuple[int, ...]) -> None:
        size = " × ".join(f"{length:,}" for length in shape)
        self.require_memory(n_bytes, f"an array of {size} numbers", self.memory_advice)

    def to_host(self, array: Matrix) -> Matrix:
        return array if sparse.issparse(array) else cupy.asnumpy(array)

    def product(self, a: Matrix, b: Matrix) -> Array:
        if not sparse.issparse(b):
            return self.asarray(self._upload(a) @ self.asarray(b))
        if not sparse.issparse(a):
            return self.asarray((self._upload(b).T @ self.asarray(a).T).T)
        # CuPy's product of two sparse matrices can be all zeros, in silence (cupy#10033).
        result = cupy.empty((a.shape[0], b.shape[1]), np.result_type(a.dtype, b.dtype))
        a, by_column, step = self._upload(a), b.T.tocsr(), max(1, 4 * _SLAB // b.shape[0])
        for start in range(0, b.shape[1], step):
            slab = self._upload(by_column[start : start + step]).toarray()
            result[:, start : start + step] = a @ slab.T
        return result

    def _upload(self, X: Matrix) -> Any:
        if not sparse.issparse(X):
            return self.asarray(X)
        self._require_upload(X.data.nbytes + 4 * X.nnz, X.shape)
        return csr_matrix(sparse.csr_matrix(X))

    def free_memory(self) -> int:
        return cupy.cuda.runtime.memGetInfo()[0] + cupy.get_default_memory_pool().free_bytes()

    def batch_size(self, n_graphs: int, n_rows: int, n_anchors: int, bytes_each: int) -> int:
        bytes_each += 20 * n_anchors**2  # PᵀP is summed densely
        fitting = min(self.free_memory() // 2, 2**33) // bytes_each
        return max(1, min(n_graphs, fitting, 65535))

    def map(
        self, work: Callable[[Item, Backend], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        return (work(item, self) for item in items)

    def to_points(self, X: np.ndarray, centre: np.ndarray, scale: float, limit: float) -> Array:
        n, d = X.shape
        points, centre = self.empty_points(n, d), self.asarray(centre)
        step = max(1, _SLAB // d)
        for start in range(0, n, step):
            slab = cupy.asarray(X[start : start + step]) - centre
            slab *= scale
            points[:, start : start + step] = cupy.clip(slab, -limit, limit).T
        return points

    def nearest(
        self, points: Array, columns: Array, targets: Array, k: int, exact: bool = False
    ) -> Neighbours:
        n, (n_graphs, width, m) = points.shape[1], targets.shape
        n_tiles = -(-m // TILE)
        padded = cupy.full((n_graphs, width, n_tiles * TILE), np.inf, np.float32)
        padded[:, :, :m] = targets
        row_blocks = -(-n // (THREADS * ROWS))
        # With few rows, blocks divide the targets too, if that outweighs merging their lists.
        worthwhile = m * width // (2**12 * k)
        n_parts = max(1, min(_BUSY_BLOCKS // (row_blocks * n_graphs), worthwhile, n_tiles))
        shape = (n_graphs, n_parts * k, n)
        found = Neighbours(cupy.empty(shape, np.int32), cupy.empty(shape, np.float32))
        sizes = (n, width, n_tiles * TILE, -(-n_tiles // n_parts) * TILE)
        cuda_kernel("search.cu", "nearest", K=k, ROWS=ROWS, TILE=TILE)(
            (row_blocks, n_parts, n_graphs), (THREADS,), (points, columns, padded, *sizes, *found)
        )
        if n_parts == 1:
            return found
        positions, distances = _smallest(found.distances, k)
        return Neighbours(
            cupy.take_along_axis(found.indices, positions, 1) * (distances < np.inf), distances
        )

    def nearest_sparse(
        self, rows: StackedCsr, by_column: StackedCsr, norms: Array, k: int
    ) -> Neighbours:
        (n_graphs, m), count = norms.shape, len(rows.indptr) - 1
        shape = (n_graphs, k, count // n_graphs)
        found = Neighbours(cupy.empty(shape, np.int32), cupy.empty(shape, np.float32))
        n_threads = 32 if m <= 4096 else 256
        n_blocks = max(1, min(count, 2**17 // n_threads, 8 * _SLAB // m))
        sizes = (count, shape[2], m, k)
        cuda_kernel("sparse_search.cu", "nearest_sparse")(
            (n_blocks,),
            (min(n_threads, _MOST_THREADS),),
            (*rows, *by_column, norms, *sizes, cupy.empty((n_blocks, m)), *found),
        )
        return found

    def cluster_means(
        self, points: Array, columns: Array, clusters: Array, targets: Array, inertia: int
    ) -> Array:
        n, (n_graphs, width, m) = points.shape[1], targets.shape
        sums = cupy.zeros((n_graphs, width + 1, m))
        if inertia:
            sums[:, :-1], sums[:, -1] = inertia * targets, inertia
        kernel = cuda_kernel("anchors.cu", "cluster_sums")
        for_each(kernel, n_graphs * n, points, columns, clusters, n, width, m, sums)
        sizes = sums[:, -1:]
        means = cupy.where(sizes > 0, sums[:, :-1] / cupy.maximum(sizes, 1), np.inf)
        return means.astype(np.float32)

    def gram(self, links: Links, m: int) -> StackedCsr:
        n_graphs, r, n = links.indices.shape
        self.require_memory(20 * m * m, f"a graph of {m:,} anchors on the GPU", "lower n_anchors")
        dense = cupy.zeros(n_graphs * m * m)
        for_each(cuda_kernel("anchors.cu", "gram_sums"), n_graphs * n, *links, n, r, m, dense)
        flat = cupy.flatnonzero(dense)
        indptr = cupy.searchsorted(flat, cupy.arange(0, dense.size + 1, m))
        return StackedCsr(indptr, (flat % m).astype(np.int32), dense.take(flat))

    def solve(
        self, system: LinearSystem, rhs: Array, tol: float, max_iter: int
    ) -> tuple[Array, int]:
        n_graphs, m, c = rhs.shape
        n_groups = -(-c // LANES)
        workspace = cupy.empty((n_graphs, n_groups, 6, m, LANES))
        solution, steps = cupy.zeros(rhs.shape), cupy.empty(n_graphs * n_groups, np.int32)
        matrices = (*system.base, *system.gram, float(system.gamma), float(system.ridge))
        cuda_kernel("solver.cu", "conjugate_gradients", LANES=LANES)(
            (n_graphs, n_groups),
            (min(_MOST_THREADS, LANES << (m - 1).bit_length()),),
            (*matrices, rhs, m, c, float(tol), int(max_iter), workspace, solution, steps),
        )
        return solution, int(self.to_host(steps).max())

    def diffuse(self, step: StackedCsr, sources: Array, U: Array, n_steps: int) -> Array:
        kernel = cuda_kernel("diffusion.cu", "diffuse")
        old, new = U.copy(), cupy.empty(U.shape)
        for _ in range(n_steps):
            for_each(kernel, U.size, *step, U.shape[1], sources, old, new)
            old, new = new, old
        return old

    def add_row_scores(self, links: Links, values: Array, scores: Array) -> None:
        (n_graphs, m, c), r = values.shape, links.indices.shape[1]
        kernel = cuda_kernel("anchors.cu", "add_row_scores")
        for_each(kernel, scores.size, *links, values, n_graphs, r, m, c, scores)

    def row_products(self, columns: Array, values: Array, width: int, others: Array) -> Array:
        products = cupy.empty(others.shape, np.float32)
        step = max(1, 2 * _SLAB // max(width, others.shape[1] * columns.shape[1]))
        for start in range(0, len(others), step):
            rows = slice(start, min(start + step, len(others)))
            offsets = cupy.arange(rows.stop - start)[:, None] * width
            flat = (offsets + columns[rows]).ravel()
            dense = cupy.bincount(flat, values[rows].ravel(), len(offsets) * width)
            theirs = dense[offsets[:, :, None] + columns[others[rows]]]
            products[rows] = (theirs * values[others[rows]]).sum(axis=2)
        return products

    def _sweep(self, walk: StackedCsr, rows: Array, costs: Array, *state: Any) -> None:
        kernel = cuda_kernel("sweeps.cu", "sweep")
        for_each(kernel, len(rows), rows, *walk, costs, costs.shape[1], *state)


def _smallest(distances: Array, k: int) -> tuple[Array, Array]:
    """The positions and values of the k least along axis 1, first first; they are overwritten."""
    n_graphs, _, n = distances.shape
    graphs, rows = cupy.arange(n_graphs)[:, None], cupy.arange(n)
    positions, least = [], []
    for _ in range(k):
        positions.append(distances.argmin(axis=1))
        least.append(distances[graphs, positions[-1], rows])
        distances[graphs, positions[-1], rows] = np.inf
    return cupy.stack(positions, axis=1), cupy.stack(least, axis=1)
