"""The classification lane."""

from collections.abc import Sequence
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import nll_loss

from dagzoo import ConfigError, Task
from sandwich.batch import PADDING, Batch
from sandwich.lanes.base import Lane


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

    def predictions(self, outputs: Tensor, tasks: Sequence[Task]) -> list[NDArray[Any]]:
        return [
            padded[: len(task.x_test), : task.y_train.max() + 1]
            for task, padded in zip(tasks, outputs.softmax(2).cpu().numpy(), strict=True)
        ]
