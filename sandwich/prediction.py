"""A trained model's probabilities for tasks of any size, in bounded memory."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from dagzoo import Task
from sandwich.batch import Batch
from sandwich.devices import cpu_settings
from sandwich.grouping import passes
from sandwich.lanes import class_logits

CHUNK_CELLS = 200_000


def predict(
    model: nn.Module, tasks: Sequence[Task], *, threads: int = 1
) -> list[NDArray[np.float32]]:
    """(test rows, classes) probabilities for each task. Test labels are not read."""
    device = next(model.parameters()).device
    found = {}
    model.eval()
    with cpu_settings(threads), torch.inference_mode():
        for members in passes(tasks, device.type):
            batch = Batch.of([tasks[member] for member in members], device)
            _, train_rows, columns = batch.x_train.shape
            # Each chunk reads the training rows again, so it must not be much smaller.
            rows = max(train_rows // 2 + 1, CHUNK_CELLS // (columns + batch.classes.shape[1]))
            chunks = (replace(batch, x_test=x_test) for x_test in batch.x_test.split(rows, 1))
            logits = torch.cat([class_logits(model(chunk), chunk) for chunk in chunks], 1)
            for member, padded in zip(members, logits.softmax(2).cpu().numpy(), strict=True):
                task = tasks[member]
                found[member] = padded[: len(task.x_test), : task.y_train.max() + 1]
    return [found[index] for index in range(len(tasks))]
