"""Lanes: for one kind of task, the target's encoding, the loss, and what an output means."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import nll_loss

from dagzoo import ConfigError, Task
from sandwich.batch import PADDING, Batch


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
    def predictions(self, outputs: Tensor, tasks: Sequence[Task]) -> list[NDArray[np.float32]]:
        """From checked outputs, for each task and without padding."""


class Classification(Lane):
    """The outputs are logits, and the predictions probabilities."""

    def encode(self, tasks: Sequence[Task], device: torch.device) -> tuple[Batch, Tensor]:
        return Batch.with_targets(tasks, device)

    def checked(self, outputs: Tensor, batch: Batch) -> Tensor:
        wanted = (*batch.x_test.shape[:2], batch.classes.shape[1])
        if outputs.shape != wanted:
            raise ConfigError(
                f"The model gave logits of shape {tuple(outputs.shape)}; "
                f"(tasks, test rows, classes) is {wanted}."
            )
        return outputs.float().masked_fill(~batch.classes[:, None], -torch.inf)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        # As (rows, classes): for a third axis, CUDA has no deterministic kernel.
        chosen = outputs.mT.log_softmax(1).mT.flatten(0, 1)
        return nll_loss(chosen, targets.flatten(), ignore_index=PADDING, reduction="sum")

    def predictions(self, outputs: Tensor, tasks: Sequence[Task]) -> list[NDArray[np.float32]]:
        return [
            padded[: len(task.x_test), : task.y_train.max() + 1]
            for task, padded in zip(tasks, outputs.softmax(2).cpu().numpy(), strict=True)
        ]


CLASSIFICATION = Classification()
LANES: dict[str, Lane] = {"classification": CLASSIFICATION}
