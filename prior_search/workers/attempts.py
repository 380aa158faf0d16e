"""Trials in flight: a job goes out for each learner and seed, and a trial comes back."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

import objectives
from dagzoo import ConfigError, TaskSource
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
    jobs: Sequence[Job] = ()  # in an order that no timing changes
    first: int = 0  # how many of them decide whether it stops early
    outcomes: dict[tuple[str, int], Outcome] = field(default_factory=dict)  # by learner and seed
    started: float = field(default_factory=time.time)

    @classmethod
    def of(cls, study: Study, number: int, point: Point) -> Attempt:
        try:
            prior, setups = study.prior_of(number, point), study.setups(study.tuning(number, point))
        except ConfigError as error:
            return cls(number, point, None, Failure(str(error), of_prior=True))
        setups.sort(key=lambda setup: setup.label != study.screening)
        jobs = [
            Job(prior, model, training, seed, label=label)
            for seed in study.training_seeds
            for label, model, training in setups
        ]
        return cls(number, point, prior, jobs=jobs, first=study.first_jobs)

    def ended(self) -> list[Outcome]:
        keys = ((job.learner, job.seed) for job in self.jobs)
        return [self.outcomes[key] for key in keys if key in self.outcomes]

    def gather(self, name: str) -> pd.DataFrame | None:
        """The models' `scores` or `steps` as one frame."""
        frames = [getattr(outcome, name) for outcome in self.ended()]
        return None if self.failure else pd.concat(frames, ignore_index=True)

    def first_score(self, baselines: pd.DataFrame, objective: Objective) -> float:
        """J of the first jobs alone, which have one seed and so no Stab."""
        alone = objective.model_copy(update={"lambda_stab": 0.0})
        scores = pd.concat([outcome.scores for outcome in self.ended()[: self.first]])
        return objectives.evaluate(scores, baselines, alone).J

    def judge(
        self, baselines: pd.DataFrame, objective: Objective, projected: float | None = None
    ) -> Trial:
        """The finished trial; with a `projected` J, one that was stopped early."""
        outcomes = self.ended()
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
            versions={name: x for outcome in outcomes for name, x in outcome.versions.items()},
            started=self.started,
            finished=time.time(),
        )


def collect(queue: JobQueue[Attempt]) -> list[Attempt]:
    """The attempts whose last job has just ended."""
    ended = queue.collect()
    for attempt, job, outcome in ended:
        if isinstance(outcome, Failure):
            attempt.failure = attempt.failure or outcome
        else:
            attempt.outcomes[job.learner, job.seed] = outcome
    return [each for each in dict.fromkeys(job.owner for job in ended) if not queue.holds(each)]
