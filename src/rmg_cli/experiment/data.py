"""From a data set's entry in a config to the matrix that methods see."""

import sys
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rmg_cli import datasets
from rmg_cli.datasets import Dataset
from rmg_cli.datasets.dataset import digest_of
from rmg_cli.errors import InputError
from rmg_cli.experiment.code import Code, describe
from rmg_cli.experiment.schema import Config, DatasetEntry


@dataclass(frozen=True)
class Prepared:
    data: Dataset  # scaled, and under the entry's name
    scale: str
    key: str

    def summary(self) -> dict[str, Any]:
        rows, columns = self.data.X.shape
        about = {"rows": rows, "columns": columns, "classes": len(self.data.classes)}
        return about | {"checksums": self.data.checksums}


def check_source(entry: DatasetEntry, config: Config) -> None:
    """Refuse what is wrong with an entry, as far as that shows without loading it."""
    if entry.loader:
        Code.find(entry.loader, config.file.parent).imports()
    elif entry.path and not Path(entry.path).is_file():
        raise InputError(f"there is no file {entry.path}")
    elif not entry.path:
        datasets.check_named(entry.name, **entry.params)


def prepare(entry: DatasetEntry, config: Config) -> Prepared:
    """Load and scale a data set. Raises `DatasetUnavailable`."""
    if entry.loader:
        loaded = _call_loader(Code.find(entry.loader, config.file.parent), entry)
    elif entry.path:
        robust = entry.scale is None and "scale" not in config.model_fields_set
        loaded = datasets.load_file(entry.path, **entry.file_options(), robust=robust)
    else:
        loaded = datasets.load_named(entry.name, **entry.params)
    if len(np.unique(loaded.y[loaded.y >= 0])) < 2:
        raise InputError(f"{entry.name}: its labelled rows must hold at least two classes")
    scale = "robust" if loaded.prepared else entry.scale or config.scale
    X = loaded.X if loaded.prepared else datasets.scale(loaded.X, scale)
    return Prepared(replace(loaded, name=entry.name, X=X), scale, digest_of(X, loaded.y)[:32])


def _call_loader(loader: Code, entry: DatasetEntry) -> Dataset:
    function = loader.load()
    try:
        with redirect_stdout(sys.stderr):
            returned = function(**entry.params)
    except datasets.DatasetUnavailable:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{entry.name}: {loader.name} failed: {describe(error)}") from error
    if not isinstance(returned, tuple | list) or len(returned) != 2:
        raise InputError(f"{entry.name}: {loader.name} must return X, y")
    return datasets.from_arrays(entry.name, returned[0], returned[1], entry.unlabeled)
