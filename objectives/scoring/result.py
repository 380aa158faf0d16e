"""J from each family's terms. Light, so that a finished study can be ranked again at once."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from math import fsum, sqrt
from operator import mul
from statistics import fmean, stdev
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from pydantic import ConfigDict, model_validator

from dagzoo.core.settings import Block
from objectives.scoring.objective import Objective
from objectives.scoring.words import Words, words_of

WORST_SHARE = 0.25


class _WithMetrics(Block):
    """Holds a lane's metrics as attributes under their own names, such as `roc_auc`.

    The loss is among them, and the baselines' losses are in `baseline_` and its name.
    """

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, float | dict[str, float]]

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


class FamilyResult(_WithMetrics):
    """One family's scores at the whole budget: means over episodes, then tables, then seeds."""

    perf: float
    cal: float
    stab: float | None  # None without two seeds and the scores at half the budget
    regret: float
    perf_by_seed: tuple[float, ...]
    cal_by_seed: tuple[float, ...]
    baseline_skill: dict[str, float]


class Result(_WithMetrics):
    """J and its terms, the loss, and each family's scores."""

    J: float
    perf: float
    cal: float
    stab: float | None
    worst: float
    standard_error: float | None  # of J over training seeds; None with one seed
    worst_family: str
    loss_name: str = "log_loss"  # format 1 knew no other, and does not say
    families: dict[str, FamilyResult]
    suite: str  # hash of the episodes: only results that share it can be ranked together
    models: dict[str, Result] = {}  # noqa: RUF012 (each learner's, if this is the mean of several)

    @property
    def loss(self) -> float:
        return float(getattr(self, self.loss_name))

    @property
    def words(self) -> Words:
        return words_of(self.loss_name)

    @property
    def baseline_loss(self) -> dict[str, float]:
        return dict(getattr(self, f"baseline_{self.loss_name}"))

    @model_validator(mode="after")
    def _holds_the_loss(self) -> Self:
        for name in (self.loss_name, f"baseline_{self.loss_name}"):
            if not all(hasattr(part, name) for part in (self, *self.families.values())):
                raise ValueError(f"{name} is missing")
        return self


class Totals(NamedTuple):
    """J and its terms."""

    J: float
    perf: float
    cal: float
    stab: float | None
    worst: float


def reweigh(result: Result, objective: Objective) -> Result:
    """The same scores under other lambdas and family weights."""
    if result.models:
        return mean_of(
            {name: reweigh(r, objective) for name, r in result.models.items()}, objective
        )
    return combine(result.families, result.suite, objective, result.loss_name)


def mean_of(models: Mapping[str, Result], objective: Objective) -> Result:
    """Every score is the mean of the learners', each of which has its own worst families."""
    first, *_ = results = list(models.values())
    families = {
        name: FamilyResult(**_mean([result.families[name].model_dump() for result in results]))
        for name in first.families
    }
    means = {name: fmean(getattr(result, name) for result in results) for name in ("J", "worst")}
    whole = combine(families, first.suite, objective, first.loss_name)
    return whole.model_copy(update=means | {"models": dict(models)})


def _mean(values: Sequence[Any]) -> Any:
    """Of numbers, or place by place of like mappings and tuples."""
    if isinstance(values[0], dict):
        return {key: _mean([each[key] for each in values]) for key in values[0]}
    if isinstance(values[0], tuple):
        return tuple(map(_mean, zip(*values, strict=True)))
    return None if None in values else fmean(values)


class FamilyWeights:
    """An objective's weights on these families."""

    def __init__(self, objective: Objective, families: Iterable[str]) -> None:
        self.objective = objective
        self.weights = [objective.weight(name) for name in families]

    def mean(self, values: Iterable[float]) -> float:
        return fsum(w * x for w, x in zip(self.weights, values, strict=True)) / fsum(self.weights)

    def totals(
        self,
        perf: Iterable[float],
        cal: Iterable[float],
        stab: Iterable[float] | None,
        regret: Sequence[float],
    ) -> Totals:
        """J, from each family's terms."""
        terms = self.mean(perf), self.mean(cal), None if stab is None else self.mean(stab)
        worst = self.mean(map(mul, _worst_quarter(regret, self.weights), regret, strict=True))
        return Totals(self.objective.total(*terms, worst), *terms, worst)


def combine(
    families: Mapping[str, FamilyResult], suite: str, objective: Objective, loss_name: str
) -> Result:
    objective.check(families)
    weighing, scores = FamilyWeights(objective, families), list(families.values())
    mean, regrets = weighing.mean, [family.regret for family in scores]
    stabs = [family.stab for family in scores if family.stab is not None]
    totals = weighing.totals(
        (family.perf for family in scores),
        (family.cal for family in scores),
        stabs if len(stabs) == len(scores) else None,
        regrets,
    )
    counts = _worst_quarter(regrets, weighing.weights)
    # The part of J that each seed has to itself: a family's skill counts again through its regret.
    by_seed = [
        mean(
            (1 + objective.lambda_worst * count) * family.perf_by_seed[seed]
            - objective.lambda_cal * family.cal_by_seed[seed]
            for count, family in zip(counts, scores, strict=True)
        )
        for seed in range(len(scores[0].perf_by_seed))
    ]
    others = [getattr(family, f"baseline_{loss_name}") for family in scores]
    losses: dict[str, Any] = {
        loss_name: mean(getattr(family, loss_name) for family in scores),
        f"baseline_{loss_name}": {name: mean(each[name] for each in others) for name in others[0]},
    }
    return Result(
        **totals._asdict(),
        **losses,
        standard_error=stdev(by_seed) / sqrt(len(by_seed)) if len(by_seed) > 1 else None,
        worst_family=max(compress(families, weighing.weights), key=lambda n: families[n].regret),
        loss_name=loss_name,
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
