"""The target: its converter, class balance, and the noise and drift of its labels."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dagzoo.kernels.compiling import Floats, Indices, f32, kernel
from dagzoo.kernels.noise import normal, uniform
from dagzoo.kernels.primitives import lowest, standardized
from dagzoo.kernels.streams import Stream
from dagzoo.observation.converters import category_costs, convert_numeric, write_back
from dagzoo.prior import Prior
from dagzoo.shape import Shape

Labels = NDArray[Any]  # class indices, or float32 values


class Target:
    """The clean labels `y`, and the rule that read them from the latent slice."""

    def __init__(self, key: int, prior: Prior, view: Floats, classes: int) -> None:
        self.key, self.latent, self.classes = key, view.copy(), classes
        self.offsets: Floats | None = None
        if classes and prior.task.imbalance:
            costs = category_costs(key, view, view, classes)
            self.offsets = balancing_offsets(costs, prior.task.imbalance)
        self.y = self.read(self.latent)

    def read(self, latent: Floats) -> Labels:
        """The labels that the rule gives to a slice."""
        if not self.classes:
            return latent.ravel()
        costs = category_costs(self.key, self.latent, latent, self.classes)
        return lowest(costs if self.offsets is None else costs + self.offsets)

    def write_back(self, view: Floats) -> bool:
        """Replace the slice by what children see. True if it still awaits a random mechanism."""
        if self.classes:
            return write_back(self.key, view, self.y, self.classes)
        convert_numeric(self.key, view[0], np.empty_like(view[0]), 0.0)
        return False

    def is_valid(self) -> bool:
        """Two values at least, and no class too small to be on both sides of the split."""
        if not self.classes:
            return bool(self.y.min() < self.y.max())
        counts = np.bincount(self.y).tolist()
        return 1 not in counts and max(counts) < len(self.y)


class GivenTarget(Target):
    """Labels that came before any state. Their slice is one column for each class."""

    def __init__(self, y: Indices, classes: int) -> None:
        self.y, self.classes = y, classes
        self.latent = (y == np.arange(classes)[:, None]).astype(f32)

    def read(self, latent: Floats) -> Labels:
        return lowest(-latent)


class ScoredTarget(Target):
    """With one score, the classes are its ranges; with one for each class, the highest wins."""

    def __init__(self, score: Floats, shares: list[float]) -> None:
        self.latent, self.classes = score.copy(), len(shares)
        rows, wanted = score.shape[1], np.array(shares) / sum(shares)
        if len(score) == 1:
            ends = (wanted.cumsum()[:-1] * (rows - 2 * self.classes)).astype(np.intp)
            self.cuts = np.sort(score[0])[ends + 2 * np.arange(1, self.classes)]  # two rows each
        else:
            self.cuts = -0.5 * np.log(wanted + 1e-9, dtype=f32)[:, None]
        self.y = self.read(self.latent)

    def read(self, latent: Floats) -> Labels:
        if len(latent) == 1:
            return self.cuts.searchsorted(latent[0], "right")  # type: ignore[no-any-return]
        return lowest(self.cuts - latent)

    def write_back(self, view: Floats) -> bool:
        return False  # children see the score


@kernel
def _fit_offsets(costs: Floats, order: Indices, wanted: Indices, offsets: Floats) -> None:
    """Give each class in turn the offset at which it wins its wanted number of rows."""
    rows = costs.shape[1]
    margins = np.empty(rows, np.float32)
    for turn in range(2 * len(order)):
        k = order[turn % len(order)]
        for i in range(rows):
            margins[i] = -np.inf
        for rival in order:
            offset = offsets[rival, 0]
            for i in range(rows if rival != k else 0):
                margins[i] = np.fmax(margins[i], costs[k, i] - costs[rival, i] - offset)
        low = high = margins[0]
        for i in range(rows):
            low, high = np.fmin(low, margins[i]), np.fmax(high, margins[i])
        for _ in range(40):
            middle, won = (low + high) * f32(0.5), 0
            for i in range(rows):
                won += margins[i] < middle
            if won == wanted[k]:
                break
            low, high = (middle, high) if won < wanted[k] else (low, middle)
        offsets[k, 0] = -middle


def balancing_offsets(costs: Floats, imbalance: float) -> Floats:
    """Costs to add to each class so that its share goes to the power 1 + imbalance.

    Moving the boundaries keeps every row, where resampling would need many more of them.
    """
    classes, rows = costs.shape
    counts = np.bincount(lowest(costs), minlength=classes).tolist()
    shares = [count ** (1 + imbalance) if count else 0 for count in counts]
    total = sum(shares)
    wanted = [min(max(round(rows * share / total), 2), rows - 2) for share in shares]
    # The smallest class goes last, so that it ends with exactly its rows.
    order = sorted((k for k in range(classes) if counts[k]), key=lambda k: -wanted[k])
    offsets = np.array([[0 if count else np.inf] for count in counts], f32)
    if len(order) > 1:
        _fit_offsets(costs, np.array(order), np.array(wanted), offsets)
    return offsets


def blend(latent: Floats, other: Floats, share: float) -> Floats:
    """Replace a share of each column's variance by the standardised `other`."""
    mean, deviation = latent.mean(axis=1, keepdims=True), latent.std(axis=1, keepdims=True)
    mixed = math.sqrt(1 - share) * (latent - mean) + math.sqrt(share) * deviation * other
    return mean + mixed  # type: ignore[no-any-return]


def observed_labels(
    rng: Stream, prior: Prior, shape: Shape, target: Target, x: Floats, order: Indices, turn: float
) -> Labels:
    """The labels of the rows in `order`, after Bayes error, concept shift and label noise.

    Nothing here is written back to the graph, so no column sees it.
    """
    train, rows = shape.train_rows, len(order)
    clean = y = target.y[order]
    error = rng.spread(prior.task.bayes_error) * shape.noise_factor
    flips = rng.spread(prior.task.label_noise) * shape.noise_factor
    if not (error or flips or turn):
        return clean
    latent = target.latent
    if error:
        latent = blend(latent, normal(rng.child(0).key(), len(latent), rows, 1.0), error)
        y = target.read(latent)[order]
    if turn:
        rule = np.empty_like(latent)
        rule[:, order] = standardized(normal(rng.child(1).key(), len(latent), len(x), 1.0).dot(x))
        drifted = target.read(blend(latent, rule, math.sin(turn * math.pi / 2) ** 2))
        y = np.concatenate([y[:train], drifted[order[train:]]])
    if flips:
        chance, donor = uniform(rng.child(2).key(), 2, rows)
        y = np.where(chance < flips, y.take((donor * train).astype(np.intp), mode="clip"), y)
    if target.classes:
        # Both sides keep exactly the clean classes.
        known = np.bincount(clean, minlength=shape.classes) > 0
        y = np.where(known[y], y, clean)
        for side in (slice(0, train), slice(train, rows)):
            while (lost := known & (np.bincount(y[side], minlength=len(known)) == 0)).any():
                label = lost.argmax()
                y[side][(clean[side] == label).argmax()] = label
    return y
