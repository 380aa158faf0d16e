"""Tasks whose target is decided by the columns themselves, as a score or a policy decides it."""

import numpy as np

from dagzoo.kernels.compiling import Floats, f32
from dagzoo.kernels.noise import distinct, normal
from dagzoo.kernels.primitives import standardized
from dagzoo.kernels.streams import Stream

MOST_COLUMNS = 16
MOST_CLAUSES = 6
MOST_CONDITIONS = 3  # in a clause


def rule(rng: Stream, x: Floats, categories: list[int], width: int) -> Floats:
    """(width, rows): a sum of the columns' effects, of clauses on them, or of both, and noise."""
    used = distinct(rng.key(), min(len(x), MOST_COLUMNS), len(x)).tolist()
    weights = np.arange(1, len(used) + 1, dtype=f32) ** -f32(rng.log_uniform(0.3, 3))
    effects = standardized(np.stack([_effect(rng, x[q], categories[q]) for q in used]))
    total = standardized((weights * normal(rng.key(), width, len(used), 1.0)).dot(effects))
    if (kind := rng.random()) > 0.4:
        holds, ranks, totals = effects > 0, range(len(used)), weights.cumsum().tolist()
        clauses = [
            holds[[rng.weighted(ranks, totals) for _ in range(rng.integer(1, MOST_CONDITIONS))]]
            for _ in range(rng.log_integer(1, MOST_CLAUSES))
        ]
        met = np.array([conditions.all(axis=0) for conditions in clauses], f32)
        total *= rng.random() if kind < 0.7 else 0.02  # a trace of it breaks ties
        total += standardized(normal(rng.key(), width, len(met), 1.0).dot(met))
    return standardized(total) + normal(rng.key(), width, x.shape[1], rng.log_uniform(0.02, 1))


def _effect(rng: Stream, column: Floats, categories: int) -> Floats:
    """A value for each category; of a number, itself, a step or the distance from one value."""
    if categories:
        return normal(rng.key(), 1, categories, 1.0).take(column.astype(np.intp))
    shape, offset = rng.random(), column - column[rng.integer(0, len(column) - 1)]
    return offset if shape < 0.6 else np.sign(offset) if shape < 0.85 else np.abs(offset)  # type: ignore[no-any-return]
