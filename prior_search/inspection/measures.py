"""Statistics that mean the same for a synthetic task and a real table."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dagzoo import Task
from dagzoo.targets.learnability import neighbour_skill

# Several of these depend on the number of rows, so every table is cut to the same.
ROWS = 128

MEANINGS = {
    "Neighbour skill": "Skill of seven neighbours, leaving one out: 0 is no signal.",
    "Columns": "After constant ones are dropped.",
    "Categorical share": "Share of columns that are categorical.",
    "Classes": "Classes in the training rows.",
    "Largest class": "Share of rows in the commonest class.",
    "Target's skew": "Absolute skewness of the numeric target.",
    "Distinct targets": "Distinct values of the numeric target, for each row.",
    "Missing cells": "Share of cells that are missing.",
    "Correlation": "Mean absolute correlation between two columns.",
    "Skew": "Median absolute skewness of the numeric columns.",
    "Distinct values": "Distinct values a row, in the median numeric column.",
}


def standard_scores(x: NDArray[Any]) -> NDArray[np.float64]:
    """Columns with mean 0 and variance 1; missing cells and constant columns are 0."""
    cells = np.ma.masked_invalid(x.astype(np.float64))
    return np.asarray(((cells - cells.mean(axis=0)) / cells.std(axis=0)).filled(0))


def measure(task: Task) -> dict[str, float]:
    """Each statistic of MEANINGS that the task has, from its first training rows."""
    x, y = task.x_train[:ROWS], task.y_train[:ROWS]
    categorical = np.array(task.feature_types) == "cat"
    z, columns = standard_scores(x), x.shape[1]
    table = np.where(categorical, np.nan_to_num(x, nan=-1), z).T.astype(np.float32, order="C")
    found = {
        "Neighbour skill": neighbour_skill(table, categorical.astype(np.intp), y),
        "Columns": columns,
        "Categorical share": categorical.mean(),
        "Missing cells": np.isnan(x).mean(),
    }
    if y.dtype.kind == "i":
        found |= {"Classes": len(np.unique(y)), "Largest class": np.bincount(y).max() / len(y)}
    else:
        found["Target's skew"] = np.abs(np.mean(standard_scores(y[:, None]) ** 3))
        found["Distinct targets"] = len(np.unique(y)) / len(y)
    if columns > 1:
        found["Correlation"] = np.abs(z.T @ z / len(z))[np.triu_indices(columns, 1)].mean()
    if not categorical.all():
        distinct = [len(np.unique(column)) for column in x.T[~categorical]]
        found["Skew"] = np.median(np.abs(np.mean(z[:, ~categorical] ** 3, axis=0)))
        found["Distinct values"] = np.median(distinct) / len(x)
    return {name: float(value) for name, value in found.items()}
