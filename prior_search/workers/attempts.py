"""Trials in flight: a job for each seed goes out, and a trial comes back when all have ended."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

import objectives
from dagzoo import TaskSource
from objectives import Objective
from prior_search.record.results import Trial
from prior_search.settings.space import Point
from prior_search.settings.study import Study
from prior_search.workers.job import Failure, Job, Outcome
from prior_search.workers.queue import JobQueue


@dataclass(eq=False)
class Attempt:
    """A trial that has started."""

    number: int
    params: Point
    prior: TaskSource | None  # None when the point is not a valid prior
    failure: Failure | None = None
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    started: float = field(default_factory=time.time)

    def jobs(self, study: Study, seeds: Sequence[int]) -> list[Job]:
        assert self.prior is not None
        return [Job(self.prior, study.model, study.training, seed) for seed in seeds]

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
            machine_fault=bool(self.failure and not self.failure.of_prior),
            first_score=None if self.failure else self.first_score(baselines, objective),
            projected=projected,
            seeds=tuple(outcome.record for outcome in outcomes),
            versions=outcomes[0].versions if outcomes else {},
            started=self.started,
            finished=time.time(),
        )


def collect(queue: JobQueue[Attempt]) -> list[Attempt]:
    """The attempts whose last job has just ended."""
    ended = queue.collect()
    for attempt, seed, outcome in ended:
        if isinstance(outcome, Failure):
            attempt.failure = attempt.failure or outcome
        else:
            attempt.outcomes[seed] = outcome
    return [each for each in dict.fromkeys(job.owner for job in ended) if not queue.holds(each)]
