"""The budget of a training run, and how it is spent."""

from typing import Literal

from pydantic import Field

from dagzoo import TaskSource
from dagzoo.core.settings import Block, ConfigError


class Training(Block):
    """The budget, and how it is spent."""

    cells: int = Field(
        2_500_000, ge=1, le=10**13, description="The budget: table cells (rows × columns)."
    )
    batch_tasks: int = Field(24, ge=1, le=1024, description="Tasks in a step.")
    learning_rate: float = Field(0.02, gt=0, le=10, description="Peak learning rate.")
    device: Literal["auto", "cpu", "cuda"] = Field(
        "auto", description="`auto` is CUDA where there is a GPU, else the CPU."
    )
    threads: int = Field(
        1, ge=1, le=256, description="CPU threads; another count rounds sums differently."
    )


def require_classes(prior: TaskSource, source: str) -> TaskSource:
    """Refuse a prior of regression tasks, which dagzoo generates but no model here learns."""
    if prior.task_kind != "classification":
        raise ConfigError(f"{source}: task.kind = {prior.task_kind!r}: only classes can be learnt.")
    return prior
