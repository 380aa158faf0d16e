"""Which tasks go together: those of like shape, since padding costs as much as data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dagzoo import Task

# A row costs about this many columns, and classes, before it has any.
_FIXED_COST = (0, 0, 4, 3)
# Attending to this many training rows costs a row as much as one more column or class.
_ROWS_A_COLUMN = 100


class PassCost(NamedTuple):
    """Of one call of the model, in padded cells."""

    fixed: int
    most: int  # so that memory does not grow with the number of tasks


# A GPU's time goes on launching kernels, so there only memory is a reason to cut.
PASS_COSTS = {"cpu": PassCost(12_000, 200_000), "cuda": PassCost(2_000_000, 2_000_000)}


def group_by_shape(tasks: Sequence[Task], size: int) -> list[list[int]]:
    """Indices of `tasks`, in batches of `size` but for the last."""
    costs = np.log(_shapes(tasks) + _FIXED_COST)

    def halve(members: NDArray[np.intp]) -> list[list[int]]:
        if len(members) <= size:
            return [members.tolist()]
        own = costs[members]
        members = members[own[:, own.std(axis=0).argmax()].argsort(kind="stable")]
        cut = (len(members) // size + 1) // 2 * size
        return halve(members[:cut]) + halve(members[cut:])

    return halve(np.arange(len(tasks)))


def passes(tasks: Sequence[Task], device: str) -> list[list[int]]:
    """Indices of `tasks`, cut wherever the padding that it saves is worth another call."""
    shapes, cost, done = _shapes(tasks), PASS_COSTS.get(device, PASS_COSTS["cpu"]), []
    waiting = [np.arange(len(tasks))] if tasks else []
    while waiting:
        members = waiting.pop()
        orders = members[shapes[members].T.argsort(kind="stable")]  # by each side of the shape
        heads, tails = _padded(shapes[orders]), _padded(shapes[orders[:, ::-1]])
        whole, halves = heads[0, -1], heads[:, :-1] + tails[:, -2::-1]
        if len(members) == 1 or (whole <= cost.most and whole - halves.min() <= cost.fixed):
            done.append(members.tolist())
            continue
        # Among equal cuts, the one nearest the middle.
        off_centre = np.abs(np.linspace(-0.5, 0.5, halves.shape[1]))
        side, last = np.unravel_index((halves + off_centre).argmin(), halves.shape)
        waiting += np.split(orders[side], [last + 1])
    return done


def class_count(task: Task) -> int:
    """A numeric target counts as one."""
    return int(task.y_train.max()) + 1 if task.kind == "classification" else 1


def _shapes(tasks: Sequence[Task]) -> NDArray[np.intp]:
    """(tasks, 4): training rows, test rows, columns and classes."""
    return np.array([(len(task.x_train), *task.x_test.shape, class_count(task)) for task in tasks])


def _padded(shapes: NDArray[np.intp]) -> NDArray[np.float64]:
    """(orders, tasks): the cost of the first 1, 2, … tasks in each order, padded to one shape."""
    train_rows, test_rows, columns, classes = np.maximum.accumulate(shapes, axis=1).T
    each = (train_rows + test_rows) * (columns + classes + train_rows / _ROWS_A_COLUMN)
    return np.asarray(each.T * np.arange(1, shapes.shape[1] + 1))
