"""Trials in flight: a job for each seed goes out, and a trial comes back when all have ended."""

from __future__ import annotations

import time
from collections import deque
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from distributed import Future

import objectives
from dagzoo import Prior
from objectives import Objective
from prior_search.cluster import Workers
from prior_search.results import Trial
from prior_search.space import Point
from prior_search.study import Study
from prior_search.worker import Failure, Job, Outcome


@dataclass(eq=False)
class Attempt:
    """A trial that has started."""

    number: int
    params: Point
    prior: Prior | None  # None when the point is not a valid φ
    failure: Failure | None = None
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    started: float = field(default_factory=time.time)

    def gather(self, name: str) -> pd.DataFrame | None:
        """The seeds' `scores` or `steps` as one frame, in an order that no timing changes."""
        frames = [getattr(self.outcomes[seed], name) for seed in sorted(self.outcomes)]
        return None if self.failure else pd.concat(frames, ignore_index=True)

    def judge(self, baselines: pd.DataFrame, objective: Objective) -> Trial:
        outcomes = [self.outcomes[seed] for seed in sorted(self.outcomes)]
        scores = self.gather("scores")
        return Trial(
            number=self.number,
            params=self.params,
            result=None if scores is None else objectives.evaluate(scores, baselines, objective),
            reason=self.failure.reason if self.failure else None,
            seeds=tuple(outcome.record for outcome in outcomes),
            versions=outcomes[0].versions if outcomes else {},
            started=self.started,
            finished=time.time(),
        )


class Dispatcher:
    """Hands out no more jobs than there are workers.

    Dask blames a worker's death on every job that was queued on it, and a trial that is asked
    for late is chosen with more results in hand.
    """

    def __init__(self, study: Study, workers: Workers) -> None:
        self._study = study
        self._workers = workers
        self._attempts: list[Attempt] = []
        self._waiting: deque[tuple[Attempt, int]] = deque()
        self._running: dict[Future[Any], tuple[Attempt, int]] = {}

    @property
    def idle(self) -> bool:
        return not self._attempts

    @property
    def wants_more(self) -> bool:
        """Whether a worker is free, with no trial about to be returned that could be told first."""
        free = not self._waiting and len(self._running) < self._workers.slots
        return free and all(map(self._is_running, self._attempts))

    @property
    def seeds_done(self) -> int:
        """Of the trials that have not come back yet."""
        return sum(len(attempt.outcomes) for attempt in self._attempts)

    def start(self, attempt: Attempt) -> None:
        self._attempts.append(attempt)
        self._waiting += [(attempt, seed) for seed in self._study.training_seeds]
        self._submit()

    def collect(self) -> list[Attempt]:
        """The trials that have ended, after waiting up to a second for a job."""
        for future, outcome in self._workers.finished(list(self._running)).items():
            attempt, seed = self._running.pop(future)
            if isinstance(outcome, Failure):
                attempt.failure = attempt.failure or outcome
            else:
                attempt.outcomes[seed] = outcome
        self._submit()
        ended = [attempt for attempt in self._attempts if not self._is_running(attempt)]
        self._attempts = [attempt for attempt in self._attempts if attempt not in ended]
        return ended

    def _is_running(self, attempt: Attempt) -> bool:
        return any(owner is attempt for owner, _ in [*self._waiting, *self._running.values()])

    def _submit(self) -> None:
        self._waiting = deque(job for job in self._waiting if not job[0].failure)
        for _ in range(min(len(self._waiting), self._workers.slots - len(self._running))):
            attempt, seed = self._waiting.popleft()
            assert attempt.prior is not None
            job = Job(attempt.prior, self._study.model, self._study.training, seed)
            self._running[self._workers.submit(job)] = attempt, seed
