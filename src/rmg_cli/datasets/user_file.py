"""A user's file as a data set for an experiment."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from rmg_cli.datasets.dataset import Dataset, digest_of, from_arrays
from rmg_cli.datasets.download import sha256_of
from rmg_cli.errors import InputError
from rmg_cli.tables.columns.matrix_gaps import fill_gaps
from rmg_cli.tables.encoded import blocks_of, encode_table, refitter
from rmg_cli.tables.labels import spell
from rmg_cli.tables.matrix import Matrix, as_matrix
from rmg_cli.tables.options import FileOptions
from rmg_cli.tables.raw import RawTable
from rmg_cli.tables.read.formats import MATRIX_READERS, extension, read_table, reading


def load(path: Path, options: FileOptions, robust: bool, device: str = "cpu") -> Dataset:
    name = path.name.partition(".")[0] or path.name
    with reading(path):
        if extension(path) in MATRIX_READERS:
            for key in "text", "embed", "embeddings":
                if getattr(options, key) is not None:
                    raise InputError(f"--{key} is for tables, and this file holds a matrix")
            X, y = MATRIX_READERS[extension(path)](path, options)
            if options.category:  # Its columns have no names, so this can only mean the labels.
                y = np.array([None if cell != cell else spell(cell) for cell in y.ravel()])
            with_gaps, missing = as_matrix(X), options.missing or []
            X, notes = fill_gaps(with_gaps, missing)
            dataset = from_arrays("its arrays", X, y, options.unlabeled)
            if X is not with_gaps:
                refit = partial(_refill, with_gaps, missing)
                dataset = replace(dataset, notes=(*notes, *dataset.notes), refit=refit)
        else:
            dataset = from_table(name, read_table(path, options), options, robust, device)
        checksums = {path.name: sha256_of(path), **dataset.checksums}
    return replace(dataset, name=name, checksums=checksums)


def from_table(
    name: str, raw: RawTable, options: FileOptions, robust: bool, device: str = "cpu"
) -> Dataset:
    table = encode_table(raw, options, scale=robust, for_experiment=True, device=device)
    y, classes, _ = table.labels
    checksums = {"arrays": digest_of(table.X, y)}
    blocks, refit = blocks_of(table.encoder), refitter(table.cells, table.encoder)
    return Dataset(
        name, table.X, y, classes, checksums, robust, (*table.describe(),), blocks, refit
    )


def _refill(X: Matrix, missing: list[str], fit_rows: np.ndarray) -> tuple[Matrix, None]:
    return fill_gaps(X, missing, fit_rows)[0], None
