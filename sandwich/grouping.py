"""Which tasks share a batch: those of like shape, since padding costs as much as data."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dagzoo import Task

# A row costs about this many columns, and classes, before it has any.
_FIXED_COST = (0, 0, 4, 3)


def group(tasks: Sequence[Task], size: int, cells: float = np.inf) -> list[list[int]]:
    """Indices of `tasks`, in groups of at most `size` tasks and, unless alone, `cells` cells."""
    shapes = np.array(
        [(len(task.x_train), *task.x_test.shape, task.y_train.max() + 1) for task in tasks]
    )

    def halve(members: NDArray[np.intp]) -> list[list[int]]:
        count = len(members)
        train_rows, test_rows, columns, classes = shapes[members].max(axis=0)
        padded = count * (train_rows + test_rows) * (columns + classes)
        if count == 1 or (count <= size and padded <= cells):
            return [members.tolist()]
        costs = np.log(shapes[members] + _FIXED_COST)
        members = members[costs[:, costs.std(axis=0).argmax()].argsort(kind="stable")]
        cut = (count // size + 1) // 2 * size if count > size else count // 2
        return halve(members[:cut]) + halve(members[cut:])

    return halve(np.arange(len(tasks))) if tasks else []
