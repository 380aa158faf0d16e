"""The one scheduler of jobs, for a study's trials, its confirmation, `rerun` and `compare`."""

from collections import deque
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from prior_search.workers.cluster import Ticket, Workers
from prior_search.workers.job import Failure, Job, Outcome


class Ended[Owner: Hashable](NamedTuple):
    owner: Owner
    job: Job
    outcome: Outcome | Failure


class JobQueue[Owner: Hashable]:
    """Hands out no more jobs than there are workers, and drops an owner's others when one fails.

    Dask blames a worker's death on every job that was queued on it, and a trial that is asked
    for late is chosen with more results in hand.
    """

    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._waiting: deque[tuple[Owner, Job]] = deque()
        self._running: dict[Ticket, Owner] = {}

    @property
    def idle(self) -> bool:
        return not (self._waiting or self._running)

    @property
    def has_room(self) -> bool:
        return not self._waiting and len(self._running) < self._workers.slots

    def holds(self, owner: Owner) -> bool:
        """Whether any of its jobs is yet to end."""
        return owner in self._running.values() or any(job[0] == owner for job in self._waiting)

    def add(self, owner: Owner, jobs: Iterable[Job]) -> None:
        self._waiting += [(owner, job) for job in jobs]
        self._submit()

    def collect(self) -> list[Ended[Owner]]:
        """The jobs that have ended, after waiting up to a second for the first."""
        ended = [
            Ended(self._running.pop(ticket), ticket.job, outcome)
            for ticket, outcome in self._workers.finished(list(self._running)).items()
        ]
        failed = {job.owner for job in ended if isinstance(job.outcome, Failure)}
        self._waiting = deque(job for job in self._waiting if job[0] not in failed)
        self._submit()
        return ended

    def _submit(self) -> None:
        for _ in range(min(len(self._waiting), self._workers.slots - len(self._running))):
            owner, job = self._waiting.popleft()
            self._running[self._workers.submit(job)] = owner
