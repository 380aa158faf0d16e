"""Tasks as padded tensors: what a network is given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dagzoo.task import Task, pad_tasks
from sandwich.grouping import class_count

PADDING = -1


@dataclass(frozen=True)
class Batch:
    """Tasks without their test labels. Padding follows a task's own rows, columns and classes."""

    x_train: Tensor  # (tasks, train rows, columns) float32; NaN where missing or padding
    y_train: Tensor  # (tasks, train rows): int64 classes, -1 in padding; or float32, NaN in padding
    x_test: Tensor  # (tasks, test rows, columns), as x_train
    categorical: Tensor  # (tasks, columns) bool: τ
    columns: Tensor  # (tasks, columns) bool; False in padding
    classes: Tensor  # (tasks, classes) bool; False in padding. A numeric target counts as one

    @property
    def rows(self) -> Tensor:
        """(tasks, train rows) bool; False in padding."""
        return ~self.y_train.isnan() if self.y_train.is_floating_point() else self.y_train >= 0

    @classmethod
    def of(cls, tasks: Sequence[Task], device: torch.device) -> Batch:
        blind = [replace(task, y_test=np.empty(0, np.int64)) for task in tasks]
        return cls.with_targets(blind, device)[0]

    @classmethod
    def with_targets(cls, tasks: Sequence[Task], device: torch.device) -> tuple[Batch, Tensor]:
        """The batch, and Y_te as (tasks, test rows), padded as Y_tr is."""
        padded = pad_tasks(tasks, np.nan, PADDING if tasks[0].kind == "classification" else np.nan)
        masks = map(_first, [padded.columns, np.array([*map(class_count, tasks)])])
        arrays = padded.x_train, padded.y_train, padded.x_test, padded.categorical, *masks
        batch = cls(*(on_device(device, array) for array in arrays))
        return batch, on_device(device, padded.y_test)


def on_device(device: torch.device, array: NDArray[Any]) -> Tensor:
    """From pinned memory, a copy to a GPU need not wait for the work that is queued there."""
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)


def _first(counts: NDArray[np.int64]) -> NDArray[np.bool_]:
    """(tasks, the largest count): True in each task's first `count` places."""
    return np.arange(counts.max()) < counts[:, None]
