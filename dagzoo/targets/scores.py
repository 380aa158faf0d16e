"""Targets that are a noisy score: of hidden factors, of each column's effect, or of trees."""

import numpy as np

from dagzoo.kernels.compiling import Floats, f32
from dagzoo.kernels.noise import distinct, normal
from dagzoo.kernels.primitives import standardized
from dagzoo.kernels.streams import Stream

MOST_FACTORS = 8
MOST_COLUMNS = 64
MOST_TREES = 16
MOST_DEPTH = 4
FACTOR_BLURS = (0.15, 1.2)


def draw_factors(rng: Stream, rows: int) -> Floats:
    """(factors, rows), of which one in five is a trait that a row has or lacks."""
    z = normal(rng.key(), rng.log_integer(1, MOST_FACTORS), rows, 1.0)
    for factor in z:
        if rng.random() < 0.2:
            factor[:] = 0.3 * factor + 2 * (factor > rng.uniform(-1, 1))
    return standardized(z)


def of_factors(rng: Stream, z: Floats, width: int) -> Floats:
    """(width, rows): linear in the factors, and in three tasks of ten in their products too."""
    score = normal(rng.key(), width, len(z), 1.0).dot(z)
    if rng.random() < 0.3:
        pairs = z * z[distinct(rng.key(), len(z), len(z))]
        score += normal(rng.key(), width, len(z), rng.random()).dot(pairs)
    return _noisy(rng, score)


def additive(rng: Stream, x: Floats, categories: list[int], width: int) -> Floats:
    """(width, rows): a sum of smooth effects, whose weights fall slowly from column to column."""
    used = distinct(rng.key(), min(len(x), MOST_COLUMNS), len(x)).tolist()
    z, curved = _as_numbers(rng, x, categories, used), rng.uniform(0, 0.7)
    for column in z:
        if rng.random() < curved:
            curve = rng.pick((np.tanh, np.tanh, np.abs, np.sin))
            column[:] = curve(rng.uniform(0.7, 2.5) * (column + rng.uniform(-1, 1)))
    weights = np.arange(1, len(z) + 1, dtype=f32) ** -f32(rng.uniform(0, 1.5))
    return _noisy(rng, (weights * normal(rng.key(), width, len(z), 1.0)).dot(standardized(z)))


def ensemble(rng: Stream, x: Floats, categories: list[int], width: int) -> Floats:
    """(width, rows): a sum of shallow trees, which favour some columns and shrink in turn."""
    used = distinct(rng.key(), min(len(x), MOST_COLUMNS), len(x)).tolist()
    z, rows = _as_numbers(rng, x, categories, used), np.arange(x.shape[1])
    totals = np.cumsum(np.arange(1, len(z) + 1) ** -rng.uniform(0.3, 2)).tolist()
    score = np.zeros((width, len(rows)), f32)
    for tree in range(rng.log_integer(1, MOST_TREES)):
        node = np.zeros(len(rows), np.intp)
        for depth in range(rng.integer(1, MOST_DEPTH)):
            columns = np.array([rng.weighted(range(len(z)), totals) for _ in range(2**depth)])
            cuts = z[columns, [rng.integer(0, len(rows) - 1) for _ in columns]]
            node = 2 * node + (z[columns[node], rows] > cuts[node])
            score += normal(rng.key(), width, 2 * len(columns), (tree + 1) ** -0.5)[:, node]
    return _noisy(rng, score)


def _as_numbers(rng: Stream, x: Floats, categories: list[int], used: list[int]) -> Floats:
    """Standardised, with a random value for each category and no far outliers."""
    z = x.take(used, 0)
    for column, q in zip(z, used, strict=True):
        if categories[q]:
            column[:] = normal(rng.key(), 1, categories[q], 1.0).take(column.astype(np.intp))
    return standardized(z).clip(-3, 3)


def _noisy(rng: Stream, score: Floats) -> Floats:
    width, rows = score.shape
    return standardized(score) + normal(rng.key(), width, rows, rng.log_uniform(0.1, 1.5))
