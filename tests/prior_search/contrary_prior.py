"""A prior that any other beats: its test rows have the label that their neighbours lack."""

import numpy as np

from dagzoo import Task


def make_task(rng, train_rows, test_rows, features):
    y = np.arange(train_rows + test_rows) % 2
    x = rng.normal(size=(len(y), features)) + 2 * y[:, None]
    cut = train_rows
    return Task(x[:cut], y[:cut], x[cut:], 1 - y[cut:], ("num",) * features)
