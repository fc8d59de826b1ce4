"""Running trials on a Dask cluster, through joblib's back end."""

import asyncio
import logging
import os
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, Self

import joblib
from distributed import Client, Security, get_worker, rpc
from joblib._dask import DaskDistributedBackend
from threadpoolctl import threadpool_limits

from rmg_cli.datasets import Dataset
from rmg_cli.errors import InputError
from rmg_cli.experiment.code import Code, describe
from rmg_cli.experiment.dispatch import WARMED_IN_WORKER, Finished, Processes
from rmg_cli.experiment.machine import Machine, software
from rmg_cli.experiment.trial import Trial, run_trial

CONNECT_SECONDS = 3
WORKER_SECONDS = 15
_ONE_AT_A_TIME = threading.Lock()
_IMPORTED: dict[str, str] = {}

# The versions to have, how many workers share each worker's host, and whether to try the GPU.
Terms = tuple[dict[str, str], dict[str, int], bool]


class _Backend(DaskDistributedBackend):
    """joblib's back end waits for ever on a task that Dask gave up; this one reports it."""

    def submit(self, func: Any, callback: Any = None) -> Any:
        def report(done: Future[Any]) -> None:
            lost = done.exception() or isinstance(done.result(), CancelledError)
            callback(BrokenExecutor() if lost else done.result())

        future = super().submit(func, lambda result: None)
        future.add_done_callback(report)
        return future

    def retrieve_result_callback(self, out: Any) -> Any:
        if isinstance(out, BaseException):
            raise out
        return super().retrieve_result_callback(out)

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(2, sum(self.client.nthreads().values()))  # at 1, joblib would run them here


class Cluster(Processes):
    """A worker process runs one trial at a time, on as many threads as it was given."""

    def __init__(self, try_gpu: bool, address: str) -> None:
        self.address, self.try_gpu = address, try_gpu
        logging.getLogger("distributed").setLevel(logging.CRITICAL)

    def __enter__(self) -> Self:
        with self._explaining("cannot reach a Dask scheduler"):
            # Client's own timeout does not cover a port that accepts and then says nothing.
            asyncio.run(asyncio.wait_for(_greet(self.address), CONNECT_SECONDS))
            self.client = Client(self.address, timeout=CONNECT_SECONDS, set_as_default=False)
        try:
            self._wait_for_a_worker()
            with self._explaining("cannot run rmg-cli on the workers of the scheduler"):
                hosts = self.client.run(_host_name)
                self.sharing = {
                    worker: Counter(hosts.values())[host] for worker, host in hosts.items()
                }
                self.machines = list(
                    dict.fromkeys(self.client.run(_survey, self._terms()).values())
                )
        except BaseException:
            self.__exit__()
            raise
        self.jobs = len(hosts)
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError, CancelledError):
            self.client.close(timeout=CONNECT_SECONDS)

    def _terms(self) -> Terms:
        return software(), self.sharing, self.try_gpu

    def _wait_for_a_worker(self) -> None:
        if self.client.status != "running":
            raise InputError(f"lost the Dask scheduler at {self.address}; the same command resumes")
        with self._explaining("no worker has joined the Dask scheduler"):
            self.client.wait_for_workers(1, timeout=WORKER_SECONDS)

    @contextmanager
    def _explaining(self, what: str) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"{what} at {self.address} ({describe(error)})") from None

    @contextmanager
    def backend(self, data: Sequence[Dataset]) -> Iterator[None]:
        self._wait_for_a_worker()
        with self._explaining("cannot send the data to the cluster"):
            # joblib's own scatter names data by content, which races with the release of a copy.
            sent = self.client.scatter(list(data), broadcast=True, hash=False)
        backend = _Backend(client=self.client)
        backend.data_futures = dict(zip(map(id, data), sent, strict=True))
        with joblib.parallel_config(backend, n_jobs=-1):
            yield

    def call(self, at: int, trial: Trial, data: Dataset) -> Any:
        # Only direct arguments are matched with the data that the workers already hold.
        return joblib.delayed(_run_on_worker)((at, trial, self._terms()), data)


async def _greet(address: str) -> None:
    async with rpc(address, connection_args=Security().get_connection_args("client")) as peer:
        if (kind := (await peer.identity())["type"]) != "Scheduler":
            raise ValueError(f"a {kind} answers there")


def _host_name(dask_worker: Any) -> str:
    return dask_worker.ip


def _require_same(expected: dict[str, str], found: dict[str, str], worker: Any) -> None:
    """Other versions would give other results under the same keys."""
    for name, version in expected.items():
        if found.get(name) != version:
            raise InputError(
                f"worker {worker.address} has {name} {found.get(name, 'missing')}, not {version}; "
                "install the same there, and restart it"
            )


@cache
def _note_imports(code: Code) -> None:
    # A worker keeps running a module as it first imported it, however its file changes.
    for package, state in code.imports().items():
        _IMPORTED.setdefault(package, state)


def _survey(terms: Terms, dask_worker: Any) -> Machine:
    expected, sharing, try_gpu = terms
    _require_same(expected, software(), dask_worker)
    # A worker that joined late does not know how many share its host.
    fair_share = joblib.cpu_count() // sharing.get(dask_worker.address, joblib.cpu_count())
    return _machine(max(1, min(dask_worker.state.nthreads, fair_share)), try_gpu)


_machine = cache(Machine.this)


def _run_on_worker(task: tuple[int, Trial, Terms], data: Dataset) -> Finished:
    at, trial, terms = task
    with _ONE_AT_A_TIME:
        machine = _survey(terms, get_worker())
        for recipe in trial.method.recipe.family():
            _note_imports(recipe.code)
        _require_same(trial.method.imports, _IMPORTED, get_worker())
        with _threads_limited(machine.threads), joblib.parallel_config("threading"):
            return at, machine, run_trial(trial, data, machine.threads, WARMED_IN_WORKER)


@contextmanager
def _threads_limited(threads: int) -> Iterator[None]:
    # Dask sets 1, expecting a task on each of the worker's threads; here one trial has them all.
    before = os.environ.get("OMP_NUM_THREADS")
    os.environ["OMP_NUM_THREADS"] = str(threads)
    try:
        with threadpool_limits(threads):
            yield
    finally:
        del os.environ["OMP_NUM_THREADS"]
        if before is not None:
            os.environ["OMP_NUM_THREADS"] = before
