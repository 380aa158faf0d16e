"""Arrays of random draws, and the noise ε of section 7."""

import math
from dataclasses import dataclass

import numpy as np

from dagzoo.prior import Prior
from dagzoo.simd import Floats, Indices, cos_turns, f32, index_at, inlined, kernel, log2, uniform_at
from dagzoo.streams import Stream

FAMILIES = ("gaussian", "laplace", "student_t")


@kernel
def _fill_uniform(key: int, out: Floats) -> None:
    flat = out.ravel()
    for i in range(flat.size):
        flat[i] = uniform_at(key, i)


@inlined
def _normal_pair(key: int, pair: int, scale: float) -> tuple[float, float]:
    radius = scale * np.sqrt(f32(-2 * math.log(2)) * log2(uniform_at(key, 2 * pair)))
    angle = uniform_at(key, 2 * pair + 1)
    return radius * cos_turns(angle), radius * cos_turns(angle - f32(0.25))


@kernel
def _fill_normal(key: int, scale: float, out: Floats) -> None:
    flat = out.ravel()
    for i in range(flat.size // 2):
        flat[2 * i], flat[2 * i + 1] = _normal_pair(key, i, f32(scale))
    if flat.size % 2:
        flat[-1] = _normal_pair(key, flat.size // 2, f32(scale))[0]


@kernel
def _fill_distinct(key: int, count: int, out: Indices) -> None:
    for i in range(out.size):
        out[i] = i
    for i in range(count):
        j = i + np.intp(index_at(key, i, out.size - i))
        out[i], out[j] = out[j], out[i]


def uniform(rng: Stream, rows: int, columns: int) -> Floats:
    """Uniform on (0, 1), ends excluded."""
    out = np.empty((rows, columns), f32)
    _fill_uniform(rng.key(), out)
    return out


def normal(rng: Stream, rows: int, columns: int, scale: float = 1.0) -> Floats:
    """Gaussian, by the Box-Muller transform."""
    out = np.empty((rows, columns), f32)
    _fill_normal(rng.key(), scale, out)
    return out


def laplace(rng: Stream, rows: int, columns: int) -> Floats:
    u = uniform(rng, rows, columns)
    return np.copysign(np.log(2 * np.minimum(u, 1 - u)), u - f32(0.5))  # type: ignore[no-any-return]


def student_t(rng: Stream, rows: int, columns: int, df: float) -> Floats:
    """Bailey's polar method, which has the law of Z / √(χ²/ν) and needs no χ² draw."""
    u, v = uniform(rng, rows, columns), uniform(rng, rows, columns)
    radius = np.sqrt(df * np.maximum(np.exp(np.log(u) * (-2 / df)) - 1, 0))
    return radius * np.cos(2 * math.pi * v)  # type: ignore[no-any-return]


def gumbel(rng: Stream, rows: int, columns: int) -> Floats:
    return -np.log(-np.log(uniform(rng, rows, columns)))


def distinct(rng: Stream, count: int, population: int) -> Indices:
    """`count` different indices below `population`, in random order."""
    out = np.empty(population, np.intp)
    _fill_distinct(rng.key(), count, out)
    return out[:count]


@dataclass(frozen=True, slots=True)
class Noise:
    """One dataset's noise law; calling it draws ε."""

    family: str = "gaussian"  # "mixture" picks a family for each element
    scale: float = 1.0
    df: float = 5.0
    mixture: tuple[float, ...] = (1.0, 1.0, 1.0)
    multiplier: float = 1.0  # γ_σ

    def __call__(self, rng: Stream, rows: int, columns: int) -> Floats:
        if self.family == "gaussian":
            return normal(rng, rows, columns, self.scale)
        if self.family == "laplace":
            return laplace(rng, rows, columns) * self.scale
        if self.family == "student_t":
            return student_t(rng, rows, columns, self.df) * self.scale
        edges = np.cumsum(self.mixture)[:-1] / sum(self.mixture)
        chosen = np.searchsorted(edges, uniform(rng, rows, columns))
        draws = [Noise(name, self.scale, self.df)(rng, rows, columns) for name in FAMILIES]
        return np.choose(chosen, draws)


def resolve_noise(rng: Stream, prior: Prior) -> Noise:
    """Section 7.2, with γ_σ from section 2."""
    mechanism = prior.mechanism
    family: str = mechanism.noise_family
    mixture = tuple(getattr(mechanism.noise_mixture, name) for name in FAMILIES)
    if family == "mixture" and mechanism.mixture_scope == "dataset":
        family = rng.choices(FAMILIES, mixture)[0]
    multiplier = 2 ** (prior.shift.variance_scale / 2)
    return Noise(family, mechanism.noise_scale, mechanism.student_df, mixture, multiplier)
