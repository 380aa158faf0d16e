"""Repeated measures: rows in groups of one subject, which the test rows may share or not."""

import numpy as np

from dagzoo.kernels.compiling import Floats, Indices
from dagzoo.kernels.noise import uniform
from dagzoo.kernels.streams import Stream
from dagzoo.observation.columns import scale_columns
from dagzoo.targets.labels import Labels

MOST_ROWS = 8  # of a subject, on average


def group_rows(
    rng: Stream, x: Floats, categories: Indices, y: Labels, train: int, rows: int
) -> None:
    """Move each of the first `rows` towards the first of its subject, which has a like label.

    Some columns never change within a subject. A column that this would leave constant stays.
    """
    order = np.argsort(y[:rows], stable=True)
    starts = uniform(rng.key(), 1, rows)[0] * rng.log_uniform(2, MOST_ROWS) < 1
    if y.dtype.kind == "i":
        starts[1:] |= np.diff(y[order]) != 0
    first = np.empty(rows, np.intp)
    first[order] = order[np.maximum.accumulate(np.arange(rows) * starts)]
    steady, size = uniform(rng.key(), 2, len(x))[..., None]
    own = 0.6 * size * (steady > rng.random())
    kept = np.where(categories[:, None], uniform(rng.key(), len(x), rows) < own, own)
    grouped = x.copy()
    grouped[:, :rows] = x[:, first] + kept * (x[:, :rows] - x[:, first])
    varies = scale_columns(grouped, categories, train)
    x[varies] = grouped[varies]
