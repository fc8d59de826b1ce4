import os
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.datasets import load_breast_cancer

from rmg_cli import LLGC, TableEncoder
from rmg_cli.datasets import load_file, scale
from rmg_cli.errors import InputError
from rmg_cli.tables.columns.numerals import NumberFormat, parse_numbers
from rmg_cli.tables.options import FileOptions
from rmg_cli.tables.read.formats import read_table

N = 120
rng = np.random.default_rng(0)
KNOWN = np.arange(N) % 4 == 0
BASE = pd.DataFrame(rng.normal(size=(N, 2)).round(3), columns=["a", "b"])
BASE["kind"] = np.where(KNOWN, np.repeat(["x", "y"], N // 2), "")


@pytest.fixture
def load(tmp_path):
    def load(frame, target="kind", **options):
        frame.to_csv(tmp_path / "t.csv", index=False)
        return load_file(tmp_path / "t.csv", target, **options)

    return load


@pytest.mark.parametrize(
    ("name", "values", "why"),
    [
        ("n", np.arange(N), "a row counter"),
        ("ticket", np.arange(N) + 1001, "a row counter"),
        ("invoice number", rng.integers(10**6, 10**7, N), "an id"),
        ("n", np.arange(N)[::-1] / 10, "a row counter"),
        ("n", np.r_[:50, :70], "a row counter"),
        ("n", np.arange(N) % 40, "a row counter"),
        ("n", np.cumsum(rng.integers(1, 900, N)), "a row counter"),
        ("n", rng.permutation(N) + 1000, "a row counter"),
        ("PatientID", rng.integers(10**6, size=N), "an id"),
        ("subject_id", np.arange(N) // 3, "an id"),
        ("Unnamed: 0", rng.choice(10**5, N), "an id"),
        ("tag", [f"B{i:04}" for i in range(N)], "text that seldom repeats"),
        ("kind_predicted", rng.choice(["x", "y"], N), "the output of an earlier run"),
        ("Kind_Confidence", rng.random(N), "the output of an earlier run"),
        ("by", np.where(KNOWN, rng.choice(["al", "bo"], N), ""), "filled only where"),
        ("score", np.where(KNOWN, rng.random(N), np.nan), "filled only where"),
        ("state", np.where(KNOWN, "done", "to do"), "filled only where"),
        ("is_x", (BASE.kind == "x") * 1, "filled only where"),
        ("guess", np.where(np.arange(N) % 8 == 0, "x", ["", "y"] + [""] * (N - 2)), "filled only"),
        ("customerid", rng.integers(10**6, size=N), "an id"),
        ("Subject", np.arange(N) // 3, "an id"),
        ("patient", [f"P{i // 3}" for i in range(N)], "an id"),
        ("acct", [f"{i:08}" for i in rng.integers(10**7, size=N)], "an id"),
        ("timestamp", 1.7e9 + np.cumsum(rng.random(N)), "dates"),
        ("seen", pd.date_range("2024-01-01", periods=N // 4).repeat(4), "dates"),
        ("why", [f"it was seen near pond {i}" for i in range(N)], "text that seldom repeats"),
        ("same", 7, "the same in every row"),
        ("nothing", "", "empty"),
    ],
)
def test_left_out_and_named(load, name, values, why):
    data = load(BASE.assign(**{name: values}))
    np.testing.assert_array_equal(data.X, load(BASE).X)
    assert f"Left out {name}: {why}" in "\n".join(data.notes)


@pytest.mark.parametrize(
    ("name", "values", "width"),
    [
        ("income", rng.integers(10**4, 10**5, N), 1),
        ("age", np.sort(rng.integers(20, 60, N)), 1),
        ("acid", np.sort(rng.random(N)), 1),
        ("refractive index", rng.random(N), 1),
        ("population", np.sort(rng.lognormal(10, 1, N)).round(), 1),
        ("hour", np.arange(N) % 24, 1),
        ("area", rng.choice(["02134", "10001", "94110"], N), 3),
        ("ZIP", rng.choice([2134, 10001, 94110], N), 3),
        ("ticked", rng.choice(["1", "1", ""], N), 2),
        ("school", rng.choice(["Some college but no degree", "Less than a school degree"], N), 2),
        ("bmi", np.where(rng.random(N) < 0.3, "not measured", rng.random(N).astype(str)), 1),
        ("income", rng.choice(["<=50K", ">50K"], N), 2),
        ("site_id", rng.integers(3, size=N), 3),
        ("weight_g", np.sort(rng.choice(3000, N, replace=False)), 1),
        ("yield", np.cumsum(rng.integers(1, 4, N)), 1),
        ("load", np.arange(N) * 2.5, 1),
        ("year", np.arange(N) + 1900, 1),
        ("wealth", rng.permutation(N), 1),
        ("time", np.sort(rng.integers(300, size=N)), 1),
        ("fev1_percent_predicted", rng.random(N), 1),
        ("model_confidence", rng.random(N), 1),
        ("Reynolds number", rng.lognormal(9, 1, N).round(), 1),
        ("employee_num", rng.lognormal(4, 1, N).round(), 1),
        ("zip_income", rng.integers(10**4, 10**5, N), 1),
        ("remark", rng.choice(["it was seen near the pond", "it flew off at once"], N), 2),
        ("assay", [f"{x:.3f}" if x > 0.2 else f"lost {x:.2f}" for x in rng.random(N)], 1),
        ("genotype", rng.choice(["AA", "Aa", "aa"], N, p=[0.7, 0.25, 0.05]), 3),
        ("loci", rng.choice(["AABB", "AaBb", "aabb"], N), 3),
        ("alleles", rng.choice(["Rh/Rh", "Rh/rh", "rh/rh"], N), 3),
        ("piece", rng.choice([*"KkQq"], N), 4),
        ("smokes", rng.choice(["Y", "y", "N", "n"], N), 2),
        ("grade", rng.choice(["1", "2", "2b", "3"], N), 4),
        ("doors", rng.choice(["2", "3", "4", "5more"], N), 4),
        ("length", [f"{x:.1f} mm" for x in rng.random(N)], 1),
    ],
)
def test_real_features_stay(load, name, values, width):
    assert load(BASE.assign(**{name: values})).X.shape[1] == 2 + width


def test_a_value_past_a_detection_limit_is_read_as_the_limit(load):
    lead = rng.random(N).clip(0.3).round(3)
    frame = BASE.assign(lead=np.where(lead == 0.3, "<0.3", lead.astype(str)))
    np.testing.assert_array_equal(load(frame, robust=False).X[:, 2], lead)


@pytest.mark.parametrize(
    ("cells", "sizes"),
    [
        (["12k", "900", "3k", "450"], [12000, 900, 3000, 450]),
        (["$1.2M", "$800K", "$950", "$2bn"], [1.2e6, 8e5, 950, 2e9]),
        (["1.5m", "900000", "250000", "2m"], [1.5e6, 9e5, 2.5e5, 2e6]),
        (["12k", "15", "20k", "18k"], [12000, 15000, 20000, 18000]),
        (["1.5 m", "1.7", "1.8 m", "2.1 m"], [1.5, 1.7, 1.8, 2.1]),
        (["2 kg", "900 g", "1.5kg", "3 KG"], [2, 0.9, 1.5, 3]),
        (["2 V", "900 mV", "1.5V", "3 V"], [2, 0.9, 1.5, 3]),
        (["2 kW", "900 W", "1.5 kW", "3 MW"], [2, 0.9, 1.5, 3000]),
        (["2 mg/L", "900 µg/L", "1.5 mg/L", "3 mg/L"], [2, 0.9, 1.5, 3]),
        (["$1.2T", "$800B", "$3T", "$950M"], [1.2e12, 8e11, 3e12, 9.5e8]),
        (["2 million", "900000", "1.5 billion", "3 million"], [2e6, 9e5, 1.5e9, 3e6]),
        (["1 year", "6 months", "3 years", "2 years"], [1, 0.5, 3, 2]),
        (["12%", "15", "7.5 %", "40%"], [0.12, 0.15, 0.075, 0.4]),
        (["12%", "0.15", "7.5 %", "40%"], [0.12, 0.15, 0.075, 0.4]),
        (["5 m²", "70 m²", "12 m²", "8 m²"], [5, 70, 12, 8]),
        (["3 USD", "5 €", "1,00,000", "12"], [3, 5, 1e5, 12]),
        (["00", "07", "09", "10"], [0, 7, 9, 10]),
    ],
)
def test_numbers_get_their_true_sizes(load, cells, sizes):
    order = np.random.default_rng(0).permutation(N) % 4
    X = load(BASE.assign(c=np.array(cells)[order]), robust=False).X
    np.testing.assert_allclose(X[:, 2:], np.c_[sizes][order])


def test_a_unit_on_only_the_large_numbers_stops(load):
    with pytest.raises(InputError, match=r"column c: .* in kg"):
        load(BASE.assign(c=rng.choice(["2 kg", "1.5 kg", "900", "450"], N)))


def test_every_type_can_be_set(load):
    days = rng.integers(400, size=N)
    frame = BASE.assign(
        n=np.arange(N),
        ward=rng.integers(4, size=N),
        zip=rng.integers(3, size=N),
        seen=pd.Timestamp("1970-01-01") + pd.to_timedelta(days, "D"),
    )
    X = load(frame, numeric=["n,seen", "z*"], category="ward", robust=False).X
    np.testing.assert_array_equal(X[:, [2, 7, 8]], np.c_[frame.n, frame.zip, days])
    np.testing.assert_array_equal(X[:, 3:7].sum(axis=1), 1)
    assert load(frame, numeric="*", category="ward").X.shape == X.shape


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"numeric": "a", "category": "a"}, "both name 'a'"),
        ({"numeric": "tga"}, "--numeric: no column"),
        ({"numeric": "tag"}, "holds no number .* 'B0' in row 2"),
        ({"category": "tag"}, "none of its values repeats"),
        ({"features": "tag"}, "none of its values repeats"),
    ],
)
def test_a_type_that_cannot_work_is_refused(load, options, message):
    with pytest.raises(InputError, match=message):
        load(BASE.assign(tag=[f"B{i}" for i in range(N)]), **options)


@pytest.mark.skipif(not os.environ.get("RMG_DATA_MIRROR"), reason="needs RMG_DATA_MIRROR")
def test_everyday_tables_lose_no_useful_column():
    mirror = Path(os.environ["RMG_DATA_MIRROR"])
    files = [*mirror.glob("*/*.arff"), *mirror.glob("*/*.csv")]
    files = [file for file in files if file.parent.name != "banking77"]
    if not files:
        pytest.skip("the mirror has no tables")
    for file in files:
        last = None if file.suffix == ".arff" else pd.read_csv(file, nrows=0).columns[-1]
        table = read_table(file, FileOptions(target=last))
        encoder = TableEncoder().fit(table)
        assert not table.notes and "Read as gaps" not in str(encoder.notes_), file
        for (name, kind, _), cells in zip(encoder.columns_, table.cells.columns, strict=True):
            is_useless = name in ("rownames", "Instance_name", "time") or len(cells.unique()) == 1
            assert kind != "left out" or is_useless, (file, name)


def test_one_incomplete_record_costs_an_experiment_no_column(load):
    frame = BASE.assign(kind=rng.choice(["x", "y"], N))
    frame.loc[3, ["a", "kind"]] = None
    assert load(frame).X.shape == (N, 2)


def test_the_target_by_another_name_is_pointed_out(load):
    frame = BASE.assign(code=np.repeat([5, 9], N // 2))
    assert "gives the target away: code." in "".join(load(frame).notes)
    assert "away" not in "".join(load(frame.assign(code=np.arange(N) % 3)).notes)


def test_an_experiment_stops_at_a_copy_of_the_target(load):
    codes = rng.integers(2, size=N)
    frame = BASE.assign(kind=np.array(["x", "y"])[codes], code=codes)
    frame.loc[0, "kind"] = ""
    with pytest.raises(InputError, match="--drop code; if not, --category code"):
        load(frame)
    assert [load(frame, **{key: "code"}).X.shape[1] for key in ("drop", "category")] == [2, 4]


def test_choosing_columns(load):
    frame = BASE.assign(n=np.arange(N))
    a, b = load(BASE).X.T
    np.testing.assert_array_equal(load(frame, drop=[" A"]).X.T, [b])
    np.testing.assert_array_equal(load(frame, features=["a"]).X.T, [a])
    assert load(frame, features=["*"]).X.shape[1] == 2
    assert load(frame, features=["*,n"]).X.shape[1] == 3
    with pytest.raises(InputError, match="no column is left"):
        load(frame, drop=["a,b"])


@pytest.mark.parametrize("cell", ["oops", "1.2x", "inf"])
def test_one_bad_cell_is_reported_and_becomes_a_gap(load, cell):
    bad, gap = BASE.astype(str), BASE.astype(str)
    bad.loc[5, "b"], gap.loc[5, "b"] = cell, "NA"
    np.testing.assert_array_equal(load(bad).X, load(gap).X)
    assert f"Column b: not a number, so read as a gap: '{cell}' in row 7." in load(bad).notes
    assert load(gap, robust=False).X[5, 1] == BASE.b.drop(5).median()


def test_scaling_ignores_units_and_outliers_and_keeps_zeros(load):
    counts = np.where(rng.random(N) < 0.2, rng.integers(1, 9, N), 0)
    frame = BASE.assign(b=BASE.a * 1e6 + 3e7, counts=counts)
    frame.loc[BASE.a.idxmax(), "b"] = 1e300
    a, b, scaled_counts = load(frame, missing="").X.T
    np.testing.assert_allclose(np.delete(b, a.argmax()), np.delete(a, a.argmax()), atol=1e-5)
    assert b.max() == 4
    assert 0.8 < a.std() < 1.2
    np.testing.assert_array_equal(scaled_counts == 0, counts == 0)


def test_irrelevant_categories_and_outliers_cost_under_two_points(load):
    clean = load_breast_cancer(as_frame=True).frame
    rng, dirty = np.random.default_rng(1), clean.copy()
    for name in clean.columns[:-1]:
        dirty.loc[rng.integers(len(dirty)), name] = 100 * clean[name].max()
    for i in range(5):
        dirty[f"c{i}"] = rng.choice(list("abcde"), len(dirty))
    y = clean.target.to_numpy()
    splits = rng.random((10, len(y))) < 0.1

    def accuracy(X):
        fits = [LLGC().fit(X, np.where(known, y, -1)).transduction_ for known in splits]
        return (np.array(fits) == y)[~splits].mean()

    best = accuracy(load(clean, "target").X)
    assert best > 0.92
    assert accuracy(load(dirty, "target").X) > best - 0.02
    assert accuracy(scale(load(dirty, "target", robust=False).X, "minmax")) < best - 0.1


@pytest.mark.parametrize("decimal", ".,")
def test_a_column_of_numerals_is_read_as_each_cell_alone_is(decimal):
    rng, form = np.random.default_rng(0), NumberFormat(decimal, {"kg": 1.0})
    pieces = [*"0012579.,.,-$€e (<²", "000", "345", ")", "%)", " kg"]
    cells = ["".join(rng.choice(pieces, rng.integers(1, 7))) for _ in range(10_000)]
    factors = {"": 1, "%": 0.01, "kg": 1}
    alone = np.array([n * factors.get(suffix, np.nan) for suffix, n in map(form.split, cells)])
    values = parse_numbers(pa.chunked_array([cells]), form).values
    np.testing.assert_array_equal(values, np.where(np.isinf(alone), np.nan, alone))
    assert np.isfinite(values).sum() > 2000
