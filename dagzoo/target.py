"""The target: its converter, class balance, and the noise and drift of its labels."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dagzoo.converters import Categorical, convert_numeric
from dagzoo.mechanisms import Mechanisms
from dagzoo.noise import normal, uniform
from dagzoo.primitives import lowest, standardized
from dagzoo.prior import Prior
from dagzoo.shape import Shape
from dagzoo.simd import Floats, Indices, f32
from dagzoo.streams import Stream

Labels = NDArray[Any]  # class indices, or float32 values


class Target:
    """The clean labels `y`, and the rule that read them from the latent slice."""

    def __init__(self, rng: Stream, prior: Prior, view: Floats, classes: int) -> None:
        self.rng, self.latent = rng, view.copy()
        self.converter = Categorical(rng, view, classes) if classes else None
        self.offsets: Floats | None = None
        self.y: Labels = self.latent[0]
        if self.converter:
            costs = self.converter.costs(view)
            if prior.task.imbalance:
                self.offsets = balancing_offsets(costs, prior.task.imbalance)
            self.y = self._classify(costs)

    def _classify(self, costs: Floats) -> Indices:
        return lowest(costs if self.offsets is None else costs + self.offsets)

    def read(self, latent: Floats) -> Labels:
        """The labels that the same rule gives to another slice."""
        return self._classify(self.converter.costs(latent)) if self.converter else latent[0]

    def write_back(self, view: Floats, mechanisms: Mechanisms) -> None:
        if self.converter:
            self.converter.write_back(view, self.y, mechanisms)
        else:
            convert_numeric(self.rng, view[0], np.empty_like(view[0]), 0.0, True)

    def is_valid(self) -> bool:
        """Two values at least, and no class too small to be on both sides of the split."""
        if not self.converter:
            return bool(self.y.min() < self.y.max())
        counts = np.bincount(self.y).tolist()
        return 1 not in counts and max(counts) < len(self.y)


def balancing_offsets(costs: Floats, imbalance: float) -> Floats:
    """Costs to add to each class so that its share goes to the power 1 + imbalance.

    Moving the boundaries keeps every row, where resampling would need many more of them.
    """
    classes, rows = costs.shape
    counts = np.bincount(lowest(costs), minlength=classes)
    present = np.flatnonzero(counts)
    offsets = np.where(counts > 0, f32(0), f32(np.inf))[:, None]
    if len(present) < 2:
        return offsets
    shares = counts[present] ** (1.0 + imbalance)
    wanted = (rows * shares / shares.sum()).round().clip(2, rows - 2).astype(int)
    shifted = costs + offsets
    # The smallest class goes last, so that it ends with exactly its rows.
    for place in 2 * np.argsort(-wanted, kind="stable").tolist():
        k, count = present[place], wanted[place]
        shifted[k] = np.inf
        margins = np.sort(costs[k] - shifted.min(axis=0))
        offsets[k] = -(margins[count - 1] + margins[count]) / 2
        shifted[k] = costs[k] + offsets[k]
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
        latent = blend(latent, normal(rng.child(0).key(), *latent.shape, 1.0), error)
        y = target.read(latent)[order]
    if turn:
        rule = np.empty_like(latent)
        rule[:, order] = standardized(normal(rng.child(1).key(), len(latent), len(x), 1.0).dot(x))
        drifted = target.read(blend(latent, rule, math.sin(turn * math.pi / 2) ** 2))
        y = np.concatenate([y[:train], drifted[order[train:]]])
    if flips:
        chance, donor = uniform(rng.child(2).key(), 2, rows)
        y = np.where(chance < flips, y.take((donor * train).astype(np.intp), mode="clip"), y)
    if target.converter:
        # Both sides keep exactly the clean classes.
        known = np.bincount(clean, minlength=shape.classes) > 0
        y = np.where(known[y], y, clean)
        for side in (slice(0, train), slice(train, rows)):
            while (lost := known & (np.bincount(y[side], minlength=len(known)) == 0)).any():
                label = lost.argmax()
                y[side][(clean[side] == label).argmax()] = label
    return y
