"""Metrics of many episodes at once. Rows lie end to end, and `owner` gives each one's episode."""

import numpy as np

from objectives.tables.table import Floats, Indices

FLOOR = 1e-4
BINS = 10


def mean_by(owner: Indices, values: Floats) -> Floats:
    return np.bincount(owner, values) / np.bincount(owner)


def log_loss(owner: Indices, chance: Floats) -> Floats:
    """`chance` is the probability given to each row's true class."""
    return mean_by(owner, -np.log(np.maximum(chance, FLOOR)))


def brier(owner: Indices, probabilities: Floats, y: Indices) -> Floats:
    """Squared error summed over classes: from 0 to 2."""
    chance = probabilities[np.arange(len(y)), y]
    return mean_by(owner, np.square(probabilities).sum(axis=1) - 2 * chance + 1)


def roc_auc(owner: Indices, probabilities: Floats, y: Indices) -> Floats:
    """One class against the rest, averaged over the classes that the episode's test rows hold.

    NaN for an episode whose test rows hold a single class.
    """
    episodes, classes = owner.max() + 1, probabilities.shape[1]
    positives = np.bincount(owner * classes + y, minlength=episodes * classes)
    pairs = positives * (np.repeat(np.bincount(owner), classes) - positives)
    row, label = np.nonzero(pairs.reshape(episodes, classes)[owner])
    contest = owner[row] * classes + label
    order, rank, run = _sort_within(contest, probabilities[row, label])
    rank_sum = np.bincount(
        contest[order],
        mean_by(run, rank.astype(float) + 1)[run] * (y[row] == label)[order],
        len(pairs),
    )
    areas = (rank_sum - positives * (positives + 1) / 2) / np.maximum(pairs, 1) * (pairs > 0)
    counted = np.count_nonzero(pairs.reshape(episodes, classes), axis=1)
    total: Floats = areas.reshape(episodes, classes).sum(axis=1)
    return total / np.where(counted, counted, np.nan)


def calibration_error(owner: Indices, confidence: Floats, correct: Floats) -> Floats:
    """Top-label expected calibration error in bins of equal mass."""
    order, rank, run = _sort_within(owner, confidence)
    owner, rows = owner[order], np.bincount(owner)
    # Equal confidences share their accuracy, or the order of rows would decide their bins.
    gap = mean_by(run, (confidence - correct)[order])[run]
    gaps = np.bincount(owner * BINS + rank * BINS // rows[owner], gap, len(rows) * BINS)
    error: Floats = np.abs(gaps).reshape(-1, BINS).sum(axis=1) / rows
    return error


def reliability(owner: Indices, confidence: Floats, values: Floats) -> Floats:
    """Sums of `values` by tenth of confidence, (episodes, 10). Fixed bins add up over episodes."""
    bins = owner * BINS + np.minimum((confidence * BINS).astype(np.int64), BINS - 1)
    return np.bincount(bins, values, (owner.max() + 1) * BINS).reshape(-1, BINS).astype(float)


def _sort_within(owner: Indices, values: Floats) -> tuple[Indices, Indices, Indices]:
    """The order by owner and value; in that order, each rank and each run of equal values."""
    order = owner.argsort(stable=True)
    # As np.lexsort, but many short sorts are faster than one long one.
    for own in np.split(order, np.flatnonzero(np.diff(owner[order])) + 1):
        own[:] = own[values[own].argsort(stable=True)]
    owner, values = owner[order], values[order]
    rank = np.arange(len(order)) - np.searchsorted(owner, owner)
    starts = (rank == 0) | (values != np.roll(values, 1))
    return order, rank, np.cumsum(starts) - 1
