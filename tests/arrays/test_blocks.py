"""Text beside other columns: neither drowns the other."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline
from texts import messages

import rmg_cli as rmg
from rmg_cli.arrays.blocks import BlockWeights
from rmg_cli.cli.app import app

N, N_LABELS = 500, 60
rng = np.random.default_rng(0)
TEXTS, TOPIC = messages(N, topical=1, other=6)
TEXT = pd.DataFrame({"message": TEXTS})
NOISE = pd.DataFrame(rng.normal(size=(N, 5))).add_prefix("noise")
PIXELS, DIGIT = (part[:N] for part in load_digits(return_X_y=True, as_frame=True))


def shown(truth):
    return np.where(np.arange(N) < N_LABELS, truth, -1)


def by_label(frame, truth):
    return rmg.label(frame.assign(y=shown(truth)), "y", unlabeled=-1).table.y_predicted


def by_pipeline(frame, truth):
    model = make_pipeline(rmg.TableEncoder(), rmg.AutoSSL(random_state=0))
    return model.fit(frame, shown(truth)).predict(frame)


def accuracy(predict, truth, *parts):
    return np.mean((predict(pd.concat(parts, axis=1), truth) == truth)[N_LABELS:])


@pytest.mark.parametrize("predict", [by_label, by_pipeline])
@pytest.mark.parametrize(
    ("truth", "useful", "useless"), [(TOPIC, TEXT, NOISE), (DIGIT, PIXELS, TEXT)]
)
def test_a_useless_block_costs_little(predict, truth, useful, useless):
    assert accuracy(predict, truth, useful, useless) > accuracy(predict, truth, useful) - 0.02


@pytest.mark.parametrize("predict", [by_label, by_pipeline])
def test_where_both_matter_they_beat_each_alone(predict):
    truth, table = 2 * TOPIC + (NOISE.noise0 > 0), NOISE.iloc[:, :2]
    alone = max(accuracy(predict, truth, part) for part in (TEXT, table))
    assert accuracy(predict, truth, TEXT, table) > alone + 0.15


def test_an_experiment_weighs_by_the_labels_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PIXELS.assign(message=TEXTS, y=DIGIT).to_csv("t.csv", index=False)
    (tmp_path / "c.yaml").write_text(
        "datasets:\n- {name: both, path: t.csv, target: y}\n"
        "- {name: pixels, path: t.csv, target: y, drop: message}\n"
        "methods: [LLGC]\nlabels_per_class: 5\nruns: 3"
    )
    CliRunner().invoke(app, ["run", "c.yaml", "--out", "o"], catch_exceptions=False)
    means = pd.read_csv(next(tmp_path.glob("o/**/runs.csv"))).groupby("dataset").accuracy.mean()
    assert means["both"] > means["pixels"] - 0.02


def test_cross_validation_weighs_without_the_hidden_labels(monkeypatch):
    fit, counts = BlockWeights.fit, []
    monkeypatch.setattr(
        BlockWeights, "fit", lambda X, blocks, y: counts.append((y >= 0).sum()) or fit(X, blocks, y)
    )
    result = rmg.label(TEXT.join(NOISE).assign(y=shown(TOPIC)), "y", unlabeled=-1, method="LLGC")
    assert counts[-6:] == [N_LABELS * 4 // 5] * 5 + [N_LABELS]
    assert "Given no weight, for showing no relation to the labels so far: noise0" in repr(result)
    assert result.predict(TEXT.join(NOISE)[-9:]).y_predicted.equals(result.table.y_predicted[-9:])


def test_without_labels_the_blocks_get_equal_variance():
    X, blocks = rng.normal(size=(N, 7)) * [1, 1, 1, 1, 1, 90, 50], np.array([0] * 5 + [1] * 2)
    weighted = BlockWeights.fit(X, blocks, np.full(N, -1)).apply(X)
    np.testing.assert_array_equal(weighted[:, :5], X[:, :5])
    assert weighted[:, 5:].var(axis=0).sum() == pytest.approx(X[:, :5].var(axis=0).sum())


def test_a_block_related_to_a_useful_one_is_kept():
    X = rng.normal(size=(N, 4))
    X[:, 2] += 0.5 * X[:, 1]
    y = shown(X[:, 0] > 0)
    assert BlockWeights.fit(X, np.array([0, 0, 1, 2]), y).kept.tolist() == [0, 1, 2]
