"""Arrays of random draws, each made from one key, and the noise ε of section 7."""

import math
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dagzoo.kernels.compiling import Floats, Indices, f32, inlined, intp, kernel
from dagzoo.kernels.elementary import LN_2, cos_turns, exp2, log2
from dagzoo.kernels.hashing import index_at, uniform_at
from dagzoo.kernels.streams import Stream
from dagzoo.prior import Prior

FAMILIES = ("gaussian", "laplace", "student_t")

# A noise law is an array, which reaches a kernel fastest. GAUSSIAN and LAPLACE are the shares of
# the elements that come from those families; the rest are Student's t.
Law = NDArray[np.float64]
GAUSSIAN, LAPLACE, DF, SCALE, MULTIPLIER = range(5)


@kernel
def uniform(key: int, rows: int, columns: int) -> Floats:
    """Uniform on (0, 1), ends excluded."""
    out = np.empty((rows, columns), np.float32)
    flat = out.ravel()
    for i in range(flat.size):
        flat[i] = uniform_at(key, i)
    return out


@kernel
def normal(key: int, rows: int, columns: int, scale: float) -> Floats:
    """Gaussian, by the Box-Muller transform."""
    size = rows * columns
    # Whole vectors: a scalar remainder costs more than the spare draws.
    half = (size + 15) // 16 * 8
    flat = np.empty(2 * half, np.float32)
    first, second = flat[:half], flat[half:]
    for i in range(flat.size):
        flat[i] = uniform_at(key, i)
    for i in range(half):
        first[i] = f32(scale) * np.sqrt(f32(-2 * LN_2) * log2(first[i]))
    for i in range(half):
        angle = second[i]
        second[i] = first[i] * cos_turns(angle - f32(0.25))
        first[i] *= cos_turns(angle)
    return flat[:size].reshape(rows, columns)


@inlined
def gumbel_at(key: int, counter: int) -> Any:
    return f32(-LN_2) * log2(f32(-LN_2) * log2(uniform_at(key, counter)))


@kernel
def gumbel(key: int, rows: int, columns: int) -> Floats:
    out = np.empty((rows, columns), np.float32)
    flat = out.ravel()
    for i in range(flat.size):
        flat[i] = gumbel_at(key, i)
    return out


@kernel
def noise(key: int, law: Law, rows: int, columns: int) -> Floats:
    """ε. Student's t is by Bailey's polar method, which has the law of Z / √(χ²/ν)."""
    out = normal(key, rows, columns, law[SCALE])
    if law[GAUSSIAN] < 1:
        flat, df, scale = out.ravel(), f32(law[DF]), f32(law[SCALE])
        gaussian_below, laplace_below = f32(law[GAUSSIAN]), f32(law[GAUSSIAN] + law[LAPLACE])
        for i in range(flat.size):
            first = 3 * i + flat.size + 16  # past the counters that `normal` used
            u, angle = uniform_at(key, first), uniform_at(key, first + 1)
            laplace = math.copysign(f32(LN_2) * log2(f32(2) * min(u, f32(1) - u)), u - f32(0.5))
            student = np.sqrt(df * abs(exp2(log2(u) * f32(-2) / df) - f32(1))) * cos_turns(angle)
            family = uniform_at(key, first + 2)
            heavy = scale * (laplace if family < laplace_below else student)
            flat[i] = flat[i] if family < gaussian_below else heavy
    return out


@kernel
def distinct(key: int, count: int, population: int) -> Indices:
    """`count` different indices below `population`, in random order."""
    out = np.empty(population, np.intp)
    for i in range(population):
        out[i] = i
    for i in range(count):
        j = i + intp(index_at(key, i, population - i))
        out[i], out[j] = out[j], out[i]
    return out[:count]


def resolve_noise(rng: Stream, prior: Prior) -> tuple[str, Law]:
    """A dataset's noise family and law (section 7.2), with γ_σ from section 2."""
    mechanism = prior.mechanism
    family: str = mechanism.noise_family
    weights = [getattr(mechanism.noise_mixture, name) for name in FAMILIES]
    if family == "mixture" and mechanism.mixture_scope == "dataset":
        family = rng.weighted(FAMILIES, list(accumulate(weights)))
    if family != "mixture":
        weights = [name == family for name in FAMILIES]
    shares = weights[GAUSSIAN] / sum(weights), weights[LAPLACE] / sum(weights)
    multiplier = 2 ** (prior.shift.variance_scale / 2)
    return family, np.array([*shares, mechanism.student_df, mechanism.noise_scale, multiplier])
