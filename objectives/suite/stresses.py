"""Stressed copies of real tables. Each function draws one episode's task."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from dagzoo import Task
from objectives.suite.episodes import Rows, narrowed, split
from objectives.tables.table import Indices, Table, ranks

MISSING_SHARE = 0.25
NOISY_SHARE = 0.2
NUISANCE_COLUMNS = 16
CONTEXT_FACTOR = 4
LONG_CONTEXT = 1024
LONG_COLUMNS = 16  # so that one long episode does not cost as much as a whole family
FEW_COLUMNS = (2, 3, 4, 6)
SHOTS = (1, 1, 2, 4)
VISITS = 4
LEVELS = 128

Stress = Callable[[Table, Rows, Generator], Task]
STRESSES: dict[str, Stress] = {}


def stress(draw: Stress) -> Stress:
    """Make a function the family of its name."""
    STRESSES[draw.__name__] = draw
    return draw


@stress
def missing(table: Table, rows: Rows, rng: Generator) -> Task:
    """A quarter of the cells go: at random in half the columns, by their value in the others."""
    slope = rng.choice([-2, 0, 0, 2], table.x.shape[1])
    gone = rng.random(table.x.shape) < MISSING_SHARE * (1 + slope * (ranks(table.x) - 0.5))
    return split(replace(table, x=np.where(gone, np.float32("nan"), table.x)), rows, rng)


@stress
def label_noise(table: Table, rows: Rows, rng: Generator) -> Task:
    """A fifth of the rows take the label of a random row.

    The test rows are noisy too, since clean ones would reward overconfidence.
    """
    noisy = np.flatnonzero(rng.random(len(table.y)) < NOISY_SHARE)
    y = table.y.copy()
    y[noisy] = rng.permutation(y[noisy])
    return split(replace(table, y=y), rows, rng)


@stress
def nuisance(table: Table, rows: Rows, rng: Generator) -> Task:
    """Shuffled copies of real columns are mixed in: they look real and say nothing."""
    real = table.x.shape[1]
    wide = table.keep(np.append(np.arange(real), rng.integers(real, size=NUISANCE_COLUMNS)))
    wide.x[:, real:] = rng.permuted(wide.x[:, real:], axis=0)
    return split(wide.keep(rng.permutation(real + NUISANCE_COLUMNS)), rows, rng)


@stress
def small_context(table: Table, rows: Rows, rng: Generator) -> Task:
    return split(table, Rows(rows.within(table).context // CONTEXT_FACTOR, rows.test), rng)


@stress
def large_context(table: Table, rows: Rows, rng: Generator) -> Task:
    return split(table, Rows(rows.context * CONTEXT_FACTOR, rows.test), rng)


@stress
def covariate_shift(table: Table, rows: Rows, rng: Generator) -> Task:
    """Rows are drawn by a few of their features alone, so p(x) moves and p(y | x) stays."""
    columns = rng.permutation(np.flatnonzero((table.x != table.x[0]).any(axis=0)))[:3]
    side = ((ranks(table.x[:, columns]) - 0.5) * rng.choice([-1, 1], len(columns))).sum(axis=1)
    return split(table, rows, rng, tilt=side / (side.std() or 1))


@stress
def label_shift(table: Table, rows: Rows, rng: Generator) -> Task:
    """Rows are drawn by their label alone, so p(y) moves and p(x | y) stays."""
    if table.kind == "regression":
        return split(table, rows, rng, tilt=rng.choice([-1, 1]) * (table.target_ranks - 0.5))
    tilts = rng.permutation(np.linspace(-0.5, 0.5, table.y.max() + 1))
    return split(table, rows, rng, tilt=tilts[table.y])


@stress
def few_columns(table: Table, rows: Rows, rng: Generator) -> Task:
    """Only a few random columns are seen: the others become noise, as unmeasured causes do."""
    seen = min(int(rng.choice(FEW_COLUMNS)), (table.x.shape[1] + 1) // 2)
    return split(narrowed(table, seen, rng), rows, rng)


@stress
def few_shot(table: Table, rows: Rows, rng: Generator) -> Task:
    """One, two or four context rows of each class; for a numeric target, 4, 8 or 16 in all."""
    task, shots = split(table, rows, rng), rng.choice(SHOTS)
    y = task.y_train if task.kind == "classification" else np.arange(len(task.y_train)) % 4
    kept = np.sort(np.concatenate([np.flatnonzero(y == label)[:shots] for label in np.unique(y)]))
    return replace(task, x_train=task.x_train[kept], y_train=task.y_train[kept])


@stress
def long_context(table: Table, rows: Rows, rng: Generator) -> Task:
    """1,024 context rows, whatever the suite's own number."""
    return split(narrowed(table, LONG_COLUMNS, rng), Rows(LONG_CONTEXT, rows.test, 0.9), rng)


@stress
def repeated_measures(table: Table, rows: Rows, rng: Generator) -> Task:
    """The context holds several visits of each of a few subjects, and the test rows new subjects.

    A subject is a real row. Its label and half of its columns stay the same at every visit; the
    others move by up to a tenth of their ranks. So the context's nearest rows agree far better
    than they will for a new subject.
    """
    context = rows.within(table).context
    task = split(table, rows._replace(context=context // VISITS), rng)
    subject = _uneven(len(task.y_train), context, rng)
    x = task.x_train[subject]
    for column in rng.permutation(x.shape[1])[: x.shape[1] // 2]:
        values, reach = np.sort(table.x[:, column]), len(table.y) // 10
        first, last = (values.searchsorted(x[:, column], side) for side in ("left", "right"))
        moved = rng.integers(first, last) + rng.integers(-reach, reach + 1, len(x))
        x[:, column] = values[moved.clip(0, len(values) - 1)]
    order = rng.permutation(len(x))
    return replace(task, x_train=x[order], y_train=task.y_train[subject[order]])


@stress
def high_cardinality(table: Table, rows: Rows, rng: Generator) -> Task:
    """Up to three columns become categories of 128 values, as a region becomes its postcodes.

    Each value stands for a run of rows that are neighbours in the old column. The runs differ in
    length and their codes are shuffled.
    """
    task = split(table, rows, rng)
    x, types = np.concatenate([task.x_train, task.x_test]), list(task.feature_types)
    levels = min(LEVELS, 3 * len(x) // 4)
    for column in rng.permutation(len(types))[: np.clip(len(types) // 4, 1, 3)]:
        order = np.lexsort((rng.random(len(x)), x[:, column]))
        x[order, column] = rng.permutation(levels)[_uneven(levels, len(x), rng)]
        types[column] = "cat"
    x_train, x_test = np.split(x, [len(task.x_train)])
    return replace(task, x_train=x_train, x_test=x_test, feature_types=tuple(types))


def _uneven(codes: int, length: int, rng: Generator) -> Indices:
    """Sorted codes in runs of random length, each code at least once."""
    starts = rng.permutation(np.arange(1, max(length, codes)))[: codes - 1]
    return np.sort(starts).searchsorted(np.arange(max(length, codes)), "right")
