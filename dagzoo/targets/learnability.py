"""Filters that reject tasks which simple learners cannot learn. They read training rows only."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dagzoo.kernels.compiling import Floats, f32, inlined, intp, kernel
from dagzoo.kernels.hashing import index_at, uniform_at
from dagzoo.kernels.noise import uniform
from dagzoo.kernels.streams import Stream
from dagzoo.targets.labels import Labels

FILTER_ROWS = 512  # bounds the quadratic cost
TREES, DEPTH, RESAMPLES = 25, 6, 200


def centred_targets(y: Labels) -> Floats:
    """(rows, outputs): one-hot labels or the numeric target, less the mean predictor."""
    if y.dtype.kind == "f":
        return np.asarray(y - y.mean(), f32)[:, None]
    shares = np.bincount(y) / len(y)
    return (np.eye(len(shares)) - shares).astype(f32).take(y, 0)


class Vote(NamedTuple):
    """Which rows vote on a row's label."""

    neighbours: int = 7
    prior_votes: int = 1  # cast by the class frequencies
    # Two categories differ by this much; 1 is half of two standardised values' mean squared gap.
    category_gap: float = 1.0
    exact: bool = False  # for whole numbers: gaps are not squared, and every tied row votes


@kernel
def _neighbour_skill(
    x: Floats, caps: Floats, targets: Floats, neighbours: int, prior_votes: int, exact: bool
) -> float:
    columns, rows = len(x), len(targets)
    wanted = min(neighbours, rows - 1)
    gaps, error, baseline = np.empty(rows, np.float32), 0.0, 0.0
    ranks, nearest = np.empty(rows, np.uint32), np.empty(rows, np.uint32)
    for i in range(rows):
        for j in range(rows):
            gaps[j] = 0
        for q in range(columns):
            own, cap = x[q, i], caps[q]
            for j in range(rows):
                gap = abs(x[q, j] - own)
                gap *= f32(1) if exact else gap
                gaps[j] += gap if gap < cap else cap
        # Positive floats order as their bits do. With the row in the low bits, a vectorised
        # minimum finds a neighbour and its index at once.
        for j in range(rows):
            bits = f32(gaps[j]).view(np.uint32)
            ranks[j] = bits - bits % FILTER_ROWS + (j ^ i)
        ranks[i], count = 0xFFFFFFFF, 0
        while count < (rows - 1 if exact else wanted):
            least = np.uint32(0xFFFFFFFF)
            for j in range(rows):
                least = min(least, ranks[j])
            nearest[count] = (least % FILTER_ROWS) ^ i
            if count >= wanted and gaps[nearest[count]] > gaps[nearest[count - 1]]:
                break
            ranks[nearest[count]] = 0xFFFFFFFF
            count += 1
        for output in range(targets.shape[1]):
            vote = f32(0)
            for place in range(count):
                vote += targets[nearest[place], output]
            miss = vote / f32(count + prior_votes) - targets[i, output]
            error += miss * miss
            baseline += targets[i, output] * targets[i, output]
    return 1 - error / baseline if baseline else 0.0


def neighbour_skill(x: Floats, categories: NDArray[Any], y: Labels, vote: Vote = Vote()) -> float:  # noqa: B008
    """The Brier skill of leave-one-out votes. x is (columns, rows); NaN is its own category."""
    caps = np.where(categories, f32(vote.category_gap), f32(np.inf))
    targets = centred_targets(y[:FILTER_ROWS])
    return _neighbour_skill(x, caps, targets, vote.neighbours, vote.prior_votes, vote.exact)


@kernel
def _add_tree(key: int, x: Floats, targets: Floats, sums: Floats, votes: Floats) -> None:
    """Grow an extremely randomised tree on a bootstrap, and add its out-of-bag predictions."""
    (columns, rows), outputs = x.shape, targets.shape[1]
    weights, node = np.zeros(rows, np.float32), np.zeros(rows, np.uint32)
    for i in range(rows):
        weights[index_at(key, i, rows)] += 1
    totals = np.zeros((2, outputs + 1), np.float32)  # for each side: target sums, then weight
    members, draw = np.empty(rows, np.uint32), rows
    for current in range(2 ** (DEPTH + 1) - 1):
        size = 0
        for i in range(rows):
            members[size] = i
            size += node[i] == current
        best, best_column, best_cut = f32(0), -1, f32(0)
        for _ in range(int(math.sqrt(columns)) if current < 2**DEPTH - 1 and size else 0):
            q, low, high = intp(index_at(key, draw, columns)), f32(np.inf), f32(-np.inf)
            for i in members[:size]:
                if weights[i]:
                    low, high = min(low, x[q, i]), max(high, x[q, i])
            cut, draw = low + (high - low) * uniform_at(key, draw + 1), draw + 2
            _sum_sides(x[q], cut, members[:size], weights, targets, totals)
            if totals[0, outputs] and totals[1, outputs]:
                gain = f32(1e-30)
                for side in totals:
                    for output in range(outputs):
                        gain += side[output] * side[output] / side[outputs]
                if gain > best:
                    best, best_column, best_cut = gain, q, cut
        if best_column >= 0:
            for i in members[:size]:
                node[i] = 2 * current + 1 + (x[best_column, i] > best_cut)
        elif size:
            _sum_sides(x[0], f32(np.inf), members[:size], weights, targets, totals)
            for i in members[:size]:
                if not weights[i]:
                    votes[i, 0] += 1
                    for output in range(outputs):
                        sums[i, output] += totals[0, output] / totals[0, outputs]


@inlined
def _sum_sides(
    column: Floats, cut: float, rows: Any, weights: Floats, targets: Floats, totals: Floats
) -> None:
    outputs = targets.shape[1]
    for output in range(outputs + 1):
        totals[0, output] = totals[1, output] = 0
    for i in rows:
        side = int(column[i] > cut)
        totals[side, outputs] += weights[i]
        for output in range(outputs):
            totals[side, output] += weights[i] * targets[i, output]


def out_of_bag(rng: Stream, x: Floats, targets: Floats) -> Floats:
    """Each row's prediction by the trees that did not see it."""
    x = x[:, : len(targets)].copy()
    sums, votes = np.zeros_like(targets), np.zeros((len(targets), 1), f32)
    for _ in range(TREES):
        _add_tree(rng.key(), x, targets, sums, votes)
    sums /= np.maximum(votes, 1)
    return sums


def tree_skill(rng: Stream, x: Floats, y: Labels) -> float:
    """The Brier skill of out-of-bag trees, on the rows that `neighbour_skill` reads."""
    targets = centred_targets(y[:FILTER_ROWS])
    error = np.square(targets - out_of_bag(rng, x, targets)).sum()
    return float(1 - error / np.square(targets).sum())


def forest_learns(rng: Stream, x: Floats, y: Labels) -> bool:
    """Whether out-of-bag trees beat the mean predictor in nearly every resample of the rows."""
    targets = centred_targets(y)
    gains = (np.square(targets) - np.square(targets - out_of_bag(rng, x, targets))).sum(axis=1)
    resamples = (uniform(rng.key(), RESAMPLES, len(y)) * len(y)).astype(np.intp)
    losses = np.count_nonzero(gains.take(resamples, mode="clip").sum(axis=1) <= 0)
    # Many classes lower the bar: 95% of resamples, then 90%, 85% and 80% above 8, 16 and 24.
    return bool(losses < 0.05 * RESAMPLES * min(4, math.ceil(targets.shape[1] / 8)))
