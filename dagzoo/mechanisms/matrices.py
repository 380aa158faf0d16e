"""Random weights and the five kinds of random matrix.

A kind draws `count` matrices of `rows` × `columns` at once, stacked on top of each other.
"""

import math

import numpy as np

from dagzoo.kernels.compiling import Floats, f32, inlined, intp, kernel, u64
from dagzoo.kernels.elementary import LOG2_E, clip, exp2, log2
from dagzoo.kernels.hashing import derive, index_at, log_uniform_at, uniform_at
from dagzoo.kernels.noise import MULTIPLIER, Law, noise
from dagzoo.kernels.streams import Stream
from dagzoo.mechanisms.activations import apply_activation, pick_activation

PLAIN, WEIGHTED, SPECTRAL, KERNEL, ACTIVATED = KINDS = range(5)


@kernel
def random_weights(key: int, law: Law, width: int, rows: int, count: int) -> Floats:
    """`count` × `rows` rows of weights that sum to one; each `rows` share a decay and a spread."""
    out = noise(derive(key, 0), law, count * rows, width)
    flat, least = out.ravel(), 0.1 / math.log(width + 1)
    log_ranks, shuffled = np.empty(width, np.float32), np.empty(rows * width, np.float32)
    for k in range(width):
        log_ranks[k] = log2(f32(k + 1))
    for group in range(count):
        decay = log_uniform_at(key, out.size + 2 * group, least, 6.0)
        sigma = log_uniform_at(key, out.size + 2 * group + 1, 1e-4, 10.0)
        sigma *= f32(law[MULTIPLIER] * LOG2_E)
        # Shuffling the ranks is permuting the weights, as ε is exchangeable.
        for row in range(rows):
            start = u64(row * width)
            for k in range(width):
                other = start + index_at(key, (group * rows + row) * width + k, k + 1)
                shuffled[start + u64(k)] = shuffled[other]
                shuffled[other] = log_ranks[k]
        block = flat[group * shuffled.size :]
        for i in range(shuffled.size):
            logit = sigma * block[i] - decay * shuffled[i]
            block[i] = exp2(clip(logit, f32(-60 * LOG2_E), f32(60 * LOG2_E)))
    for row in range(len(out)):
        total = f32(0)
        for k in range(width):
            total += out[row, k]
        share = f32(1) / total
        for k in range(width):
            out[row, k] = np.fmax(out[row, k] * share, f32(1e-12))
    return out


@inlined
def _multiply_out(left: Floats, weights: Floats, right: Floats, out: Floats) -> None:
    """A diag(w) B for each matrix of the stack."""
    count, inner = weights.shape
    for i in range(len(out)):
        group, row = i // (len(out) // count), out[i]
        for j in range(row.size):
            row[j] = 0
        for k in range(inner):
            factor, term = left[i, k] * weights[group, k], right[group * inner + k]
            for j in range(row.size):
                row[j] += factor * term[j]


@inlined
def _signed_kernel(key: int, u: Floats, v: Floats, out: Floats) -> None:
    """±exp(−g‖u_i − v_j‖) for each matrix of the stack."""
    count = len(v) // 3
    rows = len(out) // count
    for group in range(count):
        rate = f32(LOG2_E) * log_uniform_at(key, out.size + group, 0.1, 10.0)
        xs, ys, zs = v[3 * group], v[3 * group + 1], v[3 * group + 2]
        for i in range(group * rows, (group + 1) * rows):
            x, y, z, row = u[i, 0], u[i, 1], u[i, 2], out[i]
            for j in range(row.size):
                dx, dy, dz = xs[j] - x, ys[j] - y, zs[j] - z
                row[j] = rate * rate * (dx * dx + dy * dy + dz * dz)
    flat = out.ravel()
    for i in range(flat.size):
        flat[i] = math.copysign(exp2(-np.sqrt(flat[i])), uniform_at(key, i) - f32(0.5))


@kernel
def finish(key: int, law: Law, matrix: Floats) -> Floats:
    """Add 10⁻⁶ε and scale rows to unit norm, in place."""
    rows, columns = matrix.shape
    flat, eps = matrix.ravel(), noise(key, law, rows, columns).ravel()
    for i in range(flat.size):
        flat[i] += f32(1e-6) * eps[i]
    for i in range(rows):
        squares = f32(1e-36)
        for j in range(columns):
            squares += matrix[i, j] * matrix[i, j]
        factor = f32(1) / np.sqrt(squares)
        for j in range(columns):
            matrix[i, j] *= factor
    return matrix


@kernel
def base_matrix(key: int, law: Law, kind: int, rows: int, columns: int, count: int) -> Floats:
    """Finished matrices of one of the first four kinds."""
    first, second, third = derive(key, 0), derive(key, 1), derive(key, 2)
    if kind in (PLAIN, WEIGHTED):
        out = noise(first, law, count * rows, columns)
    else:
        out = np.empty((count * rows, columns), np.float32)
    if kind == WEIGHTED:
        flat, weights = out.ravel(), random_weights(second, law, columns, rows, count).ravel()
        for i in range(flat.size):
            flat[i] *= weights[i]
    elif kind != PLAIN:
        inner = min(rows, columns) if kind == SPECTRAL else 3
        left = noise(first, law, count * rows, inner)
        right = noise(second, law, count * inner, columns)
        if kind == SPECTRAL:
            _multiply_out(left, random_weights(third, law, inner, intp(1), count), right, out)
        else:
            _signed_kernel(third, left, right, out)
    return finish(derive(key, 3), law, out)


@kernel
def _perturb_transposed(key: int, law: Law, image: Floats) -> Floats:
    columns, rows = image.shape
    out = noise(key, law, rows, columns)
    for i in range(rows):
        for j in range(columns):
            # No activation gives NaN on entries in [-1, 1], so clipping is all of sanitising.
            out[i, j] = f32(1e-3) * out[i, j] + min(image[j, i], f32(1e6))
    return out


def activated_matrix(rng: Stream, law: Law, rows: int, columns: int, count: int) -> Floats:
    base = base_matrix(rng.key(), law, rng.pick(KINDS[:ACTIVATED]), rows, columns, count)
    image = apply_activation(rng, pick_activation(rng), base.T.copy())
    return finish(rng.key(), law, _perturb_transposed(rng.key(), law, image))


def random_matrix(rng: Stream, law: Law, rows: int, columns: int, count: int = 1) -> Floats:
    """`count` stacked matrices of one random kind."""
    kind = rng.pick(KINDS)
    if kind == ACTIVATED:
        return activated_matrix(rng, law, rows, columns, count)
    return base_matrix(rng.key(), law, kind, rows, columns, count)
