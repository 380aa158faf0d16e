"""A study: what is searched, how each trial is trained, and how it is scored."""

import math
from collections.abc import Container
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from dagzoo import Prior
from dagzoo.core.fields import Range, Rows
from dagzoo.core.settings import Block, ConfigError, validate
from objectives.scoring.objective import Objective
from objectives.suite.config import SuiteConfig
from prior_search.settings.addresses import Stores
from prior_search.settings.limits import Limits
from prior_search.settings.migration import migrated
from prior_search.settings.space import Point, Space, dimensions, extremes, place, read_space
from sandwich.config import ModelConfig
from sandwich.training.config import Training, require_classes

MAX_SEEDS = 100
MAX_TRIALS = 100_000
MAX_STARTS = 1000
SIZE_PATHS = ("task.train_rows", "task.test_rows", "observation.features")
FRESH = 10**9  # above every trial's seed, under any study seed


class Sizes(Block):
    """The sizes of generated tables, wherever the space or a prior's file does not set them."""

    train_rows: Range[Rows] = Field((32, 224), description="Training rows of a task.")
    test_rows: Range[Rows] = Field((64, 64), description="Test rows of a task.")
    features: Range[Annotated[int, Field(ge=1)]] = Field((3, 24), description="Columns of a task.")

    def fill(self, prior: Prior, source: str, forced: Container[str] = ()) -> Prior:
        """`prior` with these sizes, except where it was given its own and they are not forced."""
        data = prior.model_dump(exclude_unset=True)
        for block, name in (path.split(".") for path in SIZE_PATHS):
            if name not in data.setdefault(block, {}) or name in forced:
                data[block][name] = getattr(self, name)
        return validate(Prior, data, source)


class Confirming(Block):
    """How a study confirms its winner. These may change when a study carries on."""

    finalists: int = Field(
        3, ge=0, le=20, description="Trials that are trained again; 0 leaves confirmation out."
    )
    seeds: int = Field(
        6, ge=2, le=MAX_SEEDS, description="Fresh models for each of them, and for the reference."
    )
    cells: int | None = Field(
        None, ge=1, le=200_000_000, description="Score them on this many cells, not on suite.cells."
    )
    budget_scale: int = Field(
        1, ge=1, le=1000, description="Train them on this many times the trials' budget."
    )


class Study(Block):
    """A study file. It may also say `extends: NAME` to start from a shipped study."""

    format: Literal[2] = Field(2, description="The version of this file's format.")
    name: str = Field(
        "study",
        pattern=r"^[^/\\.\x00-\x1f][^/\\\x00-\x1f]*$",
        max_length=100,
        description="Names the MLflow experiment and the default folder, runs/NAME.",
    )
    trials: int = Field(20, ge=1, le=MAX_TRIALS, description="Trials in all; 0 is the reference.")
    seed: int = Field(0, ge=0, le=10**6, description="Fixes the sampler and the training seeds.")
    seeds: int = Field(2, ge=1, le=MAX_SEEDS, description="Models that each trial trains.")
    sampler: Literal["additive", "tpe", "gp", "cmaes", "qmc", "random"] = Field(
        "additive", description="How φ is chosen: additive, tpe, gp, cmaes, qmc or random."
    )
    startup_trials: int = Field(
        10, ge=1, description="Trials that finish before the sampler stops drawing at random."
    )
    starts: tuple[Point, ...] = Field(
        (),
        max_length=MAX_STARTS,
        description="Priors for trials 1, 2, …: `tuned`, a prior's file, or {PATH: VALUE, …}.",
    )
    pareto: bool = Field(
        False, description="Search the Pareto front of the four terms; no trial then stops early."
    )
    early_stopping: float = Field(
        0.0, ge=0, le=0.9, description="The share of trials that stop after one seed; 0 is none."
    )
    space: Space = Field(
        description="Paths of φ: {low: A, high: B}, with log: true if wanted; "
        "{choices: [A, B]}; or a fixed value."
    )
    sizes: Sizes = Field(Sizes(), description="Generated tables, as [least, most].")
    model: ModelConfig = Field(ModelConfig(), description="The inner model.")
    training: Training = Field(Training(), description="The training of one model.")
    suite: SuiteConfig = Field(SuiteConfig(), description="The held-out episodes.")
    objective: Objective = Field(Objective(), description="The weights in J.")
    confirmation: Confirming = Field(
        Confirming(), description="After the last trial, the finalists face the reference."
    )
    stores: Stores = Field(Stores(), description="Shared servers; passwords are never saved.")
    limits: Limits = Field(Limits(), description="When a trial is given up.")

    @model_validator(mode="before")
    @classmethod
    def _read(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = migrated(data)
        return data | {"space": read_space(data["space"])} if "space" in data else data

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not dimensions(self.space):
            raise ConfigError("space has nothing to search: give one path a range or choices.")
        if self.seeds == 1 and self.objective.lambda_stab:
            raise ConfigError(
                "seeds = 1: Stab needs two seeds. Raise seeds, or set objective.lambda_stab to 0."
            )
        if self.seeds == 1 and self.pareto:
            raise ConfigError("seeds = 1: Stab, a term of the Pareto front, needs two seeds.")
        if self.pareto and self.sampler == "cmaes":
            raise ConfigError("sampler = 'cmaes' has one objective: with pareto, choose another.")
        self.objective.check(self.suite.family_names)
        reference = self.reference
        for point in extremes(self.space, reference):
            require_classes(place(point, reference, "space"), "space")
        return self

    @property
    def reference(self) -> Prior:
        """Trial 0: the default prior at this study's sizes, whatever the space fixes."""
        return self.sizes.fill(Prior(), "sizes")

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
        return self.suite.model_copy(update={"cells": self.confirmation.cells or self.suite.cells})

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
                "objective": self.objective.model_copy(update={"guardrails": rails}),
                "limits": self.limits.model_copy(update={"model_minutes": minutes}),
            }
        )

    def prior_at(self, point: Point) -> Prior:
        """The φ that has a sampled point's values and the space's fixed ones."""
        return place(self.space | point, self.reference, "space")


def _times(ceiling: float | None, factor: float) -> float | None:
    return None if ceiling is None else ceiling * factor
