"""The budget of a training run, and how it is spent."""

import math
import re
from typing import Any, Literal, Self

from pydantic import Field, field_validator

from dagzoo import TaskSource
from dagzoo.core.settings import Block, ConfigError, nearest
from sandwich.config import IMPORT_PATH, ModelConfig
from sandwich.learners import TrainingRecipe

OPTIMIZERS = ("muon", "adamw", "adam", "sgd")
# A shorter run ends before the shipped learners' warm-up does.
LEAST_STEPS = 6
USUAL_STEPS = 40
# Nobody expects a useful model from less: such a run only shows that things work.
TOY_CELLS = 100_000


def _unset(description: str, **bounds: Any) -> Any:
    return Field(None, description=f"{description} If null, the learner's own.", **bounds)


class Training(Block):
    """The budget, and how it is spent. Keys left unset come from the learner."""

    cells: int = Field(
        2_500_000, ge=1, le=10**13, description="The budget: table cells (rows × columns)."
    )
    batch_tasks: int | None = _unset("Tasks in a step.", ge=1, le=1024)
    learning_rate: float | None = _unset("Peak learning rate.", gt=0, le=10)
    optimizer: str | None = _unset(f"{', '.join(OPTIMIZERS)}, or `package.module:function`.")
    weight_decay: float | None = _unset("Weight decay.", ge=0, le=10)
    warmup: float | None = _unset("Below 1, a share of the budget; from 1, steps.", ge=0, le=10**9)
    schedule: Literal["trapezoid", "cosine", "linear", "constant"] | None = _unset(
        "How the rate falls: trapezoid, cosine, linear or constant."
    )
    device: Literal["auto", "cpu", "cuda"] = Field(
        "auto", description="`auto` is a GPU on which a trial step works, else the CPU."
    )
    threads: int = Field(
        1, ge=1, le=256, description="CPU threads; another count rounds sums differently."
    )

    @field_validator("optimizer")
    @classmethod
    def _is_known(cls, name: str | None) -> str | None:
        if name is None or name in OPTIMIZERS or re.fullmatch(IMPORT_PATH, name):
            return name
        raise ValueError(
            f"give {', '.join(OPTIMIZERS)} or `package.module:function`. "
            f"Did you mean {nearest(name, OPTIMIZERS)}?"
        )

    @field_validator("warmup")
    @classmethod
    def _is_a_share_or_steps(cls, warmup: float | None) -> float | None:
        if warmup and warmup > 1 and warmup % 1:
            raise ValueError("give a share of the budget below 1, or a whole number of steps")
        return warmup

    def recipe(self, model: ModelConfig) -> TrainingRecipe:
        """The keys that a learner has its own values for, as this learner trains with them."""
        given = self.model_dump(include=set(TrainingRecipe._fields), exclude_none=True)
        return model.learner.training._replace(**given)

    def resolved(self, model: ModelConfig) -> Self:
        """With the learner's own values spelled out, so that equal runs have equal settings."""
        return self.model_validate(self.model_dump() | self.recipe(model)._asdict())


def check_budget(prior: TaskSource, model: ModelConfig, training: Training) -> None:
    """Refuse a budget that buys too few steps at the prior's table sizes to train anything."""
    tasks, cells = training.recipe(model).batch_tasks, prior.mean_cells
    # A run ends with the step that reaches the budget.
    if (steps := math.ceil(training.cells / (tasks * cells))) >= LEAST_STEPS:
        return
    if 2 * cells <= training.cells < TOY_CELLS:
        return
    least, usual = (_rounded_up(count * tasks * cells) for count in (LEAST_STEPS, USUAL_STEPS))
    raise ConfigError(
        f"training.cells = {training.cells:,} is too small for these table sizes: it buys "
        f"{steps} step{'s' * (steps > 1)} of {tasks} tasks with about {cells:,.0f} cells each. "
        f"Set training.cells to at least {least:,} ({LEAST_STEPS} steps), or better to {usual:,} "
        f"({USUAL_STEPS} steps); or choose smaller sizes."
    )


def _rounded_up(number: float) -> int:
    """To two digits."""
    unit = 10 ** max(int(math.log10(number)) - 1, 0)
    return int(math.ceil(number / unit) * unit)
