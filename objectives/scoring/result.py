"""J from each family's terms. Light, so that a finished study can be ranked again at once."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from math import fsum, sqrt
from operator import mul
from statistics import stdev

from dagzoo.core.settings import Block
from objectives.scoring.objective import Objective

WORST_SHARE = 0.25


class FamilyResult(Block):
    """One family's scores at the whole budget: means over episodes, then tables, then seeds."""

    perf: float
    cal: float
    stab: float | None  # None without two seeds and the scores at half the budget
    regret: float
    log_loss: float
    brier: float
    roc_auc: float
    accuracy: float
    perf_by_seed: tuple[float, ...]
    cal_by_seed: tuple[float, ...]
    baseline_skill: dict[str, float]
    baseline_log_loss: dict[str, float]


class Result(Block):
    J: float
    perf: float
    cal: float
    stab: float | None
    worst: float
    standard_error: float | None  # of J over training seeds; None with one seed
    worst_family: str
    log_loss: float
    baseline_log_loss: dict[str, float]
    families: dict[str, FamilyResult]
    suite: str  # hash of the episodes: only results that share it can be ranked together


def reweigh(result: Result, objective: Objective) -> Result:
    """The same scores under other lambdas and family weights."""
    return combine(result.families, result.suite, objective)


class FamilyWeights:
    """An objective's weights on these families."""

    def __init__(self, objective: Objective, families: Iterable[str]) -> None:
        named = {str(name): weight for name, weight in objective.weights.items()}
        self.weights = [named.get(name, 1.0) for name in families]

    def mean(self, values: Iterable[float]) -> float:
        return fsum(w * x for w, x in zip(self.weights, values, strict=True)) / fsum(self.weights)

    def worst(self, regrets: Sequence[float]) -> float:
        return self.mean(map(mul, _worst_quarter(regrets, self.weights), regrets))


def combine(families: Mapping[str, FamilyResult], suite: str, objective: Objective) -> Result:
    objective.check(families)
    weighing, scores = FamilyWeights(objective, families), list(families.values())
    mean, regrets = weighing.mean, [family.regret for family in scores]
    stabs = [family.stab for family in scores if family.stab is not None]
    stab = mean(stabs) if len(stabs) == len(scores) else None
    counts, worst = _worst_quarter(regrets, weighing.weights), weighing.worst(regrets)
    perf, cal = mean(family.perf for family in scores), mean(family.cal for family in scores)
    # The part of J that each seed has to itself: a family's skill counts again through its regret.
    by_seed = [
        mean(
            (1 + objective.lambda_worst * count) * family.perf_by_seed[seed]
            - objective.lambda_cal * family.cal_by_seed[seed]
            for count, family in zip(counts, scores, strict=True)
        )
        for seed in range(len(scores[0].perf_by_seed))
    ]
    return Result(
        J=objective.total(perf, cal, stab, worst),
        perf=perf,
        cal=cal,
        stab=stab,
        worst=worst,
        standard_error=stdev(by_seed) / sqrt(len(by_seed)) if len(by_seed) > 1 else None,
        worst_family=max(compress(families, weighing.weights), key=lambda n: families[n].regret),
        log_loss=mean(family.log_loss for family in scores),
        baseline_log_loss={
            name: mean(family.baseline_log_loss[name] for family in scores)
            for name in scores[0].baseline_log_loss
        },
        families=dict(families),
        suite=suite,
    )


def _worst_quarter(regrets: Sequence[float], weights: list[float]) -> list[float]:
    """What each regret counts for: 4 inside the worst quarter by weight, 0 outside it.

    The family on the quarter's edge counts in part, so J never jumps when a weight moves.
    """
    counts, left = [0.0] * len(regrets), WORST_SHARE * fsum(weights)
    for at in sorted(range(len(regrets)), key=lambda at: -regrets[at]):
        if inside := min(weights[at], left):
            counts[at] = inside / weights[at] / WORST_SHARE
            left -= inside
    return counts
