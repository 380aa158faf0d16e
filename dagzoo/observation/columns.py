"""From emitted values to observed columns: scaling, nuisance and redundancy.

Tables here are (columns, rows) with the training rows first; statistics come from those alone.
"""

import numpy as np
from numpy.typing import NDArray

from dagzoo.blocks import Observation
from dagzoo.kernels.compiling import Floats, Indices, f32, inlined, kernel
from dagzoo.kernels.elementary import clip
from dagzoo.kernels.noise import distinct, normal, uniform
from dagzoo.kernels.streams import Stream

# A column that varies by less than this share of its size holds only rounding error.
RESOLUTION = 1e-6
TAIL = 0.01


@inlined
def _quantile(ordered: Floats, share: float) -> float:
    position = share * (ordered.size - 1)
    below = int(position)
    return f32(ordered[below] + (position - below) * (ordered[below + 1] - ordered[below]))  # type: ignore[no-any-return]


@kernel
def _scale(x: Floats, ordered: Floats, categories: Indices, reach: float, varies: Indices) -> None:
    train = ordered.shape[1]
    for q in range(len(x)):
        column = x[q]
        if categories[q]:
            varies[q] = ordered[q, 0] < ordered[q, train - 1]
            codes, used = np.empty(categories[q], np.float32), f32(0)
            for code in range(codes.size):
                codes[code] = 0
            for value in column:
                codes[int(value)] = 1
            for code in range(codes.size):
                codes[code], used = used, used + codes[code]
            for i in range(column.size):
                column[i] = codes[int(column[i])]
            continue
        low, high = _quantile(ordered[q], TAIL), _quantile(ordered[q], 1 - TAIL)
        varies[q] = high - low > f32(RESOLUTION) * max(abs(low), abs(high)) + f32(1e-30)
        if not varies[q]:
            continue
        mean, squares, margin = f32(0), f32(0), f32(reach) * (high - low)
        for i in range(column.size):
            column[i] = (clip(column[i], low - margin, high + margin) - low) / (high - low)
        for i in range(train):
            mean += column[i]
        mean /= f32(train)
        for i in range(train):
            squares += (column[i] - mean) * (column[i] - mean)
        factor = np.sqrt(f32(train) / squares)
        for i in range(column.size):
            column[i] = (column[i] - mean) * factor


def scale_columns(
    x: Floats, categories: Indices, train: int, reach: float = 0.0
) -> NDArray[np.bool_]:
    """Clip numeric columns to their 1% and 99% quantiles and standardise them; renumber categories.

    Values may pass the quantiles by `reach` times the gap between them. Returns whether each
    column varies in the training rows.
    """
    ordered, varies = x[:, :train].copy(), np.empty(len(x), np.intp)
    ordered.sort()
    _scale(x, ordered, categories, reach, varies)
    return varies > 0


def sample_roles(rng: Stream, observation: Observation, columns: int) -> list[str]:
    """Whether each column is "signal", "nuisance" or "redundant"; the first is always signal."""
    nuisance = rng.spread(observation.nuisance_share)
    redundant = rng.spread(observation.redundant_share)
    if not (nuisance or redundant):
        return ["signal"] * columns
    draws = [(rng.random() < nuisance, rng.random() < redundant) for _ in range(columns - 1)]
    return ["signal", *("nuisance" if n else "redundant" if r else "signal" for n, r in draws)]


def add_nuisance(rng: Stream, x: Floats, columns: list[int], train: int) -> None:
    """Shuffle some columns' rows together: they keep their joint law and lose the target."""
    test = x.shape[1] - train
    order = np.concatenate(
        [distinct(rng.key(), train, train), train + distinct(rng.key(), test, test)]
    )
    x[columns] = x[columns].take(order, 1)


def noisy_copy(rng: Stream, source: Floats, categorical: bool) -> Floats:
    level = rng.log_uniform(0.02, 0.5)
    if categorical:
        other = source[distinct(rng.key(), len(source), len(source))]
        return np.where(uniform(rng.key(), 1, len(source))[0] < level / 2, other, source)
    return rng.pick((-1, 1)) * source + normal(rng.key(), 1, len(source), level)[0]  # type: ignore[no-any-return]
