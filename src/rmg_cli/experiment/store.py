"""Finished trials, one small file each.

A file appears only when whole, so runs can be killed or overlap without a lock, on a network
drive too. One that is damaged all the same is passed over, and its trial runs again.
"""

import base64
import json
import zlib
from pathlib import Path

import numpy as np

from rmg_cli.experiment.code import digest
from rmg_cli.experiment.machine import Machine
from rmg_cli.experiment.record import FORMAT_VERSION, Status
from rmg_cli.experiment.trial import Outcome, Trial
from rmg_cli.files import replacing


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _path(self, trial: Trial, machine: Machine) -> Path:
        # The machine is part of the name because a time holds only where it was measured.
        where = digest(machine.hardware(trial.method.device), machine.threads)[:12]
        return self.folder / trial.key[:1] / f"{trial.key}-{where}.json"

    def get(self, trial: Trial, machine: Machine) -> Outcome | None:
        try:
            stored = json.loads(self._path(trial, machine).read_bytes())
            if stored["format"] != FORMAT_VERSION or stored["columns"]["status"] != Status.OK:
                return None
            packed = zlib.decompress(base64.b64decode(stored["predicted"]))
            return Outcome(stored["columns"], np.frombuffer(packed, stored["dtype"]))
        except (OSError, ValueError, KeyError, TypeError, zlib.error):
            return None

    def put(self, trial: Trial, machine: Machine, outcome: Outcome) -> None:
        stored = {
            "format": FORMAT_VERSION,
            "columns": outcome.columns,
            "dtype": outcome.predicted.dtype.str,
            "predicted": base64.b64encode(zlib.compress(outcome.predicted.tobytes(), 1)).decode(),
        }
        with replacing(self._path(trial, machine), durable=False) as draft:
            draft.write_bytes(json.dumps(stored).encode())
