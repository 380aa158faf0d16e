"""The stresses that only numeric targets have. Each function draws one episode's task."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from dagzoo import Task
from objectives.suite.episodes import Rows, split
from objectives.suite.stresses import Stress
from objectives.tables.table import Floats, Table, TableError, ranks

INSIDE = 0.7  # the share of a column's ranks that an extrapolation's context is drawn from
SURELY = 20.0  # a tilt that no luck outweighs


def heavy_tails(table: Table, rows: Rows, rng: Generator) -> Task:
    """The target gets noise from Student's t with two degrees of freedom."""
    return split(_noisier(table, 0.3 * rng.standard_t(2, len(table.y))), rows, rng)


def varying_noise(table: Table, rows: Rows, rng: Generator) -> Task:
    """The target gets noise that grows from none to 1.5 deviations along a column."""
    varied = np.flatnonzero((table.x != table.x[0]).any(axis=0))
    place = ranks(table.x[:, rng.permutation(varied)[:1]]).sum(axis=1)
    scale = 1.5 * (place if rng.random() < 0.5 else 1 - place) ** 2
    return split(_noisier(table, scale * rng.normal(size=len(scale))), rows, rng)


def counts(table: Table, rows: Rows, rng: Generator) -> Task:
    """The target becomes a Poisson count, whose rate grows twentyfold with its rank."""
    rates = rng.choice([0.3, 1, 3]) * 20**table.target_ranks
    return split(replace(table, y=rng.poisson(rates.round(3)).astype(float)), rows, rng)


def zero_inflated(table: Table, rows: Rows, rng: Generator) -> Task:
    """Between 30% and 70% of the targets become 0, and the others their excess."""
    floor = np.quantile(table.y, rng.uniform(0.3, 0.7), method="lower")
    # Where one value is very common, little or nothing may lie above it.
    few = np.mean(table.y > floor) < min(0.1, np.mean(table.y < floor))
    excess = floor - table.y if few else table.y - floor
    return split(replace(table, y=np.maximum(excess, 0)), rows, rng)


def extrapolation(table: Table, rows: Rows, rng: Generator) -> Task:
    """The test rows lie at one end of the numeric column that follows the target most."""
    places = ranks(table.x) - 0.5
    strength = np.abs((table.target_ranks - 0.5) @ places).round(6)
    column = np.where(np.array(table.feature_types) == "num", strength, -1).argmax()
    beyond = rng.choice([-1, 1]) * places[:, column] > INSIDE - 0.5
    tilt = SURELY * (2.0 * beyond - 1)
    try:
        return split(table, rows, rng, tilt)
    except TableError:  # one of the two sides holds a single target
        return split(table, rows, rng, tilt / SURELY)


def _noisier(table: Table, noise: Floats) -> Table:
    # Rounded, so that another machine's last bits do not change the suite's hash.
    return replace(table, y=table.y + float(f"{table.y.std():.3g}") * noise.round(3))


NUMERIC_STRESSES: dict[str, Stress] = {
    draw.__name__: draw
    for draw in (heavy_tails, varying_noise, counts, zero_inflated, extrapolation)
}
