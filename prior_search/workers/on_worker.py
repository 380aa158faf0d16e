"""What runs inside Dask's own processes: the episodes that they hold, and a job's surroundings."""

from __future__ import annotations

import math
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from distributed import Scheduler, SchedulerPlugin, Worker, WorkerPlugin, get_worker
from distributed.utils import sync

from prior_search.settings.limits import Limits
from prior_search.workers.job import Failure, Job, Outcome, Stopped, run_job

if TYPE_CHECKING:
    from objectives import Episode

HEARTBEAT_SECONDS = 5.0


class Episodes(WorkerPlugin):
    """Carries the episodes once to every worker, also to one that joins or restarts later."""

    def __init__(self, name: str, episodes: Sequence[Episode]) -> None:
        self.name, self.episodes = name, episodes


class Cleaner(SchedulerPlugin):
    """Takes a driver's episodes off a shared cluster when that driver goes, however it goes."""

    def __init__(self, client: str) -> None:
        self.name, self.client = f"prior-search-{uuid.uuid4().hex}", client

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self.client:
            scheduler.loop.add_callback(self._clean, scheduler)

    async def _clean(self, scheduler: Scheduler) -> None:
        scheduler.remove_plugin(self.name)
        if self.name in scheduler.worker_plugins:
            await scheduler.unregister_worker_plugin(None, self.name)


def run_on_worker(name: str, job: Job, limits: Limits) -> Outcome | Failure:
    """`name` is that of the driver's episodes, and of the topic on which it listens."""
    worker = get_worker()
    held = worker.plugins[name]
    assert isinstance(held, Episodes)
    return run_job(held.episodes, job, _Heartbeat(worker, name, job, limits))


class _Heartbeat:
    """Tells the driver that a job is alive, and ends one that is too slow or no longer wanted."""

    def __init__(self, worker: Worker, topic: str, job: Job, limits: Limits) -> None:
        self._worker, self._topic, self._job, self._limits = worker, topic, job, limits
        self._key = worker.get_current_task()
        self._period = min(HEARTBEAT_SECONDS, limits.silent_seconds / 10)
        self._started: float | None = None
        self._sent = -math.inf

    def __call__(self) -> None:
        now, first = time.monotonic(), self._started is None
        if now - self._sent >= self._period:
            self._sent = now
            news = {"key": self._key, "address": self._worker.address, "first": first}
            # Worker.log_event only queues it, and a job that then holds the GIL would go unseen.
            with suppress(OSError):
                sync(self._worker.loop, self._scheduler.log_event, topic=self._topic, msg=news)
        if self._started is None:
            self._choose_gpu()
            now = self._started = time.monotonic()
        task = self._worker.state.tasks.get(self._key)
        if task is None or task.state == "cancelled":
            raise Stopped("Its driver no longer waits for it.")
        if (minutes := self._limits.model_minutes) and now - self._started > 60 * minutes:
            raise Stopped(f"A model took over {minutes:g} minutes (limits.model_minutes).")

    @property
    def _scheduler(self) -> Any:
        return self._worker.scheduler

    def _choose_gpu(self) -> None:
        if self._job.training.device == "cpu":
            return
        import torch

        if (gpus := torch.cuda.device_count()) > 1:
            workers = sync(self._worker.loop, self._scheduler.identity, n_workers=-1)["workers"]
            torch.cuda.set_device(rank_on_host(self._worker.address, workers) % gpus)


def rank_on_host(address: str, workers: Mapping[str, Mapping[str, Any]]) -> int:
    """A worker's place among its machine's. A restart changes its address, but not its nanny's."""
    names = {
        other: worker["nanny"] or other
        for other, worker in workers.items()
        if worker["host"] == workers[address]["host"]
    }
    return sorted(names.values()).index(names[address])
