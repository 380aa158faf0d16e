"""A trained model's predictions for tasks of any size, in bounded memory."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from dagzoo import Task
from sandwich.batch import Batch
from sandwich.devices import cpu_settings
from sandwich.grouping import passes
from sandwich.lanes import LANES, Lane

CHUNK_CELLS = 200_000


def predict(
    model: nn.Module, tasks: Sequence[Task], *, threads: int = 1, lane: Lane | None = None
) -> list[NDArray[Any]]:
    """Each task's predictions: (test rows, classes) probabilities, or (test rows, 99) quantiles.

    Test labels are not read.
    """
    device = next(model.parameters()).device
    found: dict[int, NDArray[Any]] = {}
    model.eval()
    with cpu_settings(threads), torch.inference_mode():
        for members in passes(tasks, device.type):
            part = [replace(tasks[member], y_test=np.empty(0)) for member in members]
            lane = lane or LANES[part[0].kind]
            batch = lane.encode(part, device)[0]
            _, train_rows, columns = batch.x_train.shape
            # Each chunk reads the training rows again, so it must not be much smaller.
            rows = max(train_rows // 2 + 1, CHUNK_CELLS // (columns + batch.classes.shape[1]))
            chunks = (replace(batch, x_test=x_test) for x_test in batch.x_test.split(rows, 1))
            outputs = torch.cat([lane.checked(model(chunk), chunk) for chunk in chunks], 1)
            found.update(zip(members, lane.predictions(outputs, part), strict=True))
    return [found[index] for index in range(len(tasks))]


def with_context(model: nn.Module, batch: Batch) -> nn.Module:
    """The model for this batch's training rows alone, which it reads only once if it can."""
    return _CachedContext(model, batch) if hasattr(model, "remember") else model


class _CachedContext(nn.Module):
    def __init__(self, model: Any, batch: Batch) -> None:
        super().__init__()
        self.model = model
        with torch.no_grad():
            self.memory = model.remember(batch)

    def forward(self, batch: Batch) -> Tensor:
        outputs: Tensor = self.model(batch, self.memory)
        return outputs
