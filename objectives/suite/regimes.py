"""The families that take the tables as they are. A table serves in all that it fits."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from objectives.suite.episodes import stream
from objectives.tables.table import Table, ranks

PROBE_ROWS = 200
LOW_SKILL = 0.25

REGIMES: dict[str, Callable[[Table], bool]] = {
    "numeric": lambda table: 2 * table.feature_types.count("cat") < len(table.feature_types),
    "categorical": lambda table: 2 * table.feature_types.count("cat") >= len(table.feature_types),
    "many_class": lambda table: bool(table.y.max() + 1 >= 5),
    "wide": lambda table: len(table.feature_types) >= 30,
    "imbalanced": lambda table: bool(np.bincount(table.y).max() >= 2 / 3 * len(table.y)),
    "low_skill": lambda table: neighbour_skill(table, stream(0, "skill")) < LOW_SKILL,
}


def neighbour_skill(table: Table, rng: Generator) -> float:
    """Leave-one-out skill of nearest neighbours, for classes or ranks, on a sample of the rows.

    Distances are whole numbers and ties all count, so that every machine picks the same tables.
    """
    from dagzoo.targets import learnability  # numba is slow to import

    table = table.take(rng.permutation(len(table.y))[:PROBE_ROWS])
    vote = learnability.Vote(neighbours=8, prior_votes=2, category_gap=12, exact=True)
    categorical = np.array(table.feature_types) == "cat"
    x = np.where(categorical, table.x * vote.category_gap, np.floor(ranks(table.x) * 32))
    y = table.y if table.kind == "classification" else np.floor(table.target_ranks * 32)
    columns = x.T.astype(np.float32, order="C")
    return learnability.neighbour_skill(columns, categorical, y, vote)
