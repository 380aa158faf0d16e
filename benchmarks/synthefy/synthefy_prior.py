"""synthefy-tabular's generator as a prior. Its options are those of `generate_batch`."""

import numpy as np
from synthefy_tabular.training.data_generator import generate_batch

from dagzoo import Task

MOST_CATEGORIES = 10


def make_task(rng, train_rows, test_rows, features, most_classes=10, **options):
    while True:
        classes = int(rng.integers(2, most_classes + 1))
        (x,), (y,), _ = generate_batch(
            1, train_rows + test_rows, features, "cls", classes, rng, **options
        )
        train, test = np.split(rng.permutation(len(y)), [train_rows])
        if set(y[test]) <= set(y[train]):
            return Task(x[train], y[train], x[test], y[test], [_kind(column) for column in x.T])


def _kind(column):
    """It reports no types, and writes a category as a small whole number."""
    values = np.unique(column[~np.isnan(column)])
    return "cat" if len(values) <= MOST_CATEGORIES and not (values % 1).any() else "num"
