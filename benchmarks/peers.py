"""The quickest routes to a neighbour-graph classifier in faiss, scikit-learn and GraphLearning."""

from concurrent.futures import ThreadPoolExecutor

import faiss
import graphlearning
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg
from sklearn.neighbors import NearestNeighbors
from sklearn.semi_supervised import LabelPropagation, LabelSpreading
from threadpoolctl import threadpool_limits

from rmg_cli.kernels import thread_count


def faiss_graph(X):
    """Ten neighbours from four probes of an inverted file on 128 principal components."""
    X, n = np.ascontiguousarray(X, "f4"), len(X)
    index = faiss.index_factory(X.shape[1], f"PCA128,IVF{min(512, n // 40)},Flat")
    index.train(X[:20_000])
    index.add(X)
    faiss.extract_index_ivf(index).nprobe = 4
    distances, rows = (part[:, 1:] for part in index.search(X, 11))
    weights = np.exp(-4 * (distances / distances[:, -1:])) * (rows >= 0)
    W = sparse.csr_array((weights.ravel(), rows.ravel() % n, np.arange(0, 10 * n + 1, 10)), (n, n))
    return (W + W.T).astype(float)


def _solve(matrix, rhs):
    """SciPy's conjugate gradients with Jacobi scaling, a class on each thread."""
    scaling = sparse.diags_array(1 / matrix.diagonal())
    with threadpool_limits(1), ThreadPoolExecutor(thread_count()) as pool:
        return np.transpose([*pool.map(lambda b: cg(matrix, b, rtol=1e-4, M=scaling)[0], rhs.T)])


def with_faiss(method):
    def label_rows(X, y, seed):
        W, free = faiss_graph(X), y < 0
        degrees, Y = W.sum(axis=1), 1.0 * (y[:, None] == np.arange(y.max() + 1))
        matrix = (sparse.diags_array(degrees) - (0.9 if method == "LLGC" else 1) * W).tocsr()
        if method == "GFHF":
            Y[free] = _solve(matrix[free][:, free], (W @ Y)[free])
        elif method == "LLGC":
            Y = _solve(matrix, np.sqrt(degrees)[:, None] * Y)
        else:
            Y = _solve(matrix, Y - Y[~free].mean(axis=0) * ~free[:, None])
        return Y.argmax(axis=1)

    return label_rows


def scikit_learn(model, **params):
    # With 10 neighbours and the row itself. Its search is quickest on float32.
    def label_rows(X, y, seed):
        return model("knn", n_neighbors=11, **params).fit(X.astype("f4"), y).transduction_

    return label_rows


def graph_learning(model, exact_search, **params):
    def label_rows(X, y, seed):
        if exact_search:
            X = X.astype("f4")
            distances, rows = NearestNeighbors(n_neighbors=11).fit(X).kneighbors(X)
            W = graphlearning.weightmatrix.knn(None, 10, knn_data=(rows, distances.astype(float)))
        else:
            W = graphlearning.weightmatrix.knn(X, 10)  # Annoy's approximate search
        known = np.flatnonzero(y >= 0)
        return model(W, **params).fit_predict(known, y[known])

    return label_rows


def both_searches(model, **params):
    return {
        "GraphLearning": graph_learning(model, False, **params),
        "GraphLearning on scikit-learn's search": graph_learning(model, True, **params),
    }


PEERS = {
    "GFHF": {
        "faiss": with_faiss("GFHF"),
        "scikit-learn": scikit_learn(LabelPropagation),
        **both_searches(graphlearning.ssl.laplace),
    },
    "LLGC": {
        "faiss": with_faiss("LLGC"),
        "scikit-learn": scikit_learn(LabelSpreading, alpha=0.9),
        **both_searches(graphlearning.ssl.randomwalk, alpha=0.9),
    },
    "Poisson": {"faiss": with_faiss("Poisson"), **both_searches(graphlearning.ssl.poisson)},
}
