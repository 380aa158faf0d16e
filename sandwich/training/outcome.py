"""What training reports."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from dagzoo import ConfigError, TaskSource
from sandwich.config import ModelConfig
from sandwich.training.config import Training

if TYPE_CHECKING:
    from torch import nn

Precision = Literal["float32", "bfloat16"]


class DeviceError(ConfigError):
    """The GPU that was asked for cannot run the model."""


class Diverged(ConfigError):
    """The loss or its gradient stopped being finite."""


class Step(NamedTuple):
    """One update of the weights."""

    cells: int  # spent, this step included
    share: float  # of the budget
    loss: float
    gradient_norm: float  # before clipping
    clipped: bool


@dataclass(frozen=True)
class Trained:
    """θ*(φ), with what made it."""

    model: nn.Module
    halfway: nn.Module  # the model when half the budget was spent
    prior: TaskSource
    config: ModelConfig  # with the learner's own values spelled out, as in the next
    training: Training
    seed: int
    steps: list[Step]
    generate_seconds: float  # wall time spent making tasks, or waiting for them
    train_seconds: float
    precision: Precision = "float32"

    @property
    def clipped_share(self) -> float:
        return sum(step.clipped for step in self.steps) / len(self.steps)
