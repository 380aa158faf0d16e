"""Stressed copies of real tables. Each function draws one episode's task."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from dagzoo import Task
from objectives.suite.episodes import Rows, split
from objectives.tables.table import Table, ranks

MISSING_SHARE = 0.25
NOISY_SHARE = 0.2
NUISANCE_COLUMNS = 16
CONTEXT_FACTOR = 4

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
    tilts = rng.permutation(np.linspace(-0.5, 0.5, table.y.max() + 1))
    return split(table, rows, rng, tilt=tilts[table.y])
