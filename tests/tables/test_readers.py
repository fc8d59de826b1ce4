"""Every format, and every way of saving a table, gives the clean file's numbers."""

import csv
import gzip
import pickle
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file

from rmg_cli.datasets import load_file
from rmg_cli.errors import InputError
from rmg_cli.tables import limits
from rmg_cli.tables.columns.numerals import to_number
from rmg_cli.tables.read.delimited import records

BIRDS = pd.read_csv(Path(__file__).parents[2] / "data/birds.csv").head(80).replace("wood", "forêt")
CLEAN = BIRDS.to_csv(index=False, lineterminator="\n")
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
X = np.array([[0, 1.5, 0], [2, 0, 0], [0, 0, 3], [4, 0, 5]])
Y = np.array([-1, 1, 1, -1])


@pytest.fixture
def load(tmp_path):
    def load(content, name="t.csv", target="species", **options):
        path = tmp_path / name
        if callable(content):
            content(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_file(path, target, **options)

    return load


def arff_text():
    kinds = {name: "numeric" if BIRDS[name].dtype.kind == "f" else "string" for name in BIRDS}
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
    return f"@relation b\n{header}@data\n" + BIRDS.to_csv(index=False, header=False, na_rep="?")


def two_sheets(path):
    with pd.ExcelWriter(path) as book:
        BIRDS[["habitat", "mass_g"]].to_excel(book, sheet_name="Notes")
        BIRDS.to_excel(book, sheet_name="Birds", index=False, startrow=3, startcol=1)


SAVED_AS = {
    "semicolons and decimal commas": [BIRDS.to_csv(index=False, sep=";", decimal=",")],
    "quoted decimal commas": [BIRDS.to_csv(index=False, decimal=",")],
    "byte-order mark and CRLF": ["\ufeff" + CLEAN.replace("\n", "\r\n")],
    "all quoted": [BIRDS.to_csv(index=False, quoting=1)],
    "blank rows": ["".join([HEADER, "\n", *ROWS[:9], ",,,,,,,,\n \n", *ROWS[9:], "\n\n"])],
    "title": ["Birds by species\nTarget,species\n\n" + CLEAN],
    "spaces and case": [HEADER.upper().replace(",", " , ") + "".join(ROWS).replace(",", ", ")],
    "respelled values": [CLEAN.replace("finch", " FINCH", 1).replace("town", "Town ", 3)],
    "gap words": [BIRDS.fillna({"species": "?"}).to_csv(index=False, na_rep="NA")],
    "trimmed rows": [HEADER + "".join(row.rstrip(",\n") + "\n" for row in ROWS)],
    "trailing separators": [HEADER + "".join(ROWS).replace("\n", ",\n")],
    "units, total and source": [f"{HEADER},mm,mm,mm,mm,g,,,\n{''.join(ROWS)}Total,9,9\nSource: us"],
    "two files joined": ["".join([HEADER, *ROWS[:9], HEADER, *ROWS[9:]])],
    "unnamed index": [BIRDS.to_csv()],
    "R's write.table": [BIRDS.to_csv(sep=" ", index_label=False), "t.txt"],
    "R's row names": [BIRDS.set_index("ring_id").to_csv(sep="\t", index_label=False), "t.tsv"],
    "SPSS's gaps": [BIRDS.fillna({"species": " "}).to_csv(index=False, na_rep="#NULL!")],
    "a survey's two subheaders": [
        HEADER + "Which?," * 8 + "And?\n" + "Q," * 8 + "Q\n" + "".join(ROWS)
    ],
    "tsv": [BIRDS.to_csv(index=False, sep="\t"), "t.tsv"],
    "gzip": [gzip.compress(CLEAN.encode()), "t.CSV.gz"],
    "xlsx": [two_sheets, "t.xlsx"],
    "parquet": [BIRDS.to_parquet, "t.parquet"],
    "arff": [arff_text(), "t.arff", None],
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_same_as_the_clean_file(load, how):
    clean, other = load(CLEAN), load(*SAVED_AS[how])
    np.testing.assert_array_equal(other.X, clean.X)
    np.testing.assert_array_equal(other.y, clean.y)
    assert other.classes.tolist() == ["bunting", "finch", "sparrow"]
    assert (other.y < 0).sum() == BIRDS.species.isna().sum()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_and_then_read(load, encoding):
    with pytest.raises(InputError, match=f"--encoding.*{encoding}"):
        load(CLEAN.encode(encoding))
    np.testing.assert_array_equal(load(CLEAN.encode(encoding), encoding=encoding).X, load(CLEAN).X)


def test_a_label_that_is_also_the_targets_name_is_no_header(load):
    data = load(",a,spam\n0,1.5,spam\n1,2.5,ham\n2,0.5,\n", target="spam", features=["a"])
    assert data.y.tolist() == [1, 0, -1]


@pytest.mark.parametrize("mark", ",.")
def test_an_ambiguous_mark_needs_the_option(load, mark):
    text = f"a;species\n1{mark}234;x\n987;y\n"
    with pytest.raises(InputError, match="--decimal"):
        load(text)
    assert load(text, decimal=mark, robust=False).X[0, 0] == 1.234
    assert load(text, decimal=",.".replace(mark, ""), robust=False).X[0, 0] == 1234


@pytest.mark.parametrize(
    ("text", "number"),
    [("$1,234.50", 1234.5), ("−2", -2), ("(3.5)", -3.5), ("12%", 0.12), ("1 000", 1000),
     ("1,23", None), ("1.2.3", None), ("1_000", None), ("3-4", None),
     ("EUR 1,200", 1200), ("₹5", 5), ("R$ 7", 7), (" $-  ", 0), ("R7", None)],
)  # fmt: skip
def test_dressed_numbers(text, number):
    assert to_number(text, ".") == number


def test_sheets(load):
    def twice(path):
        with pd.ExcelWriter(path) as book:
            BIRDS.to_excel(book, sheet_name="All")
            BIRDS.head(60).to_excel(book, sheet_name="Some")

    with pytest.raises(InputError, match="--sheet from All, Some"):
        load(twice, "t.xlsx")
    assert [len(load(twice, "t.xlsx", sheet=s).y) for s in ("all", 2)] == [80, 60]


def beside_a_matlab_object(path, **arrays):
    def element(kind, data):
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    def array(kind, *parts):
        return element(14, element(6, struct.pack("<II", kind, 0)) + b"".join(parts))

    handle = array(13, element(5, struct.pack("<ii", 1, 1)), element(1, b""), element(6, bytes(4)))
    names = (element(1, name) for name in (b"Y", b"MCOS", b"categorical"))
    savemat(path, arrays)
    path.write_bytes(path.read_bytes() + array(17, *names, handle))


MATRICES = {
    "images.npz": lambda path: np.savez(path, X=X.reshape(4, 1, 3), y=Y),
    "one_hot.mat": lambda path: savemat(path, {"X": X, "Y": np.c_[Y < 0, Y > 0] * 1}),
    "other_key.mat": lambda path: beside_a_matlab_object(path, meas=X, gnd=Y),
    "packed.mat": lambda path: savemat(path, {"X": X, "Y": Y}, do_compression=True),
    "version4.mat": lambda path: savemat(path, {"X": X, "Y": Y}, format="4"),
    "sparse4.mat": lambda path: savemat(path, {"X": sparse.csc_matrix(X), "Y": Y}, format="4"),
    "a.npz": lambda path: np.savez(path, X=X, y=Y),
    "a.mat": lambda path: savemat(path, {"fea": X, "gnd": Y[:, None]}),
    "sparse.mat": lambda path: savemat(path, {"X": sparse.csc_matrix(X.T), "Y": Y}),
    "a.svm": lambda path: dump_svmlight_file(X, Y, str(path), zero_based=False),
    "a.svm.gz": gzip.compress(b"\xef\xbb\xbf-1 2:1.5\r\n1 1:2\r\n1 3:3\r\n-1 1:4 3:5\r\n"),
}


@pytest.mark.parametrize("name", MATRICES)
def test_matrices(load, name):
    data = load(MATRICES[name], name, None)
    assert sparse.issparse(data.X) == ("svm" in name or "sparse" in name)
    np.testing.assert_array_equal(sparse.csr_matrix(data.X).toarray(), X)
    assert (data.y.tolist(), data.prepared) == ([0, 1, 1, 0], False)


def test_named_keys_and_text_labels_in_matlab(load):
    def save(path):
        savemat(path, {"pixels": X, "who": np.array(["al", "bo", "", "al"], dtype=object)})

    with pytest.raises(InputError, match="--target to one of pixels, who"):
        load(save, "a.mat", None)
    assert load(save, "a.mat", "who", features=["pixels"]).y.tolist() == [0, 1, -1, 0]


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda path: beside_a_matlab_object(path, X=X), "categoricals cannot be read"),
        (lambda path: savemat(path, {"X": {"a": X}, "Y": Y}), "struct cannot be read"),
        (lambda path: savemat(path, {"X": X.astype(object), "Y": Y}), "cell2mat"),
        (lambda path: path.write_bytes(bytes(range(1, 125)) + b"\0\2IM"), "v7.3"),
        (lambda path: savemat(path, {"X": X, "Y": Y[:2]}), "but there are 2 labels"),
        (lambda path: savemat(path, {"X": X, "Y": np.ones((4, 2))}), "not one class for each row"),
    ],
)
def test_matlab_files_that_cannot_be_used_say_why(load, save, message):
    with pytest.raises(InputError, match=message):
        load(save, "a.mat", None)


def test_nothing_is_unpickled(load, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    with pytest.raises(InputError, match="never unpickled"):
        load(lambda path: np.savez(path, X=X, y=np.array([Trap()] * 4)), "a.npz", None)
    with pytest.raises(InputError):
        load(pickle.dumps(Trap()), "a.npz", None)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("name", [*MATRICES, "a.csv.gz", "a.xlsx", "a.parquet", "a.arff"])
def test_a_damaged_file_is_named(load, name, tmp_path):
    with pytest.raises(InputError, match=name):
        load(b"not what its name says\n" * 20, name)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        (HEADER, {}, "no rows"),
        (CLEAN, {"target": "specie"}, "did you mean 'species'"),
        (CLEAN, {"target": None}, "--target"),
        (CLEAN, {"name": "t.pkl"}, "extension"),
        (CLEAN, {"drop": ["wings"]}, "--drop: no column"),
        (CLEAN, {"features": ["species"]}, "names the target"),
        (CLEAN, {"header_row": 2}, "--header-row"),
        (CLEAN.replace(",", ":"), {}, "--sep"),
        (CLEAN + "R9,1,2,3,4,5,6,7,8,9\n", {}, "row 82 has 10 cells"),
        (CLEAN + 'R9,"1,2\n', {}, "row 82 opens a quote"),
        (CLEAN.replace("habitat", "species"), {}, "2 columns are named"),
        ("0.5,2\n0.7,1\n0.1,2\n0.3,1\n", {"target": "1"}, "no row of column names"),
        ("1 1:2 3:4\n2 2:1\n", {"name": "t.txt"}, "svmlight"),
        ("a,species\n1,x\n2,x\n3,\n", {}, "only one class"),
    ],
)
def test_errors_name_their_cause(load, content, options, message):
    with pytest.raises(InputError, match=message):
        load(content, **options)


@pytest.mark.parametrize("how", ["tsv", "gzip", "parquet", "arff"])
def test_a_table_past_the_limits_is_refused(load, how, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 700)
    with pytest.raises(InputError, match=r"too large: .* cells"):
        load(*SAVED_AS[how])


def test_records_are_cut_as_the_csv_module_cuts_them():
    rng = np.random.default_rng(0)
    for _ in range(2000):
        text = "".join(rng.choice([*'"",,a \n'], 12)) + 'a",\n'  # which closes any open quote
        lines = text.splitlines(keepends=True)
        expected = [max(1, len(row)) for row in csv.reader(lines)]
        assert [n_cells for *_, n_cells in records(lines, ",")] == expected, text
