"""The families that take the shipped tables as they are. A table serves in all that it fits."""

from collections.abc import Callable

import numpy as np

from objectives.tables.table import Table

REGIMES: dict[str, Callable[[Table], bool]] = {
    "numeric": lambda table: 2 * table.feature_types.count("cat") < len(table.feature_types),
    "categorical": lambda table: 2 * table.feature_types.count("cat") >= len(table.feature_types),
    "many_class": lambda table: bool(table.y.max() + 1 >= 5),
    "wide": lambda table: len(table.feature_types) >= 30,
    "imbalanced": lambda table: bool(np.bincount(table.y).max() >= 2 / 3 * len(table.y)),
}
