"""What a dirty table costs `rmg label`, what its suggestions are worth, and its interval.

python benchmarks/label_quality.py [METHOD]
"""

import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

from rmg_cli.datasets import load_file, load_named, scale
from rmg_cli.labeling.predict import interval, predict
from rmg_cli.labeling.suggest import suggest
from rmg_cli.methods import method_class

RUNS = 10
METHOD = sys.argv[1] if len(sys.argv) > 1 else "AutoSSL"


def prepared(X: Any, y: np.ndarray, robust: bool = True) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(X).rename(columns=str).assign(y=y).to_parquet(Path(folder, "t.parquet"))
        X = load_file(Path(folder, "t.parquet"), "y", robust=robust).X
    return X if robust else scale(X, "minmax")


def estimator() -> Any:
    model = method_class(METHOD)()
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    return model


def fit(X: np.ndarray, y: np.ndarray, known: np.ndarray) -> Any:
    return estimator().fit(X, np.where(known, y, -1))


def accuracy(X: np.ndarray, y: np.ndarray, known: np.ndarray, scored: np.ndarray) -> float:
    return 100 * (fit(X, y, known).transduction_ == y)[scored].mean()


def dirty_table() -> None:
    clean, y = load_breast_cancer(return_X_y=True, as_frame=True)
    y, results = y.to_numpy(), []
    for run in range(RUNS):
        rng, dirty = np.random.default_rng(run), clean.copy()
        for name in clean:
            dirty.loc[rng.integers(len(y)), name] = 100 * clean[name].max()
        for i in range(5):
            dirty[f"c{i}"] = rng.choice(list("abcde"), len(y))
        known = rng.random(len(y)) < 0.1
        tables = prepared(clean, y), prepared(dirty, y), prepared(dirty, y, robust=False)
        results.append([accuracy(X, y, known, ~known) for X in tables])
    text = "breast cancer: clean {:.1f}, dirty {:.1f}, dirty with min-max and one-hot {:.1f}"
    print(text.format(*np.mean(results, axis=0)))


def suggestions(name: str) -> None:
    """Start from 3 labels a class and add as many again; score rows that neither way could pick."""
    data = load_named(name)
    X, y, results = prepared(data.X, data.y), data.y, []
    for run in range(RUNS):
        rng = np.random.default_rng(run)
        start = np.concatenate([rng.permutation(np.flatnonzero(y == c))[:3] for c in set(y)])
        known = np.isin(np.arange(len(y)), start)
        scored = ~known & (rng.random(len(y)) < 0.5)
        closed = np.where(known | scored, 0, -1)
        picks = (
            [],
            rng.choice(np.flatnonzero(closed), len(start), replace=False),
            suggest(X, closed, fit(X, y, known).label_distributions_, len(start)),
        )
        masks = [known | np.isin(np.arange(len(y)), rows) for rows in picks]
        results.append([accuracy(X, y, mask, scored) for mask in masks])
    text = "{}: before {:.1f}, adding random rows {:.1f}, adding suggested rows {:.1f}"
    print(text.format(name, *np.mean(results, axis=0)))


def coverage(name: str, labels: int = 60, draws: int = 40) -> None:
    """How often the printed interval holds the accuracy on the rows that were filled in."""
    data = load_named(name)
    X, y, results = prepared(data.X, data.y), data.y, []
    for run in range(draws):
        known = np.random.default_rng(run).permutation(len(y)) < labels
        made = predict(estimator(), X, np.where(known, y, -1), run, lambda step: None)
        true = (made.probabilities.argmax(axis=1) == y)[~known].mean()
        correct, tested = made.validation.correct, made.validation.tested
        low, high = interval(correct, tested)
        results.append([correct / tested, true, low <= true <= high])
    text = "{}: estimated {:.1%}, true {:.1%}, inside the interval in {:.0%} of draws"
    print(text.format(name, *np.mean(results, axis=0)))


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    dirty_table()
    coverage("breast_cancer")
    coverage("wine")
    for name in "breast_cancer", "wine", "digits", "moons":
        suggestions(name)
