"""A supervised tabular task."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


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


def padded(arrays: Sequence[NDArray[Any]], fill: float, dtype: DTypeLike) -> NDArray[Any]:
    """Several tasks' arrays as one, each filled out at the end of every axis."""
    shape = map(max, zip(*(array.shape for array in arrays), strict=True))
    stacked = np.full((len(arrays), *shape), fill, dtype)
    for place, array in zip(stacked, arrays, strict=True):
        place[tuple(map(slice, array.shape))] = array
    return stacked
