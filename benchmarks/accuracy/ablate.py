"""What each part of AutoSSL is worth: its error without that part, over its error with it.

Usage: python benchmarks/accuracy/ablate.py
The held-out sets are not used.
"""

import warnings
from contextlib import nullcontext
from itertools import islice
from unittest.mock import patch

import numpy as np
import pandas as pd
from protocols import TASKS, error_ratio

from rmg_cli import AutoSSL
from rmg_cli.graphs import fusion
from rmg_cli.methods import auto_ssl, blend, kernel_ridge, linear_models, shares


def silent(n_rows, n_columns, labels):
    """A model that gives every class the same score."""
    c = labels.max() + 1
    return linear_models.Linear(np.zeros((n_columns, c)), np.zeros(c), 0), np.zeros((n_rows, c))


def silent_on_components(own, labels, *_):
    return silent(len(labels), own.axes.shape[0], labels)


def fixed_trust(trust):
    return patch.object(blend, "judge_shares", lambda *given: (trust, given[-1].shares))


def no_graph(graph, labels, folds, backend):
    c = len(folds.shares)
    return np.zeros((len(labels), c)), np.zeros((len(folds), len(folds.rows), c), np.float32)


WITHOUT = {
    "": nullcontext(),
    "the graph": patch.object(auto_ssl, "graph_opinion", no_graph),
    "fused affinities (distances only)": patch.object(fusion, "_POWER", 0),
    "weaker one-sided edges": patch.object(fusion, "_ONE_SIDED", 0.5),
    "the kernel model": patch.object(
        kernel_ridge.KernelRidge, "fit", lambda rows, labels, _: silent(*rows.shape, labels)
    ),
    "its column weights": patch.object(kernel_ridge, "_ROUNDS", 0),
    "the linear model": patch.object(linear_models.Components, "ridge", silent_on_components),
    "the mixture": patch.object(linear_models.Components, "mixture", silent_on_components),
    "unit-length rows in those two": patch.object(linear_models, "_MANY_COLUMNS", np.inf),
    "fitted weights": patch.object(blend, "_fit_weights", lambda *given: 2.5 * given[-1]),
    "the prior from the graph's cut": patch.object(auto_ssl, "_FAIR_CUT", 0),
    "balancing": fixed_trust(0.0),
    "the test of shares (always balanced)": fixed_trust(1.0),
    "the cut's part in that test": patch.object(shares, "_HARM_WEIGHT", 0),
}


def measure(task):
    runs = 10 if len(task.data.y) < 500 else 2 if task.protocol == "10%" else 4
    ys, accuracies = list(islice(task.splits(), runs)), {}
    for part, removal in WITHOUT.items():
        with removal:
            models = AutoSSL(random_state=1).fit_each(task.data.X, ys)
            accuracies[part] = np.mean(
                [task.accuracy(own.transduction_, y) for own, y in zip(models, ys, strict=True)]
            )
    return accuracies


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    columns = {
        "10%, real": lambda task: task.protocol == "10%" and task.group == "development",
        "10%, generated": lambda task: task.protocol == "10%" and task.group == "generated",
        "1 label": lambda task: task.protocol == "1 label" and task.group == "development",
        "skewed": lambda task: task.protocol == "skewed",
        "skewed, 1 label": lambda task: task.protocol == "skewed, 1 label",
    }
    ratios, losses = {}, {}
    for column, belongs in columns.items():
        table = pd.DataFrame({task.dataset: measure(task) for task in TASKS if belongs(task)}).T
        whole = table.pop("")
        ratios[column] = table.apply(error_ratio, references=whole)
        losses[column] = table.rsub(whole, axis=0)
    real = losses["10%, real"]
    worst = real.max().map("{:.1f} ".format) + real.idxmax()
    result = pd.DataFrame(ratios | {"Largest loss, 10%, real": worst})
    print(result.rename_axis("Without").to_markdown(floatfmt=".2f"))
