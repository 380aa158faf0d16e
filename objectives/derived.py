"""More tasks from one real table: predict another of its columns."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from objectives.table import Cells, Indices, Table, ranks

ATTEMPTS = 24
BANDS = (2, 2, 2, 2, 3, 3, 4, 5, 6, 8)
MOST_CLASSES = 10
RAREST_SHARE = 0.03
LEAST_SKILL = 0.1
PROBE_ROWS = 200
NEIGHBOURS = 8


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
        if (
            fits(derived)
            and _skill(derived.take(rng.permutation(len(y))[:PROBE_ROWS])) > LEAST_SKILL
        ):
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


def _skill(table: Table) -> float:
    """Leave-one-out Brier skill of nearest neighbours.

    Distances are whole numbers and ties all count, so that every machine picks the same tasks.
    """
    distance = np.zeros((len(table.y),) * 2, np.int16)
    steps = (ranks(table.x) * 32).astype(np.int16)
    for step, values, kind in zip(steps.T, table.x.T, table.feature_types, strict=True):
        distance += (
            np.int16(12) * (values[:, None] != values)
            if kind == "cat"
            else abs(step[:, None] - step)
        )
    np.fill_diagonal(distance, np.iinfo(np.int16).max)
    near = distance <= np.partition(distance, NEIGHBOURS - 1)[:, NEIGHBOURS - 1 : NEIGHBOURS]
    truth = np.eye(table.y.max() + 1)[table.y]
    shares = truth.mean(axis=0)
    votes = (near @ truth + 2 * shares) / (near.sum(axis=1, keepdims=True) + 2)
    return float(1 - np.square(votes - truth).sum() / np.square(shares - truth).sum())
