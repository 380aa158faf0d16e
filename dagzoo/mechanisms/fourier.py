"""Section 5.6: a Gaussian process, by random Fourier features."""

import math

import numpy as np

from dagzoo.kernels.compiling import Floats, f32, kernel
from dagzoo.kernels.elementary import cos_turns, exp2, log2
from dagzoo.kernels.hashing import log_uniform_at, uniform_at
from dagzoo.kernels.noise import Law, noise
from dagzoo.kernels.streams import Stream
from dagzoo.mechanisms.matrices import random_weights

FEATURES = 256  # P
STANDARD, MULTISCALE, PERIODIC = VARIANTS = range(3)


@kernel
def signed_radii(key: int, tail: float, columns: int) -> Floats:
    """±ρ, where ρ = (1 − u)^(1 / (1 − a)) − 1 and a is `tail`: the axis-aligned Ω."""
    omega = np.empty((FEATURES, columns), np.float32)
    flat, exponent = omega.ravel(), f32(1 / (1 - tail))
    for i in range(flat.size):
        flat[i] = f32(2) * uniform_at(key, i) - f32(1)  # its sign and its size are independent
    for i in range(flat.size):
        flat[i] = math.copysign(exp2(log2(abs(flat[i])) * exponent) - f32(1), flat[i])
    return omega


@kernel
def _stretch(omega: Floats, radii: Floats, alpha: float, weights: Floats) -> None:
    """Give each row of Ω its radius, then multiply by α diag(w)."""
    for p in range(FEATURES):
        squares = f32(1e-36)
        for q in range(omega.shape[1]):
            squares += omega[p, q] * omega[p, q]
        factor = f32(alpha) * radii[p, 0] / np.sqrt(squares)
        for q in range(omega.shape[1]):
            omega[p, q] *= factor * weights[0, q]


def projected_frequencies(rng: Stream, law: Law, tail: float, columns: int) -> Floats:
    """Ω α diag(w) A, which projects the frequencies once and not every row."""
    omega = noise(rng.key(), law, FEATURES, columns)
    weights = random_weights(rng.key(), law, columns, 1, 1)
    _stretch(omega, signed_radii(rng.key(), tail, 1), rng.log_uniform(0.5, 10), weights)
    return omega.dot(noise(rng.key(), law, columns, columns))  # type: ignore[no-any-return]


@kernel
def to_features(key: int, variant: int, theta: Floats) -> None:
    """θ → Φ / √P, in place."""
    low = log_uniform_at(key, 2 * FEATURES, 0.35, 1.0)
    high = log_uniform_at(key, 2 * FEATURES + 1, 1.5, 6.0)
    for p in range(FEATURES):
        phase, rate, height = uniform_at(key, p), f32(1), f32(FEATURES**-0.5)  # b is in turns
        if variant == MULTISCALE:
            rate = low if p < FEATURES // 2 else high
        elif variant == PERIODIC:
            # (cos(hθ + b) + sin(hθ − b)) / √2 = √2 cos(b + π/4) cos(hθ − π/4): one cosine a cell.
            rate = np.ceil(f32(5) * uniform_at(key, FEATURES + p))
            height *= f32(math.sqrt(2)) * cos_turns(phase + f32(1 / 8))
            phase = f32(-1 / 8)
        rate *= f32(1 / (2 * math.pi))
        for i in range(theta.shape[1]):
            theta[p, i] = height * cos_turns(theta[p, i] * rate + phase)


def gp(rng: Stream, law: Law, x: Floats, width: int) -> Floats:
    tail = rng.log_uniform(2, 20)
    if rng.random() < 0.5:
        theta = signed_radii(rng.key(), tail, len(x)).dot(x)
    else:
        theta = projected_frequencies(rng, law, tail, len(x)).dot(x)
    to_features(rng.key(), rng.pick(VARIANTS), theta)
    return noise(rng.key(), law, width, FEATURES).dot(theta)  # type: ignore[no-any-return]
