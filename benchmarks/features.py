"""The time of each feature on a small and a large input, as a Markdown table.

python benchmarks/features.py [WORD ...]

With words, only the features whose names have one of them are timed. Sizes count rows
of 20 columns unless the name says otherwise, or trials for tiny trials and for the report.
"""

import os
import subprocess
import sys
import tempfile
import warnings
from contextlib import chdir, redirect_stderr
from functools import partial
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from common import duration, image_like, ours, seconds, table, words

import rmg_cli as rmg
from rmg_cli.tables.options import FileOptions
from rmg_cli.tables.read.formats import read_table
from rmg_cli.tables.write.output import Output


def numbers(n, width=20):
    return pd.DataFrame(image_like(n, width).X.astype(float).round(4)).add_prefix("x")


def categories(n):
    return pd.DataFrame(np.char.add("level ", (3 * numbers(n)).to_numpy(int).astype(str)))


def gaps(n):
    return numbers(n).astype(str).mask(numbers(n) > 0.9, "NA")


def amounts(n):
    x = 5 + numbers(n, 2)
    return pd.DataFrame(
        {"price": (1e4 * x.x0).map("${:,.2f}".format), "mass": x.x1.map("{} kg".format)}
    )


def identifiers(n):
    when = pd.date_range("2020", periods=n, freq="433s").astype(str)
    return numbers(n, 2).assign(code=[f"P-{7 * i}" for i in range(n)], when=when)


def texts(n):
    rng = np.random.default_rng(0)
    vocabulary = [
        "".join(rng.choice([*"etaoinshrdlucmwf"], rng.integers(2, 9))) for _ in range(20_000)
    ]
    used = words(n, len(vocabulary), 20).X.tolil().rows
    return pd.DataFrame({"text": [" ".join(vocabulary[i] for i in row) for row in used]})


def labelled(frame):
    truth = image_like(len(frame), 1).truth  # the same as at any width
    return frame.assign(kind=np.char.add("k", truth.astype(str)))


def encoding(make):
    return lambda n: partial(rmg.TableEncoder().fit_transform, make(n))


def save_arff(frame, path):
    header = "".join(f"@attribute {name} numeric\n" for name in frame.columns[:-1])
    header += f"@attribute kind {{{','.join(frame.kind.unique())}}}\n"
    path.write_text(f"@relation r\n{header}@data\n{frame.to_csv(index=False, header=False)}")


SAVERS = {
    "csv": partial(pd.DataFrame.to_csv, index=False),
    "csv.gz": partial(pd.DataFrame.to_csv, index=False),
    "parquet": pd.DataFrame.to_parquet,
    "xlsx": partial(pd.DataFrame.to_excel, index=False),
    "arff": save_arff,
}


def saved(frame, suffix="csv"):
    SAVERS[suffix](frame, path := Path(f"in.{suffix}"))
    return path


def converting(suffix, out_suffix):
    def convert(path):
        cells = read_table(path, FileOptions(target="kind"))
        output = Output(path, Path(f"out.{out_suffix}"), cells, names=["added"])
        output.write([pa.array(cells.rows / 8)])

    return lambda n: partial(convert, saved(labelled(numbers(n)), suffix))


def running(make=numbers, embeddings=False, **keys):
    """Five trials of ORP, which is quick enough to show what else takes time."""

    def prepare(n):
        dataset = {"path": str(saved(labelled(make(n)))), "target": "kind"}
        if embeddings:
            np.save("vectors.npy", image_like(n, 384).X)
            dataset["embeddings"] = "vectors.npy"
        return partial(
            rmg.run, **{"methods": ["ORP"]} | keys, datasets=[dataset], runs=5, fresh=True
        )

    return prepare


def many_trials(n):
    sets = [
        {"name": f"m{i}", "X": (p := image_like(100 + i, 5)).X, "y": p.truth} for i in range(10)
    ]
    return partial(rmg.run, datasets=sets, methods=["ORP", "GFHF"], runs=n // 20, fresh=True)


def reporting(n):
    many_trials(n)(out="results")
    Path("look.yaml").write_text("presentation: {transpose: true, means_and_ranks: true}")
    return command("report results --presentation look.yaml")


def fitting(method):
    def prepare(n):
        problem = image_like(n, 256)
        return partial(ours(method), problem.X, problem.labels(), 0)

    return prepare


def command(line):
    arguments = [sys.executable, "-m", "rmg_cli", *line.split()]
    return partial(subprocess.run, arguments, check=True, capture_output=True)


def on_a_file(line, labels_every=1):
    def prepare(n):
        frame = labelled(numbers(n))
        saved(frame.assign(kind=frame.kind[::labels_every]))
        return command(f"{line} --target kind")

    return prepare


ROWS, FEWER_ROWS, TRIALS = (1000, 100_000), (1000, 30_000), (40, 2000)
TUNED = [{"name": "ORP", "tune": {"mu": [0.01, 0.1, 1]}}]
# Each has a function from a size to the work to time, and its small and its large size.
FEATURES = {
    "`TableEncoder`: numbers": (encoding(numbers), ROWS),
    "`TableEncoder`: numbers as text, with gaps": (encoding(gaps), ROWS),
    "`TableEncoder`: categories": (encoding(categories), ROWS),
    "`TableEncoder`: a price and a mass with its unit": (encoding(amounts), ROWS),
    "`TableEncoder`: a code and a date": (encoding(identifiers), ROWS),
    "`TableEncoder`: texts of 20 words": (encoding(texts), ROWS),
    "CSV to CSV": (converting("csv", "csv"), ROWS),
    "CSV to CSV, gzipped": (converting("csv.gz", "csv.gz"), ROWS),
    "CSV to Parquet": (converting("csv", "parquet"), ROWS),
    "CSV to xlsx": (converting("csv", "xlsx"), ROWS),
    "Parquet to Parquet": (converting("parquet", "parquet"), ROWS),
    "Parquet to CSV": (converting("parquet", "csv"), ROWS),
    "xlsx to xlsx": (converting("xlsx", "xlsx"), FEWER_ROWS),
    "ARFF to CSV": (converting("arff", "csv"), ROWS),
    "`rmg.run`": (running(), ROWS),
    "`rmg.run`, `scale: unit`": (running(scale="unit"), ROWS),
    "`rmg.run`, `test_fraction`": (running(test_fraction=0.2), ROWS),
    "`rmg.run`, `tune` among 3": (running(methods=TUNED), ROWS),
    "`rmg.run`, `timeout`, so in a worker process": (running(timeout=600), ROWS),
    "`rmg.run`, `jobs=2`": (running(jobs=2), ROWS),
    "`rmg.run`, `embeddings` of 384": (running(embeddings=True), ROWS),
    "`rmg.run`, texts, `test_fraction`": (running(texts, test_fraction=0.2), (1000, 10_000)),
    "`rmg.run`, tiny trials": (many_trials, TRIALS),
    "TSVM, 256 columns": (fitting(rmg.TSVM), ROWS),
    "LapSVM, 256 columns": (fitting(rmg.LapSVM), ROWS),
    "`rmg label --method ORP`": (
        on_a_file("label in.csv --method ORP --out o.csv --force", 10),
        ROWS,
    ),
    "`rmg run`": (on_a_file("run --data in.csv --methods ORP --set runs=5 --fresh"), ROWS),
    "`rmg report --presentation`": (reporting, TRIALS),
}


def measure(name):
    prepare, (small, large) = FEATURES[name]
    with redirect_stderr(StringIO()):
        work = prepare(small)
        quick = min(seconds(work)[0] for _ in range(2))  # The first may import and compile.
        slow, _ = seconds(prepare(large))
    row = name, f"{small:,}", duration(quick), f"{large:,}", duration(slow)
    print(*row, sep="  ", file=sys.stderr, flush=True)
    return row


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    wanted = [name for name in FEATURES if any(word in name for word in sys.argv[1:] or [""])]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["RMG_CACHE_DIR"] = str(Path(folder, "cache"))
        print(table(map(measure, wanted), ["Feature", "Small", "Time", "Large", "Time"]))
