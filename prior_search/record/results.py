"""What a trial leaves behind, and the ranking of a study's trials."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

import numpy as np

from dagzoo.core.settings import Block, ConfigError
from objectives.scoring.objective import Objective
from objectives.scoring.result import Result
from prior_search.record.agreement import disagreements
from prior_search.record.confirmation import Confirmation
from prior_search.settings.space import Point

SCORES = ("J", "perf", "cal", "stab", "worst")


class SeedRecord(Block):
    """How the training of one model went."""

    seed: int
    learner: str | None = None  # release 0.1.0 did not say
    clipped_share: float
    generate_seconds: float
    train_seconds: float
    score_seconds: float

    @property
    def seconds(self) -> float:
        return self.generate_seconds + self.train_seconds + self.score_seconds


def breaches(objective: Objective, result: Result, seeds: Sequence[SeedRecord]) -> list[str]:
    return objective.guardrails.breaches(
        cal=result.cal,
        clipped_share=fmean(record.clipped_share for record in seeds),
        seconds=fmean(record.seconds for record in seeds),
    )


def require_one_precision(precisions: Iterable[str | None]) -> None:
    """Rounding moves a model as much as a small change of its prior. None is one not recorded."""
    if len(found := sorted(set(filter(None, precisions)))) > 1:
        raise ConfigError(
            f"Models that trained in {' and in '.join(found)} cannot be ranked together. Carry on "
            "with the training.device and the kind of GPU that the first ones had."
        )


class Trial(Block):
    """A finished trial: its scores, or the reason why it has none."""

    format: Literal[1] = 1
    number: int
    params: Point
    result: Result | None = None
    reason: str | None = None
    machine_fault: bool = False  # it failed, but perhaps not through its prior
    first_score: float | None = None  # J without Stab, of the first seed alone
    projected: float | None = None  # of a trial that was stopped early: the J it was heading for
    seeds: tuple[SeedRecord, ...] = ()
    versions: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    started: float
    finished: float

    @property
    def state(self) -> str:
        """Optuna's name for how the trial ended."""
        return "COMPLETE" if self.result else "FAIL" if self.projected is None else "PRUNED"

    @property
    def estimate(self) -> float | None:
        """J, or on its scale the guess for a trial that was stopped early. None if it failed."""
        return self.result.J if self.result else self.projected

    @property
    def scores(self) -> dict[str, float | None]:
        return {name: getattr(self.result, name) if self.result else None for name in SCORES}

    def mean(self, name: str) -> float:
        """The mean over seeds of a field of SeedRecord."""
        return fmean(getattr(record, name) for record in self.seeds)

    def breaches(self, objective: Objective) -> list[str]:
        """The guardrails that keep this trial from winning."""
        return breaches(objective, self.result, self.seeds) if self.result else []

    def merit(self, objective: Objective) -> float | None:
        """J if the trial may win, else None."""
        return self.result.J if self.result and not self.breaches(objective) else None


@dataclass(frozen=True)
class Ranking:
    """A study's finished trials, in order of number, under one objective."""

    folder: Path
    name: str
    objective: Objective
    trials: tuple[Trial, ...]
    pareto: bool = False
    confirmation: Confirmation | None = None  # None until there is one of just these trials
    reweighed: bool = False  # the objective is not the one that the search ran under
    baseline_name: str = "the reference"

    @cached_property
    def ranked(self) -> list[Trial]:
        """Best first; then those that breach a guardrail, were stopped early, or failed."""
        return sorted(
            self.trials,
            key=lambda trial: (
                trial.result is None,
                bool(trial.breaches(self.objective)),
                inf if trial.estimate is None else -trial.estimate,
            ),
        )

    @property
    def leader(self) -> Trial | None:
        """The trial with the highest J, unless every trial failed or breached a guardrail."""
        if self.trials and self.ranked[0].merit(self.objective) is not None:
            return self.ranked[0]
        return None

    @property
    def confirmed(self) -> bool:
        """Whether `best` was chosen on fresh seeds, under these very weights."""
        return self.confirmation is not None and self.confirmation.objective == self.objective

    @property
    def best(self) -> Trial | None:
        """The winner: the confirmed choice, or the leader while there is none."""
        if not (self.confirmation and self.confirmed):
            return self.leader
        chosen = self.confirmation.chosen
        return next((t for t in self.trials if chosen and t.number == chosen.number), None)

    @cached_property
    def front(self) -> list[Trial]:
        """The trials that may win and that no other equals or beats in all four terms, by J."""
        rivals = [trial for trial in self.ranked if trial.merit(self.objective) is not None]
        costs = np.array([[trial.scores[term] or 0 for term in SCORES[1:]] for trial in rivals])
        costs = costs.reshape(-1, 4) * [-1, 1, 1, 1]
        return [
            trial
            for trial, cost in zip(rivals, costs, strict=True)
            if not ((costs <= cost).all(axis=1) & (costs < cost).any(axis=1)).any()
        ]

    @cached_property
    def disagreements(self) -> list[str]:
        """A sentence for each way in which the study's learners disagree."""
        results = {trial.number: trial.result for trial in self.trials if trial.result}
        return disagreements(results, self.best.number if self.best else None)

    @property
    def baseline(self) -> Trial | None:
        """The trial of the study's baseline, which is the first to run."""
        return self.trials[0] if self.trials and self.trials[0].number == 0 else None

    def to_json(self) -> dict[str, Any]:
        """The data that `show --json` prints."""
        ranks = {trial.number: rank for rank, trial in enumerate(self.ranked, 1)}
        return {
            "study": self.name,
            "folder": str(self.folder),
            "objective": self.objective.model_dump(mode="json"),
            "baseline": self.baseline_name,
            "best": self.best.number if self.best else None,
            "confirmed": self.confirmed,
            "leader": self.leader.number if self.leader else None,
            "front": [trial.number for trial in self.front] if self.pareto else None,
            "disagreements": self.disagreements,
            "confirmation": self.confirmation.to_json() if self.confirmation else None,
            "trials": [
                {"number": trial.number, "state": trial.state, "rank": ranks[trial.number]}
                | trial.scores
                | (trial.result.model_dump(mode="json") if trial.result else {})
                | {
                    "estimate": trial.scores["J"] if self.reweighed else trial.estimate,
                    "params": trial.params,
                    "breaches": trial.breaches(self.objective),
                    "reason": trial.reason,
                }
                for trial in self.trials
            ],
        }
