"""Random weights and the five kinds of random matrix.

A kind draws `count` matrices of `rows` × `columns` at once, stacked on top of each other.
"""

import math

import numpy as np

from dagzoo.activations import apply_activation, pick_activation
from dagzoo.noise import Noise
from dagzoo.simd import LOG2_E, Floats, clip, exp2, f32, index_at, kernel, log2, uniform_at
from dagzoo.streams import Stream

_LOG2_RANKS = np.log2(np.arange(1, 2**16), dtype=f32)  # wider than any admissible latent state


@kernel
def _fill_weights(
    key: int, multiplier: float, rows: int, log2_ranks: Floats, eps: Floats, out: Floats
) -> None:
    width = out.shape[1]
    flat, flat_eps = out.ravel(), eps.ravel()
    least = 0.1 / math.log(width + 1)
    for group in range(len(out) // rows):
        decay = f32(least * (6 / least) ** uniform_at(key, out.size + 2 * group))
        sigma = f32(1e-4 * 1e5 ** uniform_at(key, out.size + 2 * group + 1) * multiplier * LOG2_E)
        # Shuffling the ranks is permuting the weights, as ε is exchangeable.
        for row in range(group * rows, (group + 1) * rows):
            for k in range(width):
                other = index_at(key, row * width + k, k + 1)
                out[row, k] = out[row, other]
                out[row, other] = log2_ranks[k]
        block = flat[group * rows * width : (group + 1) * rows * width]
        block_eps = flat_eps[group * rows * width :]
        for i in range(block.size):
            logit = sigma * block_eps[i] - decay * block[i]
            block[i] = exp2(clip(logit, f32(-60 * LOG2_E), f32(60 * LOG2_E)))
    for weights in out:
        total = f32(0)
        for k in range(width):
            total += weights[k]
        for k in range(width):
            weights[k] = max(weights[k] / total, f32(1e-12))


def random_weights(rng: Stream, noise: Noise, width: int, rows: int = 1, count: int = 1) -> Floats:
    """Rows of positive weights that sum to one; each `rows` of them share a decay and a spread."""
    out = np.empty((count * rows, width), f32)
    eps = noise(rng, count * rows, width)
    _fill_weights(rng.key(), noise.multiplier, rows, _LOG2_RANKS, eps, out)
    return out


def plain(rng: Stream, noise: Noise, rows: int, columns: int, count: int) -> Floats:
    return noise(rng, count * rows, columns)


def weighted(rng: Stream, noise: Noise, rows: int, columns: int, count: int) -> Floats:
    matrix = noise(rng, count * rows, columns)
    matrix *= random_weights(rng, noise, columns, rows, count)
    return matrix


def spectral(rng: Stream, noise: Noise, rows: int, columns: int, count: int) -> Floats:
    inner = min(rows, columns)
    left = noise(rng, count * rows, inner).reshape(count, rows, inner)
    right = noise(rng, count * inner, columns).reshape(count, inner, columns)
    left *= random_weights(rng, noise, inner, 1, count)[:, None]
    return (left @ right).reshape(-1, columns)


@kernel
def _fill_kernel(key: int, count: int, u: Floats, v: Floats, out: Floats) -> None:
    rows, columns = len(out) // count, out.shape[1]
    for group in range(count):
        rate = f32(0.1 * LOG2_E) * exp2(log2(f32(100)) * uniform_at(key, out.size + group))
        xs, ys, zs = v[3 * group], v[3 * group + 1], v[3 * group + 2]
        for i in range(group * rows, (group + 1) * rows):
            x, y, z = u[i, 0], u[i, 1], u[i, 2]
            for j in range(columns):
                dx, dy, dz = xs[j] - x, ys[j] - y, zs[j] - z
                value = exp2(-rate * np.sqrt(dx * dx + dy * dy + dz * dz))
                out[i, j] = value if uniform_at(key, i * columns + j) < f32(0.5) else -value


def signed_kernel(rng: Stream, noise: Noise, rows: int, columns: int, count: int) -> Floats:
    out = np.empty((count * rows, columns), f32)
    u, v = noise(rng, count * rows, 3), noise(rng, count * 3, columns)
    _fill_kernel(rng.key(), count, u, v, out)
    return out


def activated(rng: Stream, noise: Noise, rows: int, columns: int, count: int) -> Floats:
    base = finish(rng, noise, rng.pick(KINDS[:4])(rng, noise, rows, columns, count))
    # No activation gives NaN on entries in [-1, 1], so clipping is all of sanitising.
    image = apply_activation(rng, pick_activation(rng), base.T.copy())
    matrix = noise(rng, count * rows, columns)
    matrix *= 1e-3
    matrix += np.minimum(image, 1e6).T
    return matrix


KINDS = (plain, weighted, spectral, signed_kernel, activated)


@kernel
def _finish(matrix: Floats, eps: Floats) -> None:
    for i in range(matrix.shape[0]):
        squares = f32(0)
        for j in range(matrix.shape[1]):
            matrix[i, j] += f32(1e-6) * eps[i, j]
            squares += matrix[i, j] * matrix[i, j]
        factor = f32(1) / max(np.sqrt(squares), f32(1e-18))
        for j in range(matrix.shape[1]):
            matrix[i, j] *= factor


def finish(rng: Stream, noise: Noise, matrix: Floats) -> Floats:
    """Add 10⁻⁶ε and scale rows to unit norm."""
    _finish(matrix, noise(rng, *matrix.shape))
    return matrix


def random_matrix(rng: Stream, noise: Noise, rows: int, columns: int, count: int = 1) -> Floats:
    """`count` stacked matrices of one random kind."""
    return finish(rng, noise, rng.pick(KINDS)(rng, noise, rows, columns, count))
