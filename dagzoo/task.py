"""A supervised tabular task."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Kind = Literal["classification", "regression"]


@dataclass(frozen=True, eq=False)
class Task:
    """T = (X_tr, Y_tr, X_te, Y_te, τ), and a JSON-ready record of how it was made.

    Features are float32, with NaN for a missing cell and codes 0..k-1 in a categorical column.
    Class labels are int64 from 0; numeric targets are float32.
    """

    x_train: NDArray[np.float32]  # (train rows, columns)
    y_train: NDArray[Any]  # (train rows,)
    x_test: NDArray[np.float32]  # (test rows, columns)
    y_test: NDArray[Any]  # (test rows,)
    feature_types: tuple[str, ...]  # "num" or "cat" for each column
    metadata: dict[str, Any] = field(default_factory=dict)

    @property
    def kind(self) -> Kind:
        return "regression" if self.y_train.dtype.kind == "f" else "classification"


class Padded(NamedTuple):
    """Tasks as arrays of one shape. Padding comes last on every axis."""

    x_train: NDArray[np.float32]  # (tasks, train rows, columns)
    y_train: NDArray[Any]  # (tasks, train rows)
    x_test: NDArray[np.float32]  # (tasks, test rows, columns)
    y_test: NDArray[Any]  # (tasks, test rows)
    categorical: NDArray[np.bool_]  # (tasks, columns); False in padding
    train_rows: NDArray[np.int64]  # (tasks,), before padding, as are the next two
    test_rows: NDArray[np.int64]
    columns: NDArray[np.int64]


def pad_tasks(tasks: Sequence[Task], cell: float, label: float, width: int = 0) -> Padded:
    """Fill out features with `cell` and targets with `label`, to at least `width` columns."""
    sizes = np.array([(len(task.x_train), *task.x_test.shape) for task in tasks], np.int64).T
    (train, test, columns), count = sizes.max(axis=1), len(tasks)
    columns = max(columns, width)
    targets = np.float32 if tasks[0].kind == "regression" else np.int64
    padded = Padded(
        np.full((count, train, columns), cell, np.float32),
        np.full((count, train), label, targets),
        np.full((count, test, columns), cell, np.float32),
        np.full((count, test), label, targets),
        np.zeros((count, columns), bool),
        *sizes.copy(),
    )
    for at, task in enumerate(tasks):
        flags = np.array(task.feature_types) == "cat"
        arrays = task.x_train, task.y_train, task.x_test, task.y_test, flags
        for stacked, array in zip(padded[:5], arrays, strict=True):
            stacked[at][tuple(map(slice, array.shape))] = array
    return padded
