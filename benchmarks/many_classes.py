"""Time, peak memory and accuracy of AutoSSL and `rmg label` on a table of very many classes.

python benchmarks/many_classes.py [--rows 30000] [--classes 1000] [--columns 50 200]
    [--labels 2 10 24] [--work AutoSSL "rmg label"]
Each case runs in a process of its own, and the peak is that of the whole process.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

FIT = """
import sys, pandas, rmg_cli
table = pandas.read_csv(sys.argv[1], dtype={"kind": object})
model = rmg_cli.AutoSSL(random_state=0).fit(table.drop(columns="kind"), table.kind)
pandas.DataFrame({"kind_predicted": model.transduction_}).to_csv(sys.argv[2])
"""
COMMANDS = {
    "AutoSSL": lambda source, out: ["-c", FIT, source, out],
    "rmg label": lambda source, out: [
        "-m", "rmg_cli", "label", source, "--target", "kind", "--out", out
    ],
}  # fmt: skip


def write_table(path, rows, classes, columns, labels):
    """Gaussian clusters in 20 dimensions, mixed into all the columns. Returns the true classes."""
    rng = np.random.default_rng(0)
    truth = np.arange(rows) % classes
    hidden = rng.normal(0, 1.5, (classes, 20))[truth] + rng.normal(size=(rows, 20))
    X = hidden @ rng.normal(size=(20, columns)) + rng.normal(size=(rows, columns))
    names = pd.Series(truth).map("k{}".format)
    table = pd.DataFrame(X).add_prefix("x").assign(kind=names[: labels * classes])
    table.to_csv(path, index=False, float_format="%.5g")
    return names


def measure(work, rows, classes, columns, labels):
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "in.csv"), Path(folder, "out.csv")
        truth = write_table(source, rows, classes, columns, labels)
        command = [sys.executable, *COMMANDS[work](source, out)]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        usage = os.wait4(process.pid, 0)[2]
        right = pd.read_csv(out, usecols=["kind_predicted"]).kind_predicted == truth
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return usage.ru_utime + usage.ru_stime, peak / 1e9, 100 * right[labels * classes :].mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=30_000)
    parser.add_argument("--classes", type=int, default=1000)
    parser.add_argument("--columns", type=int, nargs="+", default=[50, 200])
    parser.add_argument("--labels", type=int, nargs="+", default=[2, 10, 24], help="of each class")
    parser.add_argument("--work", nargs="+", default=[*COMMANDS], choices=COMMANDS)
    args = parser.parse_args()
    measure("rmg label", 600, 3, 50, 20)  # compiles the kernels
    print("| Work | Columns | Labels a class | Processor seconds | Peak GB | Accuracy |")
    print("|---|---:|---:|---:|---:|---:|")
    for work, columns, labels in product(args.work, args.columns, args.labels):
        figures = measure(work, args.rows, args.classes, columns, labels)
        print(f"| {work} | {columns} | {labels} |", "{:.0f} | {:.2f} | {:.1f} |".format(*figures))


if __name__ == "__main__":
    main()
