"""MCAR, MAR and MNAR missingness, with one law for training and test rows."""

import math
from itertools import accumulate

import numpy as np

from dagzoo.blocks import Observation
from dagzoo.kernels.compiling import Floats, f32, kernel
from dagzoo.kernels.elementary import LOG2_E, exp2
from dagzoo.kernels.noise import distinct, normal, uniform
from dagzoo.kernels.streams import Stream
from dagzoo.mechanisms.activations import sigmoid

LAWS = ("mcar", "mar", "mnar")
# MAR gives up drivers before it masks more than this share of the other columns.
MAX_RATE = 0.95


@kernel
def intercept(scores: Floats, rate: float) -> float:
    """The c in [-30, 30] at which sigmoid(score + c) has mean `rate`, by bisection."""
    flat, low, high = scores.ravel(), f32(-30), f32(30)
    for _ in range(16):
        middle, total = (low + high) * f32(0.5), f32(0)
        for i in range(flat.size):
            total += f32(1) / (f32(1) + exp2(f32(-LOG2_E) * (flat[i] + middle)))
        low, high = (middle, high) if total < rate * flat.size else (low, middle)
    return (low + high) / 2  # type: ignore[no-any-return]


def add_missing(rng: Stream, observation: Observation, x: Floats, train: int, rate: float) -> str:
    """Set a share `rate` of the cells of x to NaN, and name the law that chose them."""
    columns, rows = x.shape
    law = rng.weighted(LAWS, list(accumulate(getattr(observation.missingness, n) for n in LAWS)))
    draws = uniform(rng.key(), columns, rows)
    spare = int(columns * (1 - rate / MAX_RATE))
    drivers = min(math.ceil(observation.mar_drivers * columns), spare, columns - 1)
    if law == "mcar" or (law == "mar" and not drivers):
        law, missing = "mcar", draws < rate
    else:
        z = x - x[:, :train].mean(axis=1, keepdims=True)
        z /= np.sqrt(np.square(z[:, :train]).mean(axis=1, keepdims=True))
        order = distinct(rng.key(), columns, columns)
        if law == "mar":
            masked = order[drivers:]
            scores = normal(rng.key(), len(masked), drivers, drivers**-0.5).dot(z[order[:drivers]])
        else:
            masked, scores = order, normal(rng.key(), columns, 1, 1.0) * z[order]
        scores *= observation.missing_strength
        scores += intercept(scores[:, :train].copy(), rate * columns / len(masked))
        missing = np.zeros(x.shape, bool)
        missing[masked] = draws[masked] < sigmoid(scores)
    missing[:, 0] &= ~missing[:, :train].all(axis=1)  # a column keeps one training value
    np.putmask(x, missing, np.nan)
    return law
