"""Dask workers: a private cluster on this machine, or the one behind a scheduler's address."""

from __future__ import annotations

import asyncio
import logging
import os
import sys
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from typing import TYPE_CHECKING, Any

import dask.config
from dask.system import CPU_COUNT
from distributed import Client, Future, KilledWorker, LocalCluster, Nanny, WorkerPlugin, get_worker
from distributed.client import ClosedClientError, FutureCancelledError
from distributed.comm.core import CommClosedError
from distributed.utils import silence_logging_cmgr

from dagzoo.config import ConfigError
from prior_search.worker import Failure, Job, Outcome, run_job

if TYPE_CHECKING:
    from objectives import Episode

CONNECT_SECONDS = 15

LOCAL_SETTINGS = {
    # Dask's HTTP servers cannot be turned off, but they can be left with nothing to serve.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # Jobs take seconds, and watching them by the millisecond only slows them.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.worker.memory.monitor-interval": "500ms",
    # A worker holds nothing that it could spill, so one that paused would never go on.
    "distributed.worker.memory.pause": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.target": False,
    # Dask's own setting hands freed memory back at once, and every training step faults it in anew.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**28,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
}

# Ctrl-C reaches the whole process group, and it is the driver's to answer.
IGNORE_INTERRUPTS = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"


class _Episodes(WorkerPlugin):
    """Carries the episodes once to every worker, also to one that joins or restarts later."""

    def __init__(self, episodes: Sequence[Episode]) -> None:
        self.name = f"episodes-{uuid.uuid4().hex}"
        self.episodes = episodes


def _run_on_worker(plugin: str, job: Job) -> Outcome | Failure:
    held = get_worker().plugins[plugin]
    assert isinstance(held, _Episodes)
    return run_job(held.episodes, job)


class Workers:
    """Runs jobs, each on the same episodes."""

    def __init__(self, client: Client, plugin: str, limit: int | None) -> None:
        self._client = client
        self._plugin = plugin
        self._limit = limit
        self._news = threading.Event()

    @property
    def slots(self) -> int:
        """How many jobs to keep in flight; never 0, so that a cluster that adapts sees demand."""
        joined = max(1, len(self._client.nthreads()))
        return min(joined, self._limit or joined)

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        futures = [self._client.submit(function, item, pure=False) for item in items]
        return (future.result() for future in futures)

    def submit(self, job: Job) -> Future[Any]:
        future: Future[Any] = self._client.submit(_run_on_worker, self._plugin, job, pure=False)
        future.add_done_callback(lambda _: self._news.set())
        return future

    def finished(self, futures: Sequence[Future[Any]]) -> dict[Future[Any], Outcome | Failure]:
        """The jobs that have ended, after waiting up to a second for the first."""
        if futures:
            self._news.wait(timeout=1)
        self._news.clear()
        return {future: _outcome(future) for future in futures if future.done()}


def _outcome(future: Future[Any]) -> Outcome | Failure:
    try:
        outcome: Outcome | Failure = future.result()
    except KilledWorker as error:
        deaths = error.allowed_failures + 1
        return Failure(f"Its worker died {deaths} times; the usual cause is a lack of memory.")
    return outcome


@contextmanager
def start_workers(
    episodes: Sequence[Episode], jobs: int, threads: int, workers: int | None, scheduler: str | None
) -> Iterator[Workers]:
    """Workers for a number of jobs: by default, enough to fill the cores this process may use."""
    with ExitStack() as stack:
        if scheduler is None:
            count = min(workers or max(1, CPU_COUNT // threads), jobs)
            client = Client(stack.enter_context(_local_cluster(count)), set_as_default=False)
        else:
            client = _connect(scheduler)
        stack.callback(_close, client)
        plugin = _Episodes(episodes)
        try:
            client.register_plugin(plugin)
        except ImportError as error:
            raise ConfigError(f"Install prior-search on every Dask process: {error}.") from None
        stack.callback(_release, client, plugin.name)
        try:
            yield Workers(client, plugin.name, workers)
        except (FutureCancelledError, ClosedClientError, CommClosedError):
            raise ConfigError("The scheduler was lost. The same command carries on.") from None


def _release(client: Client, plugin: str) -> None:
    if client.status == "running":
        client.unregister_worker_plugin(plugin)


def _close(client: Client) -> None:
    # A client that is closed while it looks for a lost scheduler logs a long traceback.
    with silence_logging_cmgr(logging.CRITICAL):
        client.close()


def _connect(address: str) -> Client:
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise ConfigError(f"Cannot reach a Dask scheduler at {address}: {error}.") from None


@contextmanager
def _local_cluster(count: int) -> Iterator[LocalCluster]:
    with (
        # Workers import from their scratch folder, so it must be no other user's.
        tempfile.TemporaryDirectory(prefix="prior-search-") as scratch,
        dask.config.set(LOCAL_SETTINGS, temporary_directory=scratch),
        _spawn_cleanly(),
        LocalCluster(
            n_workers=count,
            threads_per_worker=1,
            host="127.0.0.1",
            # Without TLS, a scheduler runs code for any user of the machine.
            security=True,
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
            preload=[IGNORE_INTERRUPTS],
        ) as cluster,
    ):
        try:
            yield cluster
        finally:
            cluster.sync(_stop, list(cluster.workers.values()))


async def _stop(nannies: list[Nanny]) -> None:
    """Left to itself, Dask gives a job that nobody wants four seconds to end."""
    await asyncio.gather(*(nanny.close(timeout=1) for nanny in nannies), return_exceptions=True)


@contextmanager
def _spawn_cleanly() -> Iterator[None]:
    """Keep workers from running the caller's script again, and their settings from staying on."""
    main, environment = sys.modules["__main__"], dict(os.environ)
    spec = getattr(main, "__spec__", None)
    # multiprocessing imports the main module in a new process unless it has this name.
    main.__spec__ = ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = spec
        for name in [*dask.config.get("distributed.nanny.pre-spawn-environ"), "PYTHONHASHSEED"]:
            os.environ.pop(name, None)
            if name in environment:
                os.environ[name] = environment[name]
