"""Tasks as padded tensors: what an inner model is given."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import DTypeLike, NDArray
from torch import Tensor

from dagzoo.task import Task, padded

PADDING = -1


@dataclass(frozen=True)
class Batch:
    """Tasks without their test labels. Padding follows a task's own rows, columns and classes."""

    x_train: Tensor  # (tasks, train rows, columns) float32; NaN where missing or padding
    y_train: Tensor  # (tasks, train rows) int64; -1 in padding
    x_test: Tensor  # (tasks, test rows, columns), as x_train
    categorical: Tensor  # (tasks, columns) bool: τ
    columns: Tensor  # (tasks, columns) bool; False in padding
    classes: Tensor  # (tasks, classes) bool; False in padding

    @classmethod
    def of(cls, tasks: Sequence[Task], device: torch.device) -> "Batch":
        types = [np.array(task.feature_types) == "cat" for task in tasks]
        classes = [np.ones(task.y_train.max() + 1, bool) for task in tasks]
        return cls(
            x_train=_pad([task.x_train for task in tasks], np.nan, np.float32).to(device),
            y_train=_pad([task.y_train for task in tasks], PADDING, np.int64).to(device),
            x_test=_pad([task.x_test for task in tasks], np.nan, np.float32).to(device),
            categorical=_pad(types, False, bool).to(device),
            columns=_pad([np.ones_like(kind) for kind in types], False, bool).to(device),
            classes=_pad(classes, False, bool).to(device),
        )


def targets(tasks: Sequence[Task]) -> Tensor:
    """Y_te: (tasks, test rows), with -1 in padding."""
    return _pad([task.y_test for task in tasks], PADDING, np.int64)


def _pad(arrays: Sequence[NDArray[np.generic]], fill: float, dtype: DTypeLike) -> Tensor:
    return torch.from_numpy(padded(arrays, fill, dtype))
