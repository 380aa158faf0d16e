"""A study: what is searched, how each trial is trained, and how it is scored."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from dagzoo import Prior
from dagzoo.config import Block, ConfigError, validate
from dagzoo.prior import Range, Rows
from objectives.config import Objective, SuiteConfig
from prior_search.space import Point, Space, dimensions, extremes, place, read_space
from sandwich.config import ModelConfig, Training

FORMAT = 1
MAX_SEEDS = 100


class Sizes(Block):
    """The sizes of generated tables, wherever the space or a prior's file does not set them."""

    train_rows: Range[Rows] = Field((32, 224), description="Training rows of a task.")
    test_rows: Range[Rows] = Field((64, 64), description="Test rows of a task.")
    features: Range[Annotated[int, Field(ge=1)]] = Field((3, 24), description="Columns of a task.")

    def fill(self, prior: Prior, source: str) -> Prior:
        """`prior` with these sizes, except where it was given its own."""
        data = prior.model_dump(exclude_unset=True)
        for name, size in self:
            block = "observation" if name == "features" else "task"
            data.setdefault(block, {}).setdefault(name, size)
        return validate(Prior, data, source)


class Study(Block):
    """A study file. It may also say `extends: NAME` to start from a shipped study."""

    format: Literal[1] = Field(1, description="The version of this file's format.")
    name: str = Field(
        "study",
        pattern=r"^[^/\\.\x00-\x1f][^/\\\x00-\x1f]*$",
        max_length=100,
        description="Names the MLflow experiment and the default folder, runs/NAME.",
    )
    trials: int = Field(20, ge=1, le=100_000, description="Trials in all; 0 is the reference.")
    seed: int = Field(0, ge=0, le=10**6, description="Fixes the sampler and the training seeds.")
    seeds: int = Field(2, ge=1, le=MAX_SEEDS, description="Models that each trial trains.")
    sampler: Literal["tpe", "gp", "random"] = Field(
        "tpe", description="How Optuna chooses φ: tpe, gp or random."
    )
    startup_trials: int = Field(
        10, ge=1, description="Trials that finish before the sampler stops drawing at random."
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

    @model_validator(mode="before")
    @classmethod
    def _read(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if data.get("format", FORMAT) != FORMAT:
            raise ValueError(f"format is {data['format']!r}; this release reads format {FORMAT}")
        return data | {"space": read_space(data["space"])} if "space" in data else data

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not dimensions(self.space):
            raise ConfigError("space has nothing to search: give one path a range or choices.")
        if self.seeds == 1 and self.objective.lambda_stab:
            raise ConfigError(
                "seeds = 1: Stab needs two seeds. Raise seeds, or set objective.lambda_stab to 0."
            )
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

    def prior_at(self, point: Point) -> Prior:
        """The φ that has a sampled point's values and the space's fixed ones."""
        return place(self.space | point, self.reference, "space")


def require_classes(prior: Prior, source: str) -> Prior:
    """Refuse a prior of regression tasks, which dagzoo generates but no model here learns."""
    if prior.task.kind != "classification":
        raise ConfigError(f"{source}: task.kind = {prior.task.kind!r}: only classes can be learnt.")
    return prior
