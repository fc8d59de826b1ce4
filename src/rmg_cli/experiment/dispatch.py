"""Running trials: one after another, or side by side on this machine's cores."""

import os
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from itertools import islice
from typing import Any

import psutil
from joblib import Parallel, delayed, parallel_config

from rmg_cli.datasets import Dataset
from rmg_cli.errors import InputError
from rmg_cli.experiment.machine import Machine
from rmg_cli.experiment.record import Status
from rmg_cli.experiment.trial import Outcome, Trial, run_trial
from rmg_cli.kernels import thread_count

Finished = tuple[int, Machine, Outcome]  # the trial's position, where it ran, and what came of it


class Serial:
    """Trials run in this process, each with every allowed core."""

    def __init__(self, try_gpu: bool) -> None:
        self.jobs = 1
        self.machines = [Machine.this(thread_count(None), try_gpu)]

    def run(self, trials: Mapping[int, Trial], data: Mapping[str, Dataset]) -> Iterator[Finished]:
        machine = self.machines[0]
        warmed: set[Any] = set()
        for at, trial in trials.items():
            yield at, machine, run_trial(trial, data[trial.dataset], machine.threads, warmed)


class Processes:
    """Trials run in worker processes, which share the cores out between them."""

    def __init__(self, try_gpu: bool, jobs: int) -> None:
        self.jobs = jobs
        self.machines = [Machine.this(thread_count(None) // jobs, try_gpu)]

    def backend(self, data: Sequence[Dataset]) -> AbstractContextManager[Any]:
        threads = self.machines[0].threads
        return parallel_config("loky", n_jobs=self.jobs, inner_max_num_threads=threads)

    def call(self, at: int, trial: Trial, data: Dataset) -> Any:
        return delayed(_run_in_child)(at, trial, data, self.machines[0], os.getpid())

    def run(self, trials: Mapping[int, Trial], data: Mapping[str, Dataset]) -> Iterator[Finished]:
        pending = dict(trials)
        while pending:
            try:
                yield from self._attempt(pending, list(pending), data)
            except BrokenExecutor:
                # A worker died. Run those that were under way singly, to see which is to blame.
                for at in list(islice(pending, 2 * self.jobs)):
                    try:
                        yield from self._attempt(pending, [at], data)
                    except BrokenExecutor:
                        del pending[at]
                        note = "its process died, by a crash or for lack of memory"
                        yield at, self.machines[0], Outcome.unfinished(Status.FAILED, note)

    def _attempt(
        self, pending: dict[int, Trial], chosen: list[int], data: Mapping[str, Dataset]
    ) -> Iterator[Finished]:
        trials = {at: pending[at] for at in chosen}
        needed = dict.fromkeys(trial.dataset for trial in trials.values())
        with self.backend([data[name] for name in needed]):
            # Batches would hold finished trials back from the store.
            parallel = Parallel(return_as="generator_unordered", batch_size=1)
            for finished in parallel(self.call(at, t, data[t.dataset]) for at, t in trials.items()):
                del pending[finished[0]]
                yield finished


WARMED_IN_WORKER: set[Any] = set()


def _run_in_child(at: int, trial: Trial, data: Dataset, machine: Machine, parent: int) -> Finished:
    _end_with(parent)
    return at, machine, run_trial(trial, data, machine.threads, WARMED_IN_WORKER)


@cache
def _end_with(parent: int) -> None:
    """Leave no worker behind after `kill -9` of the command."""

    def watch() -> None:
        while psutil.pid_exists(parent) and os.getppid() == first_parent:
            time.sleep(0.5)
        os._exit(1)

    first_parent = os.getppid()
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def dispatcher(jobs: int, cluster: str | None, try_gpu: bool) -> Iterator[Serial | Processes]:
    if cluster:
        try:
            from rmg_cli.experiment.cluster import Cluster
        except ImportError as error:
            raise InputError(
                "--cluster needs Dask: install rmg's extra, as in pip install '.[cluster]'"
            ) from error
        with Cluster(try_gpu, cluster) as remote:
            yield remote
    elif (jobs := thread_count(jobs)) > 1:
        yield Processes(try_gpu, jobs)
    else:
        yield Serial(try_gpu)
