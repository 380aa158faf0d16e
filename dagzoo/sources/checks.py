"""Tasks that dagzoo did not make: refused by name if they are unsound, else put in its form."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dagzoo.sources.base import PriorError, TaskShape
from dagzoo.task import Kind, Task

ARRAYS = {"x_train": 2, "y_train": 1, "x_test": 2, "y_test": 1}  # with their dimensions


def checked(task: object, shape: TaskShape, kind: Kind, origin: str) -> Task:
    """A float32 copy with classes and categories numbered from 0. `origin` names its maker."""
    try:
        return _conformed(task, shape, kind)
    except PriorError as error:
        raise PriorError(f"{origin}: {error}.") from None


def _conformed(task: object, shape: TaskShape, kind: Kind) -> Task:
    if not isinstance(task, Task):
        raise PriorError(f"it is a {type(task).__name__}, not a dagzoo.Task")
    x_train, y_train, x_test, y_test = (_array(task, name) for name in ARRAYS)
    (train, test, most), columns = shape, x_train.shape[1]
    wanted = [(train, min(max(columns, 1), most)), (train,), (test, columns), (test,)]
    for name, array, right in zip(ARRAYS, (x_train, y_train, x_test, y_test), wanted, strict=True):
        if array.shape != right:
            raise PriorError(f"{name} has shape {array.shape}, and should have {right}")
    types = tuple(map(str, task.feature_types)) if np.iterable(task.feature_types) else ()
    if len(types) != columns or not set(types) <= {"num", "cat"}:
        raise PriorError(f'feature_types must hold "num" or "cat" for each of {columns} columns')

    x, y = np.concatenate([x_train, x_test]), np.concatenate([y_train, y_test])
    for column in (x[:, at] for at in range(columns) if types[at] == "cat"):
        seen = ~np.isnan(column)
        column[seen] = np.unique(column[seen], return_inverse=True)[1]
    if np.isnan(y).any():
        raise PriorError(f"{'y_train' if np.isnan(y_train).any() else 'y_test'} holds NaN")
    y = _classes(y, train) if kind == "classification" else _numbers(y)
    x = x.astype(np.float32, order="C")
    return Task(x[:train], y[:train], x[train:], y[train:], types, dict(task.metadata or {}))


def _array(task: Task, name: str) -> NDArray[np.float64]:
    try:
        array = np.asarray(getattr(task, name)).astype(float)
    except (TypeError, ValueError, RuntimeError) as error:
        raise PriorError(f"{name} is not an array of numbers ({error})") from None
    if array.ndim != ARRAYS[name]:
        axes = "(rows, columns)" if ARRAYS[name] == 2 else "(rows,)"
        raise PriorError(f"{name} has shape {array.shape}, and should have {axes}")
    if (beyond := np.abs(array) > np.finfo(np.float32).max).any():
        what = "an infinity" if np.isinf(array[beyond]).any() else "a number too large for float32"
        raise PriorError(f"{name} holds {what} in row {np.argwhere(beyond)[0][0]}")
    return array


def _numbers(y: NDArray[np.float64]) -> NDArray[np.float32]:
    """Centred only if float32 would lose their differences. No learner sees a shift."""
    return (y - y.mean() * (y.std() < 1e-4 * abs(y.mean()))).astype(np.float32)


def _classes(y: NDArray[Any], train: int) -> NDArray[np.int64]:
    if (broken := y % 1 != 0).any():
        raise PriorError(
            f"its label {y[broken][0]:g} is not a whole number. For numeric targets, give the "
            "prior `kind: regression`"
        )
    classes = np.unique(y[:train])
    if len(absent := np.setdiff1d(y[train:], classes)):
        raise PriorError(f"class {absent[0]:g} is in the test rows but absent from training")
    return np.searchsorted(classes, y).astype(np.int64)
