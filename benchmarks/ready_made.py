"""The best RMG that ready-made parts give: three Lloyd steps, Cholesky, a pool of threads."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import faiss
import numpy as np
from scipy import linalg, sparse
from sklearn.cluster import KMeans
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from rmg_cli.kernels import thread_count


def _links(indices, weights, m):
    n, r = indices.shape
    return sparse.csr_array((weights.ravel(), indices.ravel(), np.arange(0, n * r + 1, r)), (n, m))


def _faiss_search(rows, anchors):
    # Lloyd's steps by hand are quicker than faiss.Kmeans, above all where clusters fall empty.
    for _ in range(3):
        members = _links(faiss.knn(rows, anchors, 1)[1], np.ones(len(rows), "f4"), len(anchors))
        sizes = np.bincount(members.indices, minlength=len(anchors))[:, None].astype("f4")
        anchors = np.where(sizes > 0, members.T @ rows / np.maximum(sizes, 1), anchors)
    return faiss.knn(rows, anchors, 3)


def _scikit_learn_search(rows, anchors):
    centres = KMeans(len(anchors), init=anchors, n_init=1, max_iter=3, tol=0).fit(rows)
    search = NearestNeighbors(n_neighbors=3, algorithm="brute", metric="sqeuclidean")
    return search.fit(centres.cluster_centers_).kneighbors(rows)


def _rmg(search, X, y, seed):
    X = X.toarray() if sparse.issparse(X) else X
    X = (X - X.mean(axis=0)).astype(np.float32)
    (n, d), known = X.shape, np.flatnonzero(y >= 0)
    m, Y = n // 10, np.eye(y.max() + 1)[y[known]]

    def one_graph(rng):
        rows = X.take(rng.choice(d, min(d, int(2 * d**0.5)), replace=False), axis=1)
        distances, indices = search(rows, rows[rng.choice(n, m, replace=False)])
        distances = np.maximum(distances, 0, dtype=np.float64)
        width = max(np.sqrt(distances[:, 2]).mean() ** 2, 1e-12)
        weights = np.exp((distances[:, :1] - distances) / width)
        P = _links(indices, weights / (weights @ np.ones((3, 1))), m)
        G, labelled = P.T.tocsr() @ P, P[known]
        inverse = sparse.diags_array(1 / np.maximum(G.sum(axis=1), 1e-12))
        matrix = (labelled.T @ labelled + 0.01 * G).toarray(order="C")
        matrix -= (G @ (0.01 * inverse @ G)).toarray(order="C")
        matrix.flat[:: m + 1] += 1e-6
        factor = linalg.cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
        return P @ linalg.cho_solve(factor, labelled.T @ Y, check_finite=False)

    def one_thread_each():
        threadpool_limits(1, "openmp")  # this limit belongs to the thread that sets it

    with (
        warnings.catch_warnings(action="ignore"),
        threadpool_limits(1),
        ThreadPoolExecutor(thread_count(), initializer=one_thread_each) as pool,
    ):
        return sum(pool.map(one_graph, np.random.default_rng(seed).spawn(100))).argmax(axis=1)


def faiss_rmg(X, y, seed):
    return _rmg(_faiss_search, X, y, seed)


def scikit_learn_rmg(X, y, seed):
    return _rmg(_scikit_learn_search, X, y, seed)
