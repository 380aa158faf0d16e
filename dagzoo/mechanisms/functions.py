"""The simple mechanism families of section 5.

Each maps a standardised state x, which it leaves unchanged, to a new (width, rows) state, and has
the name of its weight in `prior.Families`.
"""

import numpy as np

from dagzoo.kernels.compiling import Floats, f32, intp, kernel, u32
from dagzoo.kernels.elementary import clip, power
from dagzoo.kernels.hashing import index_at, uniform_at
from dagzoo.kernels.noise import Law, distinct, noise
from dagzoo.kernels.primitives import FLOOR, distances, lowest, random_centres, softmax
from dagzoo.kernels.streams import Stream
from dagzoo.mechanisms.activations import activate, pick_activation
from dagzoo.mechanisms.fourier import gp as gp
from dagzoo.mechanisms.matrices import random_matrix

QUADRATIC_COLUMNS = 20
MAX_TREE_DEPTH = 7


def linear(rng: Stream, law: Law, x: Floats, width: int) -> Floats:
    return random_matrix(rng, law, width, len(x)).dot(x)  # type: ignore[no-any-return]


@kernel
def _expand(x: Floats, forms: Floats) -> tuple[Floats, Floats]:
    """Each product of two of [x, 1] once, and its coefficient M_ab + M_ba in every form."""
    columns, rows = x.shape
    size, term = columns + 1, 0
    monomials = np.empty((size * (size + 1) // 2, rows), np.float32)
    coefficients = np.empty((len(forms) // size, len(monomials)), np.float32)
    for a in range(size):
        for b in range(a, size):
            if b < columns:
                for i in range(rows):
                    monomials[term, i] = x[a, i] * x[b, i]
            else:
                for i in range(rows):
                    monomials[term, i] = x[a, i] if a < columns else f32(1)
            for t in range(len(coefficients)):
                mirror = forms[t * size + b, a] if a != b else f32(0)
                coefficients[t, term] = forms[t * size + a, b] + mirror
            term += 1
    return coefficients, monomials


def quadratic(rng: Stream, law: Law, x: Floats, width: int) -> Floats:
    if len(x) > QUADRATIC_COLUMNS:
        x = x.take(distinct(rng.key(), QUADRATIC_COLUMNS, len(x)), 0)
    coefficients, monomials = _expand(x, random_matrix(rng, law, len(x) + 1, len(x) + 1, width))
    return coefficients.dot(monomials)  # type: ignore[no-any-return]


def nn(rng: Stream, law: Law, x: Floats, width: int) -> Floats:
    layers, hidden = rng.integer(1, 3), int(rng.log_uniform(1, 127))
    if rng.random() < 0.5:
        x = activate(rng, pick_activation(rng), x.copy())
    for _ in range(layers - 1):
        x = activate(rng, pick_activation(rng), linear(rng, law, x, hidden))
    x = linear(rng, law, x, width)
    return activate(rng, pick_activation(rng), x) if rng.random() < 0.5 else x


@kernel
def oblivious_trees(key: int, leaf_key: int, law: Law, x: Floats, trees: int, width: int) -> Floats:
    columns, rows = x.shape
    cumulative, total = np.empty(columns, np.float32), f32(0)
    for q in range(columns):
        total += f32(1e-30)  # an input of constant columns splits on any
        for i in range(rows):
            total += x[q, i] * x[q, i]
        cumulative[q] = total
    size = intp(0)
    for t in range(trees):
        size += 2 << intp(index_at(key, t, MAX_TREE_DEPTH))
    values = noise(leaf_key, law, width, size)
    # Four trees are looked up in each pass over the output. Spare places point at the first leaf.
    leaves, first, draw = np.empty(((trees + 3) // 4 * 4, rows), np.uint32), 0, trees
    for t in range(len(leaves)):
        depth = 1 + intp(index_at(key, t, MAX_TREE_DEPTH)) if t < trees else 0
        for i in range(rows):
            leaves[t, i] = first if depth else 0
        for level in range(depth):
            mass, q = total * uniform_at(key, draw), 0
            while q < columns - 1 and cumulative[q] < mass:
                q += 1
            column, bit = x[q], u32(1 << level)
            threshold = column[index_at(key, draw + 1, rows)]
            for i in range(rows):
                leaves[t, i] += bit if column[i] > threshold else u32(0)
            draw += 2
        first += 1 << depth
    out = np.empty((width, rows), np.float32)
    for channel in range(width):
        value, row = values[channel], out[channel]
        spare = f32(trees - len(leaves)) * value[0]
        for i in range(rows):
            row[i] = spare
        for t in range(0, len(leaves), 4):
            a, b, c, d = leaves[t], leaves[t + 1], leaves[t + 2], leaves[t + 3]
            for i in range(rows):
                row[i] += value[a[i]] + value[b[i]] + value[c[i]] + value[d[i]]
        for i in range(rows):
            row[i] *= f32(1 / trees)
    return out


def tree(rng: Stream, law: Law, x: Floats, width: int) -> Floats:
    return oblivious_trees(rng.key(), rng.key(), law, x, int(rng.log_uniform(1, 32)), width)


def discretization(rng: Stream, law: Law, x: Floats, width: int) -> Floats:
    centres = random_centres(rng.key(), x, int(rng.log_uniform(2, 128)))
    nearest = lowest(distances(x, centres, rng.log_uniform(0.5, 4)))
    return linear(rng, law, centres, width).take(nearest, 1)


@kernel
def _add_random_rows(key: int, x: Floats, centres: Floats) -> None:
    for k in range(centres.shape[1]):
        row = index_at(key, k, x.shape[1])
        for q in range(len(x)):
            centres[q, k] += x[q, row]


@kernel
def _em_logits(sums: Floats, eps: Floats, p: float, q: float) -> None:
    """Σ|x − c|^p → −ln σ − (d / σ)^q, in place; the rest of ½ ln 2πσ² is the same for all."""
    for k in range(len(sums)):
        log_sigma = clip(0.1 * eps[0, k], np.log(FLOOR), -np.log(FLOOR))
        offset, factor = f32(log_sigma), f32(np.exp(-q * log_sigma))
        for i in range(sums.shape[1]):
            sums[k, i] = -offset - factor * power(sums[k, i], q / p)


def em(rng: Stream, law: Law, x: Floats, width: int) -> Floats:
    count = int(rng.log_uniform(2, max(16, 2 * width)))
    p, q = rng.log_uniform(1, 4), rng.log_uniform(1, 2)
    centres = noise(rng.key(), law, len(x), count)
    _add_random_rows(rng.key(), x, centres)
    logits = distances(x, centres, p)
    _em_logits(logits, noise(rng.key(), law, 1, count), p, q)
    return linear(rng, law, softmax(logits), width)
