"""More tasks from one real table: predict another of its columns."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from objectives.suite.regimes import neighbour_skill
from objectives.tables.table import Cells, Indices, Table

ATTEMPTS = 24
BANDS = (2, 2, 2, 2, 3, 3, 4, 5, 6, 8)
MOST_CLASSES = 10
RAREST_SHARE = 0.03
LEAST_SKILL = 0.1


def derive(table: Table, fits: Callable[[Table], bool], rng: Generator) -> Table | None:
    """The table with a random column as its labels, and its old labels as a column.

    None when no draw gives a task that can be learnt and that `fits` the family.
    """
    for _ in range(ATTEMPTS):
        column = rng.integers(table.x.shape[1])
        known = table.take(np.flatnonzero(~np.isnan(table.x[:, column])))
        y = _classes(known.x[:, column], table.feature_types[column], rng)
        shares = np.bincount(y) / len(y)
        if not 1 < len(shares) <= MOST_CLASSES or shares.min() < RAREST_SHARE:
            continue
        x, types = known.x.copy(), list(table.feature_types)
        x[:, column], types[column] = known.y, "cat"
        derived = Table(table.name, x, y, tuple(types))
        if fits(derived) and neighbour_skill(derived, rng) > LEAST_SKILL:
            return derived
    return None


def _classes(values: Cells, kind: str, rng: Generator) -> Indices:
    """Categories as they are; numbers cut into bands of uneven size."""
    if kind == "num":
        shares = rng.dirichlet(np.full(rng.choice(BANDS), 3.0))
        cuts = np.quantile(values, np.cumsum(shares)[:-1], method="lower")
        values = np.searchsorted(cuts, values).astype(np.float32)
    distinct, codes = np.unique(values, return_inverse=True)
    return rng.permutation(len(distinct))[codes]  # so that the codes do not give away the order
