"""Section 6: from a slice of a node's state to an observed column, and back."""

import numpy as np

from dagzoo.mechanisms import Mechanisms
from dagzoo.noise import gumbel_at, normal
from dagzoo.primitives import FLOOR, distances, random_centres, standardize, standardized
from dagzoo.simd import Floats, Indices, f32, kernel, power, uniform_at
from dagzoo.streams import Stream

PAIRS = (
    ("neighbor", "input"),
    ("neighbor", "index_repeat"),
    ("neighbor", "center"),
    ("neighbor", "center_random_fn"),
    ("softmax", "input"),
    ("softmax", "index_repeat"),
    ("softmax", "softmax_points"),
)


@kernel
def warp(column: Floats, a: float, b: float) -> None:
    """Min-max scaling, then the Kumaraswamy distribution function, in place."""
    low = high = column[0]
    for i in range(column.size):
        low, high = np.fmin(low, column[i]), np.fmax(high, column[i])
    span = max(high - low, f32(FLOOR))
    for i in range(column.size):
        column[i] = f32(1) - power((column[i] - low) / span, a)
    for i in range(column.size):
        column[i] = f32(1) - power(column[i], b)


def convert_numeric(rng: Stream, column: Floats, out: Floats, emit: float, feeds: bool) -> None:
    """Copy the column to `out` and warp half of them: `out` with chance `emit`, else the state."""
    out[:] = column
    if (feeds or emit) and rng.random() < 0.5:
        a, b = rng.log_uniform(0.2, 5), rng.log_uniform(0.2, 5)
        warp(out if rng.random() < emit else column, a, b)


@kernel
def _logits_to_costs(key: int, logits: Floats) -> None:
    """−(logit + b + Gumbel noise), whose arg min is a draw from the softmax."""
    rows = logits.shape[1]
    for k in range(len(logits)):
        offset = np.log(uniform_at(key, logits.size + k) + f32(1e-4))
        for i in range(rows):
            logits[k, i] = -(logits[k, i] + offset + gumbel_at(key, k * rows + i))


class Categorical:
    """A categorical converter; a row's label is the category of lowest cost."""

    def __init__(self, rng: Stream, view: Floats, categories: int) -> None:
        self.rng, self.categories = rng, categories
        self.method, self.variant = rng.pick(PAIRS)
        width = len(view)
        if self.method == "neighbor":
            self.centres = random_centres(rng.key(), view, categories)
            self.p = rng.log_uniform(0.5, 4)
        else:
            self.projection = (
                None if width == categories else normal(rng.key(), categories, width, 1.0)
            )
            self.sharpness = rng.log_uniform(0.1, 10)
            self.key = rng.key()

    def costs(self, view: Floats) -> Floats:
        """(categories, rows); the same view always has the same costs."""
        if self.method == "neighbor":
            return distances(view, self.centres, self.p)
        logits = view.copy() if self.projection is None else self.projection.dot(view)
        standardize(logits, self.sharpness, -1)
        _logits_to_costs(self.key, logits)
        return logits

    def write_back(self, view: Floats, labels: Indices, mechanisms: Mechanisms) -> None:
        """Replace the slice by what the node's children are to see."""
        if self.variant == "index_repeat":
            view[:] = labels
        elif self.variant == "softmax_points":
            view[:] = normal(self.rng.key(), len(view), self.categories, 1.0).take(labels, 1)
        elif self.variant != "input":
            view[:] = self.centres.take(labels, 1)
            if self.variant == "center_random_fn":
                view[:] = mechanisms.apply(self.rng, standardized(view), len(view), [])
