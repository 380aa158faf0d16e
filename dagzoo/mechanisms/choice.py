"""Which mechanism a node applies: the family mix of section 3, and the composite families."""

import math
from collections.abc import Callable
from itertools import accumulate

import numpy as np

from dagzoo.blocks import BASE_LOGITS, COMPONENT_FAMILIES
from dagzoo.kernels.compiling import Floats, f32
from dagzoo.kernels.noise import Law, distinct
from dagzoo.kernels.primitives import standardized
from dagzoo.kernels.streams import Stream
from dagzoo.mechanisms import functions
from dagzoo.mechanisms.activations import MONOTONE, activate, sigmoid
from dagzoo.mechanisms.functions import linear
from dagzoo.prior import Prior

COMPOSITE = ("product", "piecewise")
SIMPLE: dict[str, Callable[[Stream, Law, Floats, int], Floats]] = {
    name: getattr(functions, name) for name in BASE_LOGITS if name not in COMPOSITE
}
MAX_TERMS = 4


def family_shares(prior: Prior) -> dict[str, float]:
    """π: the weights, tilted and normalised. Centring the logits would change nothing."""
    tilt = prior.mechanism.tilt + prior.shift.mechanism_scale
    weights = {name: getattr(prior.mechanism.families, name) for name in BASE_LOGITS}
    top = max(weights.values())
    tilted = {name: w / top * math.exp(tilt * BASE_LOGITS[name]) for name, w in weights.items()}
    total = sum(tilted.values())
    return {name: weight / total for name, weight in tilted.items()}


class Mechanisms:
    """One dataset's law of random mechanisms."""

    def __init__(self, prior: Prior, law: Law) -> None:
        self.settings, self.law = prior.mechanism, law
        shares = family_shares(prior)
        self.families, self.cumulative = tuple(shares), tuple(accumulate(shares.values()))
        self.component_cumulative = tuple(accumulate(shares[f] for f in COMPONENT_FAMILIES))

    def apply(self, rng: Stream, x: Floats, width: int, record: list[str]) -> Floats:
        """f(x) for a fresh random f, whose family is added to `record`."""
        settings = self.settings
        family = rng.weighted(self.families, self.cumulative)
        if settings.monotone_share and rng.child(3).random() < settings.monotone_share:
            family = "monotone"
        if settings.threshold_share and rng.child(4).random() < settings.threshold_share:
            x = thresholded(rng.child(0), x)
        record.append(family)
        order = settings.interaction_order
        if order is None or order >= len(x):
            return self.evaluate(rng, family, x, width)
        columns = distinct(rng.key(), min(len(x), order * MAX_TERMS), len(x))
        total, terms = np.zeros((width, x.shape[1]), f32), rng.child(5)
        for start in range(0, len(columns), order):
            inputs = x[columns[start : start + order]]
            total += self.evaluate(terms.child(start), family, inputs, width)
        return total

    def evaluate(self, rng: Stream, family: str, x: Floats, width: int) -> Floats:
        if family in SIMPLE:
            return SIMPLE[family](rng, self.law, x, width)
        if family == "monotone":
            return linear(rng, self.law, activate(rng, rng.pick(MONOTONE), x.copy()), width)
        first = self.component(rng.child(1), x, width)
        second = self.component(rng.child(2), x, width)
        if family == "product":
            first *= second
            return first
        offset, steepness = rng.uniform(-1.5, 1.5), rng.log_uniform(2, 16)
        gate = sigmoid(steepness * (linear(rng, self.law, x, 1) + f32(offset)))
        return gate * first + (1 - gate) * second  # type: ignore[no-any-return]

    def component(self, rng: Stream, x: Floats, width: int) -> Floats:
        family = rng.weighted(COMPONENT_FAMILIES, self.component_cumulative)
        return SIMPLE[family](rng, self.law, x, width)


def thresholded(rng: Stream, x: Floats) -> Floats:
    """Whether each column is above its value in a random row."""
    rows = [rng.integer(0, x.shape[1] - 1) for _ in x]
    return standardized((x > x[np.arange(len(x)), rows][:, None]).astype(f32))
