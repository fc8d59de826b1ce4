"""Time and peak memory of `rmg label` on a large CSV, and the share spent reading and writing.

python benchmarks/label_size.py [--rows 100000] [--columns 200] [--digits 6] [--method AutoSSL]
"""

import argparse
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

CLASSES = 10


def write_table(path: Path, rows: int, columns: int, digits: int, labeled: float) -> np.ndarray:
    """Gaussian clusters in 20 dimensions, mixed into all the columns. Returns the true classes."""
    rng = np.random.default_rng(0)
    truth = rng.integers(CLASSES, size=rows)
    centres, mixing = rng.normal(0, 0.8, (CLASSES, 20)), rng.normal(size=(20, columns))
    numbers = ",".join([f"%.{digits}g"] * columns)
    with path.open("w") as table:
        print("id", *(f"x{i}" for i in range(columns)), "kind", sep=",", file=table)
        for i, kind in enumerate(truth):
            x = (centres[kind] + rng.normal(size=20)) @ mixing + rng.normal(0, 3, columns)
            label = f"k{kind}" if rng.random() < labeled else ""
            print(i, numbers % (*x.tolist(),), label, sep=",", file=table)
    return truth


def run(source: Path, out: Path, method: str) -> str:
    command = [Path(sys.executable).with_name("rmg"), "label", source, "--target", "kind"]
    command += ["--out", out, "--force", "--method", method]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return done.stdout + done.stderr


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--columns", type=int, default=200)
    parser.add_argument("--digits", type=int, default=6)
    parser.add_argument("--labeled", type=float, default=0.01)
    parser.add_argument("--method", default="AutoSSL")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "in.csv"), Path(folder, "out.csv")
        write_table(source, 500, args.columns, args.digits, 0.2)
        run(source, out, args.method)  # compiles the kernels
        truth = write_table(source, args.rows, args.columns, args.digits, args.labeled)
        started = time.perf_counter()
        printed = run(source, out, args.method)
        total = time.perf_counter() - started
        with out.open() as lines:
            predicted = np.array([line.rsplit(",", 2)[1] for line in lines][1:])
        megabytes = source.stat().st_size / 1e6
    read, _, write = map(float, re.findall(r"([\d.]+) s to", printed))
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit
    print(printed)
    print(f"{args.rows:,} x {args.columns}, {megabytes:.0f} MB: {total:.1f} s in all")
    print(f"peak memory {peak / 1e9:.2f} GB; reading and writing {(read + write) / total:.0%}")
    print(f"true accuracy {(predicted == np.char.add('k', truth.astype(str))).mean():.1%}")


if __name__ == "__main__":
    main()
