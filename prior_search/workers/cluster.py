"""Dask workers as the driver sees them: on this machine, or behind a scheduler's address."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dask.system import CPU_COUNT
from distributed import Client, Future, KilledWorker
from distributed.client import ClosedClientError, FutureCancelledError
from distributed.comm.core import CommClosedError
from distributed.utils import silence_logging_cmgr

from dagzoo.core.settings import ConfigError
from prior_search.settings.addresses import Address
from prior_search.settings.limits import Limits
from prior_search.workers.gpus import GpuRoom
from prior_search.workers.job import Failure, Job, Outcome
from prior_search.workers.local_cluster import local_cluster
from prior_search.workers.on_worker import Cleaner, Episodes, run_on_worker

if TYPE_CHECKING:
    from distributed.deploy.cluster import Cluster

    from objectives import Episode

CONNECT_SECONDS = 15
MOST_DEATHS = 4
# A longer gap between two looks at the jobs is the driver's own: Ctrl-Z, or a laptop's sleep.
LONGEST_GAP = 5.0


@dataclass(eq=False)
class Ticket:
    """A job in flight."""

    job: Job
    future: Future[Any]
    submissions: int = 1
    starts: int = 0
    address: str | None = None  # of the worker that started it last
    silence: float = 0.0  # seconds since its last heartbeat


class Workers:
    """Runs jobs on the episodes that it holds. One that hangs or kills its worker fails alone."""

    def __init__(
        self, client: Client, limit: int | None, limits: Limits, room: GpuRoom | None = None
    ) -> None:
        self._room = room
        self._client, self._limit, self._limits = client, limit, limits
        self._tickets: dict[object, Ticket] = {}
        self._news = threading.Event()
        self._looked = time.monotonic()
        cleaner = Cleaner(client.id)
        self._name = cleaner.name
        self._register(cleaner)
        client.subscribe_topic(self._name, self._hear)

    @property
    def slots(self) -> int:
        """How many jobs to keep in flight; never 0, so that a cluster that adapts sees demand."""
        joined = max(1, len(self._allowed or self._client.nthreads()))
        return min(joined, self._limit or joined)

    @property
    def _allowed(self) -> list[Any] | None:
        return self._room.allowed if self._room else None

    def hold(self, episodes: Sequence[Episode]) -> None:
        """Score later jobs on these episodes. No job may be in flight."""
        plugin = Episodes(self._name, episodes)
        for _ in range(MOST_DEATHS - 1):
            with suppress(OSError):  # a worker died as it was sent them
                return self._register(plugin)
        return self._register(plugin)

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        futures = [self._client.submit(function, item, pure=False) for item in items]
        return (future.result() for future in futures)

    def submit(self, job: Job) -> Ticket:
        job = self._room.place(job) if self._room else job
        ticket = Ticket(job, self._send(job))
        self._tickets[ticket.future.key] = ticket
        return ticket

    def cancel(self, ticket: Ticket) -> None:
        """The job ends after its next step."""
        del self._tickets[ticket.future.key]
        ticket.future.cancel()

    def finished(self, tickets: Sequence[Ticket]) -> dict[Ticket, Outcome | Failure]:
        """The jobs that have ended, after waiting up to a second for the first."""
        if tickets:
            self._news.wait(timeout=1)
        self._news.clear()
        before, self._looked = self._looked, time.monotonic()
        gap = min(self._looked - before, LONGEST_GAP)
        ends = {t: self._outcome(t) if t.future.done() else self._watch(t, gap) for t in tickets}
        return {ticket: end for ticket, end in ends.items() if end is not None}

    def _register(self, plugin: Cleaner | Episodes) -> None:
        try:
            self._client.register_plugin(plugin)
        except ImportError as error:
            raise ConfigError(f"Install prior-search on every Dask process: {error}.") from None

    def _send(self, job: Job) -> Future[Any]:
        future: Future[Any] = self._client.submit(
            run_on_worker, self._name, job, self._limits, workers=self._allowed, pure=False
        )
        future.add_done_callback(lambda _: self._news.set())
        return future

    def _hear(self, event: tuple[float, dict[str, Any]]) -> None:
        news = event[1]
        if ticket := self._tickets.get(news["key"]):
            ticket.starts += news["first"]
            ticket.address, ticket.silence = news["address"], 0.0

    def _outcome(self, ticket: Ticket) -> Outcome | Failure | None:
        outcome: Outcome | Failure | None = None
        try:
            outcome = ticket.future.result()
        except KilledWorker:
            if max(ticket.starts, ticket.submissions) >= MOST_DEATHS:
                outcome = Failure("Its worker died each time; the usual cause is a lack of memory.")
        del self._tickets[ticket.future.key]
        if outcome is None:  # Dask also blames a death on the jobs that only waited on that worker
            ticket.future, ticket.address = self._send(ticket.job), None
            ticket.submissions += 1
            self._tickets[ticket.future.key] = ticket
        return outcome

    def _watch(self, ticket: Ticket, gap: float) -> Failure | None:
        """Give up a job that has gone silent. Its worker's nanny can end it, GIL or no GIL."""
        ticket.silence += gap
        if ticket.address is None or ticket.silence <= self._limits.silent_seconds:
            return None
        if ticket.future.key not in self._client.processing().get(ticket.address, ()):
            ticket.address = None  # its worker has left, and it waits for another
            return None
        self.cancel(ticket)
        # Client.restart_workers would wait for the new process, and refuses a worker with no nanny.
        scheduler: Any = self._client.scheduler
        self._client.sync(
            scheduler.restart_workers,
            workers=[ticket.address],
            wait_for_workers=False,
            on_error="return",
            stimulus_id=f"hung-{ticket.future.key}",
        )
        return Failure(self._limits.hung)


@contextmanager
def start_workers(
    episodes: Sequence[Episode],
    jobs: int,
    threads: int,
    workers: int | None,
    scheduler: str | Cluster | None,
    limits: Limits = Limits(),  # noqa: B008 (frozen)
) -> Iterator[Workers]:
    """Workers for a number of jobs: by default, what this process's cores and GPUs hold."""
    with ExitStack() as stack:
        if scheduler is None:
            count = min(workers or max(1, CPU_COUNT // threads), jobs)
            try:
                private = stack.enter_context(local_cluster(count))
            except (RuntimeError, OSError) as error:
                cause = str(error.__cause__ or error).rstrip(".")
                raise ConfigError(f"A worker did not start: {cause}. Try again.") from None
            client = Client(private, set_as_default=False)
        elif isinstance(scheduler, str):
            client = _connect(Address.parse(scheduler, "--scheduler"))
        else:  # which brings its TLS keys along
            client = Client(scheduler, set_as_default=False)
        stack.callback(_close, client)
        try:
            room = GpuRoom(client, not workers, limits.silent_seconds)
            pool = Workers(client, workers, limits, room if scheduler is None else None)
            pool.hold(episodes)
            yield pool
        except FutureCancelledError, ClosedClientError, CommClosedError:
            raise ConfigError("The scheduler was lost. The same command carries on.") from None
        except KilledWorker:
            raise ConfigError("Workers keep dying; the usual cause is a lack of memory.") from None


def _close(client: Client) -> None:
    # A client that is closed while it looks for a lost scheduler logs a long traceback.
    with silence_logging_cmgr(logging.CRITICAL):
        client.close()


def _connect(address: Address) -> Client:
    if address.secrets:
        raise ConfigError("--scheduler: a Dask address takes no password. Use Dask's TLS settings.")
    try:
        return Client(address.public, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        cause = address.explain(error)
        raise ConfigError(f"Cannot reach a Dask scheduler at {address.public}: {cause}.") from None
