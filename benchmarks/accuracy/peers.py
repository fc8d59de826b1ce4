"""The eight ready-made methods. Each gets X and the visible labels, and labels every row."""

from functools import cache

import graphlearning
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.semi_supervised import LabelSpreading
from sklearn.svm import SVC


def supervised(model):
    return lambda task, y: model.fit(task.data.X[y >= 0], y[y >= 0]).predict(task.data.X)


def spreading(task, y):
    return LabelSpreading("knn").fit(task.data.X, y).transduction_


@cache
def neighbour_graph(task):
    # GraphLearning's own search is approximate and its weights are 0/0 on repeated rows;
    # exact neighbours and a floor on the distance only help it.
    X = task.data.X
    distances, neighbours = NearestNeighbors(n_neighbors=11).fit(X).kneighbors(X)
    return graphlearning.weightmatrix.knn(None, 10, knn_data=(neighbours, distances + 1e-9))


def graph_learning(method, priors):
    def label(task, y):
        classes, codes, counts = np.unique(y[y >= 0], return_inverse=True, return_counts=True)
        model = method(
            neighbour_graph(task), class_priors=counts / counts.sum() if priors else None
        )
        return classes[model.fit_predict(np.flatnonzero(y >= 0), codes)]

    return label


PEERS = {
    "logistic": supervised(LogisticRegression(max_iter=1000)),
    "SVC": supervised(SVC(C=10)),
    "forest": supervised(RandomForestClassifier(random_state=0)),
    "spreading": spreading,
    "Laplace": graph_learning(graphlearning.ssl.laplace, priors=False),
    "Laplace, priors": graph_learning(graphlearning.ssl.laplace, priors=True),
    "Poisson": graph_learning(graphlearning.ssl.poisson, priors=False),
    "Poisson, priors": graph_learning(graphlearning.ssl.poisson, priors=True),
}
