"""Tasks whose class comes first, as a species does, and puts each row in a cluster."""

import random

import numpy as np

from dagzoo.kernels.compiling import Floats, Indices, f32
from dagzoo.kernels.noise import normal, uniform
from dagzoo.kernels.primitives import standardized
from dagzoo.kernels.streams import Stream

MOST_CLUSTERS = 3  # to a class
MOST_FACTORS = 24


def class_shares(rng: Stream, classes: int, imbalance: float) -> list[float]:
    """Dirichlet shares, raised to the power 1 + imbalance. They do not sum to 1."""
    source, evenness = random.Random(rng.key()), rng.log_uniform(1, 20)
    return [source.gammavariate(evenness, 1) ** (1 + imbalance) for _ in range(classes)]


def draw_classes(rng: Stream, classes: int, rows: int, imbalance: float) -> Indices:
    totals = np.cumsum(class_shares(rng, classes, imbalance))
    return np.searchsorted(totals[:-1], uniform(rng.key(), 1, rows)[0] * totals[-1])  # type: ignore[no-any-return]


def clustered(rng: Stream, y: Indices, classes: int, width: int) -> Floats:
    """A noisy linear view of a few factors, whose mean and spread depend on the cluster."""
    rows, each = len(y), rng.log_integer(1, MOST_CLUSTERS)
    factors = rng.log_integer(2, min(MOST_FACTORS, width + 1))
    cluster = y * each + (uniform(rng.key(), 1, rows)[0] * each).astype(np.intp)

    # The classes differ much in a few factors, and little in the rest.
    gaps = np.arange(1, factors + 1, dtype=f32)[:, None] ** -f32(rng.uniform(0, 1.5))
    gaps *= rng.log_uniform(1, 5) / np.linalg.norm(gaps)
    means = normal(rng.key(), factors, classes, 1.0).repeat(each, axis=1)
    means += normal(rng.key(), factors, classes * each, rng.random() * (each > 1))
    spreads = np.exp(normal(rng.key(), factors, classes * each, rng.uniform(0, 0.6)))
    z = (gaps * means)[:, cluster] + spreads[:, cluster] * normal(rng.key(), factors, rows, 1.0)
    return noisy_view(rng, z, width, (0.05, 1))


def noisy_view(rng: Stream, z: Floats, width: int, blurs: tuple[float, float]) -> Floats:
    """Linear measures of the factors `z`, each with noise of its own on a scale within `blurs`."""
    factors, rows = z.shape
    loadings = normal(rng.key(), width, factors, 1.0) * np.exp(normal(rng.key(), 1, factors, 0.5))
    loadings *= np.exp(normal(rng.key(), width, factors, rng.uniform(0, 2)))
    blur = rng.log_uniform(*blurs) * np.exp(normal(rng.key(), width, 1, 0.7))
    view = standardized(loadings.dot(z))
    view += blur * normal(rng.key(), width, rows, 1.0)
    return view
