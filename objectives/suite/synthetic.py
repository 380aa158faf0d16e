"""Classic synthetic problems that share no code with the generator under search."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from dagzoo.task import Kind
from objectives.tables.table import Floats, Indices, Role, Table

Problem = Callable[[int, Generator], tuple[Floats, Indices | Floats]]


def linear(rows: int, rng: Generator) -> tuple[Floats, Indices]:
    """Multinomial logistic regression."""
    x = rng.normal(size=(rows, rng.integers(3, 11)))
    logits = x @ rng.normal(size=(x.shape[1], rng.integers(2, 5)))
    return x, np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)


def clusters(rows: int, rng: Generator) -> tuple[Floats, Indices]:
    """Two Gaussian clusters to a class."""
    centres = rng.normal(scale=1.5, size=(2 * rng.integers(2, 6), rng.integers(3, 9)))
    cluster = rng.integers(len(centres), size=rows)
    return centres[cluster] + rng.normal(size=(rows, centres.shape[1])), cluster // 2


def xor(rows: int, rng: Generator) -> tuple[Floats, Indices]:
    """No single column says anything."""
    x = rng.normal(size=(rows, 2))
    return x + rng.normal(scale=0.15, size=x.shape), (x[:, 0] * x[:, 1] > 0).astype(np.int64)


def shells(rows: int, rng: Generator) -> tuple[Floats, Indices]:
    """Nested spheres."""
    x = rng.normal(size=(rows, rng.integers(2, 5)))
    radius = np.linalg.norm(x, axis=1) + rng.normal(scale=0.15, size=rows)
    return x, np.argsort(np.argsort(radius)) * rng.integers(2, 4) // rows


def rules(rows: int, rng: Generator) -> tuple[Floats, Indices]:
    """Any of three rules of two thresholds each, with one label in twenty flipped."""
    x = rng.random((rows, 6))
    above = x > rng.uniform(0.4, 0.7, 6)
    fires = np.any(above[:, :3] & above[:, 3:], axis=1)
    return x, (fires ^ (rng.random(rows) < 0.05)).astype(np.int64)


def friedman(rows: int, rng: Generator) -> tuple[Floats, Indices]:
    """Friedman's first function, cut at its median."""
    x, value = friedman_value(rows, rng)
    return x, (value > np.median(value)).astype(np.int64)


def friedman_value(rows: int, rng: Generator) -> tuple[Floats, Floats]:
    a, b, c, d, e = x = rng.random((5, rows))
    value = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    return x.T, value + rng.normal(size=rows)


def plane(rows: int, rng: Generator) -> tuple[Floats, Floats]:
    x = rng.normal(size=(rows, rng.integers(3, 11)))
    return x, x @ rng.normal(size=x.shape[1]) + rng.normal(scale=0.5, size=rows)


def wave(rows: int, rng: Generator) -> tuple[Floats, Floats]:
    x = rng.normal(size=(rows, 2))
    return x, np.sin(3 * x[:, 0]) + x[:, 1] / 2 + rng.normal(scale=0.2, size=rows)


def product(rows: int, rng: Generator) -> tuple[Floats, Floats]:
    """No single column moves the mean."""
    x = rng.normal(size=(rows, 2))
    return x, x[:, 0] * x[:, 1] + rng.normal(scale=0.2, size=rows)


def steps(rows: int, rng: Generator) -> tuple[Floats, Floats]:
    """A value for each side of three thresholds."""
    x = rng.random((rows, 3))
    cell = (x > rng.uniform(0.3, 0.7, 3)) @ (1, 2, 4)
    return x, rng.normal(size=8)[cell] + rng.normal(scale=0.2, size=rows)


PROBLEMS: dict[Kind, tuple[Problem, ...]] = {
    "classification": (linear, clusters, xor, shells, rules, friedman),
    "regression": (plane, wave, product, steps, friedman_value),
}


def synthetic_table(problem: Problem, role: Role, rows: int, rng: Generator) -> Table:
    """A fresh instance of the problem, with up to four columns of noise."""
    x, y = problem(rows, rng)
    x = rng.permutation(np.hstack([x, rng.normal(size=(rows, rng.integers(5)))]), axis=1)
    # Rounded, so that another machine's last bits do not change the suite's hash.
    name = f"{problem.__name__} ({role})"
    return Table(name, x.round(3).astype(np.float32), y.round(3), ("num",) * x.shape[1])
