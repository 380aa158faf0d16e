"""Trials in flight: a job for each seed goes out, and a trial comes back when all have ended."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

import objectives
from dagzoo import Prior
from objectives import Objective, Suite
from objectives.tables.table import Role
from prior_search.record.files import read_scores
from prior_search.record.results import Trial
from prior_search.settings.space import Point
from prior_search.settings.study import Study
from prior_search.workers.cluster import Ticket, Workers
from prior_search.workers.job import Failure, Job, Outcome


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

    def first_score(self, baselines: pd.DataFrame, objective: Objective) -> float:
        """J of the first seed alone, which has no Stab."""
        alone = objective.model_copy(update={"lambda_stab": 0.0})
        return objectives.evaluate(self.outcomes[min(self.outcomes)].scores, baselines, alone).J

    def judge(
        self, baselines: pd.DataFrame, objective: Objective, projected: float | None = None
    ) -> Trial:
        """The finished trial; with a `projected` J, one that was stopped early."""
        outcomes = [self.outcomes[seed] for seed in sorted(self.outcomes)]
        scores = self.gather("scores") if projected is None else None
        return Trial(
            number=self.number,
            params=self.params,
            result=None if scores is None else objectives.evaluate(scores, baselines, objective),
            reason=self.failure.reason if self.failure else None,
            first_score=None if self.failure else self.first_score(baselines, objective),
            projected=projected,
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
        self._running: dict[Ticket, Attempt] = {}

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

    def start(self, attempt: Attempt, seeds: Sequence[int]) -> None:
        """Train these seeds. A trial that has come back may go out again with others."""
        self._attempts.append(attempt)
        self._waiting += [(attempt, seed) for seed in seeds]
        self._submit()

    def collect(self) -> list[Attempt]:
        """The trials whose jobs have ended, after waiting up to a second for a job."""
        for ticket, outcome in self._workers.finished(list(self._running)).items():
            attempt = self._running.pop(ticket)
            if isinstance(outcome, Failure):
                attempt.failure = attempt.failure or outcome
            else:
                attempt.outcomes[ticket.job.seed] = outcome
        self._submit()
        ended = [attempt for attempt in self._attempts if not self._is_running(attempt)]
        self._attempts = [attempt for attempt in self._attempts if attempt not in ended]
        return ended

    def _is_running(self, attempt: Attempt) -> bool:
        return attempt in self._running.values() or any(job[0] is attempt for job in self._waiting)

    def _submit(self) -> None:
        self._waiting = deque(job for job in self._waiting if not job[0].failure)
        for _ in range(min(len(self._waiting), self._workers.slots - len(self._running))):
            attempt, seed = self._waiting.popleft()
            assert attempt.prior is not None
            job = Job(attempt.prior, self._study.model, self._study.training, seed)
            self._running[self._workers.submit(job)] = attempt


def score_baselines(
    workers: Workers, suite: Suite, role: Role, path: Path, show: Callable[[float, str], None]
) -> pd.DataFrame:
    """Stored at `path`, so that every model faces the same ones."""
    if not path.exists():
        pieces, scores = suite.pieces(role), []
        for piece in workers.map(objectives.score_baselines, pieces):
            scores.append(piece)
            show(len(scores) / len(pieces), f"Baselines: {len(scores)}/{len(pieces)} families")
        objectives.write_scores(path, pd.concat(scores, ignore_index=True))
    # A table's file may have been renamed since.
    names = {episode.hash: episode.table for episode in getattr(suite, role)}
    stored = read_scores(path)
    return stored.assign(table=stored["episode"].map(names))
