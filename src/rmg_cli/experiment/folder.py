"""A folder of results: it holds one experiment, and nothing that an earlier one left."""

import json
import os
import re
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from rmg_cli.errors import InputError
from rmg_cli.experiment.export import PREDICTIONS_FILE, SPLITS_FILE
from rmg_cli.experiment.record import PROVENANCE_FILE, RUNS_FILE, Record, write_record
from rmg_cli.experiment.schema import Config
from rmg_cli.files import require_writable

_TABLES = "(paper_)?(accuracy|runtime)|balanced_accuracy|macro_f1|measures|shapes|by_labels|ranks"
_FIGURES = r"accuracy|runtime|(accuracy_vs_time|critical_difference)(_\d+)?"
# What is derived from a record. Exported splits are not: another config may read them.
DERIVED = re.compile(
    rf"({_TABLES})\.(md|csv|tex)|({_FIGURES})\.(png|pdf)"
    rf"|(summary|paired_tests)\.csv|report\.html|{re.escape(PREDICTIONS_FILE)}"
)


def origin(config: Config) -> str:
    """The config's file, by a path that survives moving the project."""
    with suppress(ValueError):  # on another drive
        return Path(os.path.relpath(config.file)).as_posix()
    return config.file.as_posix()


def own_folder(usual: Path, config: Config) -> Path:
    """`usual`, or a numbered one if another file's experiment has taken that name."""
    folder, numbers = usual, count(2)
    while earlier := _provenance(folder):
        if earlier.get("origin") == origin(config) or earlier.get("config") == config.resolved():
            break
        folder = usual.with_name(f"{usual.name}-{next(numbers)}")
    return folder


def claim(folder: Path, config: Config, export: bool) -> None:
    """Refuse a folder that cannot be written, or where results would replace the user's files."""
    require_writable(folder)
    inputs = {config.splits, *(entry.path for entry in config.datasets)}
    files = sorted(folder.iterdir())  # first, as another run may be writing its record
    holds_results = bool(_provenance(folder)) or _runs(folder).startswith(b"dataset,method,")
    for file in files:
        if file.name == SPLITS_FILE:
            at_risk = export and not holds_results and str(file.resolve()) != config.splits
        else:
            taken = file.name in (RUNS_FILE, PROVENANCE_FILE) or DERIVED.fullmatch(file.name)
            at_risk = bool(taken) and (not holds_results or str(file.resolve()) in inputs)
        if at_risk:
            raise InputError(f"the results would replace {file}; move it, or give another --out")


def replace_record(folder: Path, record: Record) -> None:
    """Write the record, and drop what was derived from a different one."""
    before = _runs(folder)
    write_record(folder, record)
    if _runs(folder) != before:
        for file in folder.iterdir():
            if DERIVED.fullmatch(file.name) and file.is_file():
                file.unlink(missing_ok=True)


def _runs(folder: Path) -> bytes:
    with suppress(OSError):
        return (folder / RUNS_FILE).read_bytes()
    return b""


def _provenance(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        found = json.loads((folder / PROVENANCE_FILE).read_bytes())
        if isinstance(found, dict) and {"format", "config"} <= set(found):
            return found
    return {}
