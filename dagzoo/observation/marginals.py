"""The forms that real columns take: long tails, grids, counts, scales, flags and rare values.

Tables are (columns, rows) with the training rows first, and numeric columns come standardised.
"""

from collections.abc import Iterable

import numpy as np

from dagzoo.blocks import Observation
from dagzoo.kernels.compiling import Floats, Indices, f32
from dagzoo.kernels.noise import distinct, normal, uniform
from dagzoo.kernels.streams import Stream

MOST_VALUES = 256  # of a column with rare ones


def skewed(rng: Stream, column: Floats, train: int) -> Floats:
    return np.exp(column * f32(rng.uniform(0.5, 1.5)))  # type: ignore[no-any-return]


def zero_inflated(rng: Stream, column: Floats, train: int) -> Floats:
    floor = np.sort(column[:train])[int(rng.uniform(0.2, 0.9) * train)]
    return np.maximum(column - floor, 0)  # type: ignore[no-any-return]


def rounded(rng: Stream, column: Floats, train: int) -> Floats:
    low, high = column[:train].min(), column[:train].max()
    return np.rint((column - low) / (high - low) * rng.log_integer(2, 30))


def counted(rng: Stream, column: Floats, train: int) -> Floats:
    rates = rng.log_uniform(0.5, 20) * np.exp(rng.uniform(0.5, 1.3) * column.clip(-3, 3))
    return np.random.default_rng(rng.key() % 2**63).poisson(rates).astype(f32)  # type: ignore[no-any-return]


def rated(rng: Stream, column: Floats, train: int) -> Floats:
    steps = rng.pick((3, 4, 5, 5, 7, 10))
    cuts = np.linspace(-1.5, 1.5, steps + 1)[1:-1] + normal(rng.key(), 1, steps - 1, 0.2)[0]
    return np.sort(cuts + rng.uniform(-0.7, 0.7)).searchsorted(column).astype(f32)  # type: ignore[no-any-return]


def flagged(rng: Stream, column: Floats, train: int) -> Floats:
    cut = np.sort(column[:train])[int(rng.uniform(0.1, 0.9) * train)]
    return (column > cut).astype(f32)  # type: ignore[no-any-return]


def with_rare_values(rng: Stream, column: Floats) -> Floats:
    """Each category becomes several, whose frequencies fall as in Zipf's law."""
    categories = int(column.max()) + 1
    each = rng.log_integer(2, max(2, MOST_VALUES // categories))
    variant = ((each + 1) ** uniform(rng.key(), 1, len(column))[0]).astype(np.intp) - 1
    names = distinct(rng.key(), categories * each, categories * each)
    values = names[column.astype(np.intp) * each + variant.clip(0, each - 1)]
    return np.unique(values, return_inverse=True)[1].astype(f32)


def coarsen(
    rng: Stream, observation: Observation, x: Floats, categories: Indices, train: int
) -> list[int]:
    """Make counts, scales, flags and rare values. Returns the numeric columns left as they were."""
    plain, before = np.flatnonzero(categories == 0).tolist(), x.copy()
    for q, stream in _chosen(rng.child(0), observation.rare_share, np.flatnonzero(categories)):
        x[q] = with_rare_values(stream, x[q])
    shares = (observation.count_share, observation.rating_share, observation.flag_share)
    measures = []
    for step, change in enumerate((counted, rated, flagged)):
        for q, stream in _chosen(rng.child(step + 1), shares[step], plain):
            if np.ptp((column := change(stream, x[q], train))[:train]):
                x[q] = column
                plain.remove(q)
                if change is flagged:
                    categories[q] = 2
                else:
                    measures.append(q)
    _standardise(x, measures, before, train)
    return plain


def reshape_marginals(
    rng: Stream, observation: Observation, x: Floats, columns: list[int], train: int
) -> None:
    """Skew, zero-inflate and round these columns, unless that would leave one constant."""
    shares = (observation.skewed_share, observation.zero_inflated_share, observation.rounded_share)
    if not any(shares):
        return
    before = x.copy()
    for step, change in enumerate((skewed, zero_inflated, rounded)):
        for q, stream in _chosen(rng.child(step), shares[step], columns):
            x[q] = change(stream, x[q], train)
    _standardise(x, np.flatnonzero((x != before).any(axis=1)).tolist(), before, train)


def _chosen(rng: Stream, mean_share: float, columns: Iterable[int]) -> list[tuple[int, Stream]]:
    if not mean_share:
        return []
    share = rng.spread(mean_share)
    return [(q, rng.child(int(q))) for q in columns if rng.random() < share]


def _standardise(x: Floats, changed: list[int], before: Floats, train: int) -> None:
    if not changed:
        return
    block = x[changed]
    block -= block[:, :train].mean(axis=1, keepdims=True)
    deviation = np.sqrt(np.square(block[:, :train]).mean(axis=1, keepdims=True))
    x[changed] = np.where(deviation > 1e-3, block / deviation, before[changed])
