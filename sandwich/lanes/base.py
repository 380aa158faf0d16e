"""What a lane gives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from dagzoo import Task
from sandwich.batch import Batch


class Lane(ABC):
    """All that training and prediction know of targets."""

    @abstractmethod
    def encode(self, tasks: Sequence[Task], device: torch.device) -> tuple[Batch, Tensor]:
        """What the network is given, and the test targets as `loss` takes them."""

    @abstractmethod
    def checked(self, outputs: Tensor, batch: Batch) -> Tensor:
        """A network's outputs in float32, (tasks, test rows, any); ConfigError if misshapen."""

    @abstractmethod
    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Of checked outputs, summed over the test rows that are not padding."""

    @abstractmethod
    def predictions(self, outputs: Tensor, tasks: Sequence[Task]) -> list[NDArray[Any]]:
        """From checked outputs, for each task and without padding."""
