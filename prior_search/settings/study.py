"""A study: what is searched, how each trial is trained, and how it is scored."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_args

from pydantic import Field, ValidationInfo, model_validator

from dagzoo import TaskSource
from dagzoo.core.settings import Block, ConfigError, validate
from dagzoo.prior import acts_on
from dagzoo.sources.loading import SIZE_PATHS
from dagzoo.sources.paths import Paths, place
from dagzoo.sources.reading import Reading
from dagzoo.task import Kind
from objectives.scoring.objective import Objective
from objectives.suite.config import SuiteConfig
from objectives.suite.numeric_stresses import NUMERIC_STRESSES
from prior_search.settings.addresses import Stores
from prior_search.settings.confirming import MAX_SEEDS, Confirming, completed
from prior_search.settings.learners import (
    MAX_MODELS,
    ModelEntry,
    Setup,
    check_searched,
    is_learners,
    setups,
)
from prior_search.settings.limits import Limits
from prior_search.settings.migration import migrated
from prior_search.settings.priors import NamedPrior, Sizes, shared_sizes
from prior_search.settings.space import (
    Interval,
    Point,
    Space,
    contains,
    dimensions,
    extremes,
    fixed_values,
    holds,
    read_space,
)
from sandwich.config import ModelConfig
from sandwich.learners import TrainingRecipe
from sandwich.training.config import Training

MAX_TRIALS = 100_000
MAX_STARTS = 1000
FRESH = 10**9  # above every trial's seed, under any study seed
REMEDIES = {
    "classification": "Say `task: regression`, as with --set task=regression.",
    "regression": "If it makes numeric targets, write `kind: regression` in its file.",
}
# By their files' names, since importing them would import Optuna.
SAMPLERS = tuple(
    sorted(p.stem for p in Path(__file__).parents[1].glob("search/samplers/[!_.]*.py"))
)

if TYPE_CHECKING:
    SamplerName = str
else:
    SamplerName = Literal[SAMPLERS]


class Study(Block):
    """A study file. It may also say `extends: STUDY` to start from another study."""

    format: Literal[2] = Field(2, description="The version of this file's format.")
    name: str = Field(
        "study",
        pattern=r"^[^/\\.\x00-\x1f][^/\\\x00-\x1f]*$",
        max_length=100,
        description="Names the MLflow experiment and the default folder, runs/NAME.",
    )
    task: Kind = Field(
        "classification", description="What is predicted: classification or regression."
    )
    prior: NamedPrior = Field(description="What the space changes: a prior's name or path.")
    baseline: NamedPrior = Field(description="Trial 0, which the verdict is against.")
    trials: int = Field(20, ge=1, le=MAX_TRIALS, description="Trials in all; 0 is the baseline.")
    seed: int = Field(0, ge=0, le=10**6, description="Fixes the sampler and the training seeds.")
    seeds: int = Field(2, ge=1, le=MAX_SEEDS, description="Models that each trial trains.")
    sampler: SamplerName = Field(
        "additive", description=f"How points are chosen: {', '.join(SAMPLERS)}."
    )
    startup_trials: int = Field(
        10, ge=1, description="Trials that finish before the sampler stops drawing at random."
    )
    starts: tuple[Annotated[NamedPrior | Point, Field(union_mode="left_to_right")], ...] = Field(
        (),
        max_length=MAX_STARTS,
        description="Priors for trials 1, 2, …: a prior, a study folder, or {PATH: VALUE, …}.",
    )
    pareto: bool = Field(
        False, description="Search the Pareto front of the four terms; no trial then stops early."
    )
    early_stopping: float = Field(
        0.0, ge=0, le=0.9, description="The share of trials that stop after one seed; 0 is none."
    )
    screening: str | None = Field(
        None, description="The one of `models` whose first seed alone decides which trials stop."
    )
    space: Space = Field(
        description="Paths of the prior, or under model and training: {low: A, high: B}, with "
        "log: true if wanted; {choices: [A, B]}; or a fixed value."
    )
    sizes: Sizes = Field(Sizes(), description="Generated tables, as [least, most].")
    model: ModelConfig = Field(ModelConfig(), description="The learner.")
    models: tuple[ModelEntry, ...] = Field(
        (), max_length=MAX_MODELS, description="Several learners in its place; J is their mean."
    )
    training: Training = Field(Training(), description="The training of one model.")
    suite: SuiteConfig = Field(SuiteConfig(), description="The held-out episodes.")
    objective: Objective = Field(Objective(), description="The weights in J.")
    confirmation: Confirming = Field(
        Confirming(), description="After the last trial, the finalists face the baseline."
    )
    stores: Stores = Field(Stores(), description="Shared servers; passwords are never saved.")
    limits: Limits = Field(Limits(), description="When a trial is given up.")

    @model_validator(mode="before")
    @classmethod
    def _read(cls, data: Any, info: ValidationInfo) -> Any:
        if not isinstance(data, dict):
            return data
        data, reading = migrated(data), Reading.of(info)
        prior = NamedPrior.read(data.get("prior") or "reference", "prior", reading)
        baseline = NamedPrior.read(data.get("baseline") or prior, "baseline", reading)
        task = data.get("task", _implied_task([prior.prior, baseline.prior], data.get("suite")))
        data = data | {"prior": prior, "baseline": baseline, "task": task}
        if isinstance(suite := data.get("suite", {}), dict) and task in get_args(Kind):
            if suite.get("task", task) != task:
                raise ConfigError("suite.task: give `task` at the top of the study.")
            data["suite"] = suite | {"task": task}
        sizes = data.get("sizes", {})
        if isinstance(sizes, dict) and Sizes.model_fields.keys() - sizes:
            stored = [baseline.prior] if baseline.prior.fixed_sizes else []
            data["sizes"] = {**shared_sizes([prior.prior, *stored]), **sizes}
        if isinstance(plan := data.get("confirmation"), dict):
            data["confirmation"] = completed(plan, data)
        if "space" in data:
            known = Paths(prior.prior, model=ModelConfig(), training=Training())
            space = read_space(data["space"], known)
            # So one study serves both kinds of task, and spends no trial on a setting that is idle.
            data["space"] = {p: x for p, x in space.items() if acts_on(known[p][0].keys, task)}
        return data

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not dimensions(self.space):
            raise ConfigError(
                f"space has nothing to search: give a range or choices to a path that acts on "
                f"{self.task}."
            )
        if self.seeds == 1 and self.objective.lambda_stab:
            raise ConfigError(
                "seeds = 1: Stab needs two seeds. Raise seeds, or set objective.lambda_stab to 0."
            )
        if self.seeds == 1 and self.pareto:
            raise ConfigError("seeds = 1: Stab, a term of the Pareto front, needs two seeds.")
        if self.pareto and self.sampler == "cmaes":
            raise ConfigError("sampler = 'cmaes' has one objective: with pareto, choose another.")
        self.objective.check(self.suite.family_names)
        self.require_task(self.baseline_prior, "baseline")
        self.require_task(self.base_prior, "prior")
        self._check_learners()
        for point in self.extremes():
            self.require_task(self.prior_at(point), "space")
            self.setups(point)
        return self

    def _check_learners(self) -> None:
        if self.models and self.model != ModelConfig():
            raise ConfigError(
                "model and models each choose the learners: give one. A setting of one of models "
                "has its place in the list, as in models.0.width."
            )
        for path in filter(is_learners, self.space):
            check_searched(path, self.space[path], self.models)
            if self.confirmation.model:
                raise ConfigError(
                    f"space.{path} tunes the trials' learner, and confirmation.model trains "
                    "another: leave one of them out."
                )
        labels = [setup.label for setup in self.setups()]
        if self.screening and self.screening not in labels:
            raise ConfigError(
                f"screening = {self.screening!r}: name one of the learners ({', '.join(labels)})."
            )
        if self.screening and (self.pareto or not self.early_stopping):
            raise ConfigError(
                "screening stops trials early: set early_stopping to the share that should stop, "
                "and leave pareto off."
            )

    def setups(self, point: Point | None = None) -> list[Setup]:
        """The learners, with any values that a point has for them."""
        return setups(self.models or [ModelEntry.of(self.model)], self.training, point or {})

    def tuning(self, number: int, point: Point) -> Point:
        """A trial's values for the learner. The baseline and whole starts leave it as it is."""
        searched = {
            path: value
            for path, value in point.items()
            if is_learners(path) and not (self.models and value == self.paths().value(path))
        }
        return {} if self._whole_prior(number) else searched

    @property
    def first_jobs(self) -> int:
        """How many of a trial's jobs decide whether it stops early."""
        return 1 if self.screening else len(self.setups())

    @property
    def trial_jobs(self) -> int:
        return self.seeds * max(len(self.models), 1)

    def paths(self, prior: TaskSource | None = None) -> Paths:
        """All that a space can name, with the values of a prior or else of the study's own."""
        prior, model = prior or self.base_prior, self.model
        if self.models:  # each has its own defaults
            return Paths(prior, training=self.training)
        return Paths(prior, model=model.resolved(), training=self.training.resolved(model))

    def extremes(self) -> Iterator[Point]:
        return extremes(self.space, self.paths())

    def for_task(self, prior: TaskSource) -> TaskSource:
        """Classes are every prior's default, so only a prior that says regression is held to it."""
        return prior.with_kind(self.task) if self.task == "regression" else prior

    def require_task(self, prior: TaskSource, source: str) -> TaskSource:
        if (prior := self.for_task(prior)).task_kind != self.task:
            raise ConfigError(
                f"{source}: the prior makes {prior.task_kind} tasks, and the study's task is "
                f"{self.task}. {REMEDIES[self.task]}"
            )
        return prior

    @property
    def base_prior(self) -> TaskSource:
        """What the space changes: `prior` at this study's sizes."""
        return self.for_task(self.prior.prior).with_sizes(dict(self.sizes))

    @property
    def baseline_prior(self) -> TaskSource:
        return self.for_task(self.baseline.prior).with_sizes(dict(self.sizes))

    @property
    def given_priors(self) -> dict[str, TaskSource]:
        """By name, those that the study holds whole, and that its space does not make."""
        starts = {start.name: start.prior for start in self.starts if isinstance(start, NamedPrior)}
        return {self.baseline.title: self.baseline_prior} | starts

    @property
    def training_seeds(self) -> list[int]:
        """Shared by all trials, so that chance moves them together and cancels in comparisons."""
        return [self.seed * MAX_SEEDS + index for index in range(self.seeds)]

    def fresh_seeds(self, number: int) -> tuple[int, ...]:
        """For confirming a trial or comparing a prior: no trial has them, and no other number."""
        first = (number + 1) * FRESH + self.seed * MAX_SEEDS
        return tuple(range(first, first + self.confirmation.seeds))

    @property
    def confirmation_suite(self) -> SuiteConfig:
        own = self.confirmation.model_dump(include={"cells", "context_rows"}, exclude_none=True)
        suite, rows = self.suite, self.confirmation.context_rows or self.suite.context_rows
        # Else the budget of cells would cut the longer episodes short again.
        longer = max((rows + suite.test_rows) / (suite.context_rows + suite.test_rows), 1)
        return suite.model_copy(update={"cells": round(suite.cells * longer)} | own)

    @property
    def confirming(self) -> Self:
        """The study with confirmation's learner, to which the trials' recipe does not carry."""
        if (entry := self.confirmation.model) is None:
            return self
        training = self.training.model_copy(update=dict.fromkeys(TrainingRecipe._fields))
        return self.model_copy(update={"models": (entry,), "training": training})

    def scaled(self, scale: float) -> Self:
        """The same study at another budget."""
        source = f"--budget-scale {scale:g}"
        if not 0 < scale < 1e15:
            raise ConfigError(f"{source}: it must be a number above 0, and below 1e15.")
        budget = {"cells": math.ceil(self.training.cells * scale)}
        training = validate(Training, self.training.model_dump() | budget, source)
        # Time ceilings were set for the study's own budget; scoring takes as long under a smaller.
        rails, longer = self.objective.guardrails, max(scale, 1)
        rails = rails.model_copy(update={"max_seconds": _times(rails.max_seconds, longer)})
        minutes = _times(self.limits.model_minutes, longer)
        return self.model_copy(
            update={
                "training": training,
                "models": tuple(entry.scaled(scale) for entry in self.models),
                "objective": self.objective.model_copy(update={"guardrails": rails}),
                "limits": self.limits.model_copy(update={"model_minutes": minutes}),
            }
        )

    def prior_at(self, point: Point) -> TaskSource:
        """The prior that has a point's values and the space's fixed ones."""
        own = {path: value for path, value in point.items() if not is_learners(path)}
        return place(fixed_values(self.space) | own, self.base_prior, "space")

    def point_of(self, prior: TaskSource) -> Point:
        """A prior's values at those of the searched paths that it has."""
        known, point = self.paths(prior), {}
        for path, entry in dimensions(self.space).items():
            if path in known and (known.value(path) is not None or not known[path][0].is_option):
                value = known.value(path)
                # In the space, one number may stand for both ends of a pair.
                single = known[path][0].is_pair and isinstance(value, list) and value[0] == value[1]
                point[path] = value[0] if single and not contains(entry, value) else value
        return point

    def makes(self, point: Point, prior: TaskSource) -> bool:
        try:
            return self.prior_at(point) == prior
        except ConfigError:
            return False

    def given_point(self, number: int) -> Point | None:
        """That of the baseline's trial or of a start's; None where the sampler chooses."""
        if number > len(self.starts):
            return None
        start = self.starts[number - 1] if number else None
        if isinstance(start, dict):
            return self.point_of(self.base_prior) | start
        return self.point_of(start.prior if start else self.baseline_prior)

    def prior_of(self, number: int, point: Point) -> TaskSource:
        """The prior of the trial with this number and point."""
        return self._whole_prior(number) or self.prior_at(point)

    @property
    def searched_sizes(self) -> list[str]:
        """The paths of the space that set table sizes."""
        fields = {path: path.removesuffix(".min").removesuffix(".max") for path in self.space}
        return [path for path, field in fields.items() if field.endswith(tuple(SIZE_PATHS))]

    def name_of(self, number: int) -> str | None:
        """That of the trial's prior, if it is the baseline or a start that is held whole."""
        if number == 0:
            return self.baseline.name
        start = self.starts[number - 1] if number <= len(self.starts) else None
        return start.name if isinstance(start, NamedPrior) else None

    def in_space(self, number: int, point: Point) -> bool:
        """Whether the space could have made this trial's prior, so that it speaks for its point."""
        whole = self._whole_prior(number)
        return holds(dimensions(self.space), point) and (not whole or self.makes(point, whole))

    def takes_whole_numbers(self, path: str) -> bool:
        """Of a path that is searched over a range."""
        known, entry = self.paths(), self.space[path]
        assert isinstance(entry, Interval)
        own, _ = known[path]
        if path == "training.warmup":  # steps, or else a share
            return entry.low >= 1
        if own.is_option:  # which has no type, so the range and the prior's value must tell
            whole = isinstance(entry.low, int) and isinstance(entry.high, int)
            fraction = isinstance(known.value(path), float) or (entry.low, entry.high) == (0, 1)
            return whole and not fraction
        point = next(self.extremes()) | {path: entry.high}
        _, model, training = self.setups(point)[0]
        field = path.replace("curriculum.start.", "")  # a start has its field's type
        taken = Paths(self.prior_at(point), model=model, training=training).value(field)
        return isinstance(taken[0] if isinstance(taken, list) else taken, int)

    def _whole_prior(self, number: int) -> TaskSource | None:
        if number == 0:
            return self.baseline_prior
        start = self.starts[number - 1] if number <= len(self.starts) else None
        return start.prior if isinstance(start, NamedPrior) else None


def _implied_task(priors: list[TaskSource], suite: object) -> Kind:
    families = suite.get("families") if isinstance(suite, dict) else None
    named = isinstance(families, list | tuple) and any(
        name in families for name in NUMERIC_STRESSES
    )
    kinds = [prior.task_kind for prior in priors]
    return "regression" if named or "regression" in kinds else "classification"


def _times(ceiling: float | None, factor: float) -> float | None:
    return None if ceiling is None else ceiling * factor
