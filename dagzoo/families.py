"""The seven simple mechanism families of section 5.

Each maps a standardised state x, which it leaves unchanged, to a new (width, rows) state.
"""

import math

import numpy as np

from dagzoo.activations import activate, pick_activation
from dagzoo.matrices import random_matrix, random_weights
from dagzoo.noise import Noise, distinct, uniform
from dagzoo.primitives import FLOOR, distances, lowest, raise_to, softmax
from dagzoo.simd import Floats, Indices, cos_turns, f32, index_at, kernel, u32, uniform_at
from dagzoo.streams import Stream

FOURIER_FEATURES = 256  # P
QUADRATIC_COLUMNS = 20
GP_VARIANTS = ("standard", "multiscale", "periodic")


def linear(rng: Stream, noise: Noise, x: Floats, width: int) -> Floats:
    return random_matrix(rng, noise, width, len(x)).dot(x)  # type: ignore[no-any-return]


@kernel
def _fill_monomials(x: Floats, forms: Floats, monomials: Floats, coefficients: Floats) -> None:
    """Each product of two of [x, 1] once, with its coefficient M_ab + M_ba in every form."""
    size, term = len(x) + 1, 0
    for a in range(size):
        for b in range(a, size):
            if b < len(x):
                for i in range(x.shape[1]):
                    monomials[term, i] = x[a, i] * x[b, i]
            else:
                for i in range(x.shape[1]):
                    monomials[term, i] = x[a, i] if a < len(x) else f32(1)
            for t in range(len(coefficients)):
                mirror = forms[t * size + b, a] if a != b else f32(0)
                coefficients[t, term] = forms[t * size + a, b] + mirror
            term += 1


def quadratic(rng: Stream, noise: Noise, x: Floats, width: int) -> Floats:
    if len(x) > QUADRATIC_COLUMNS:
        x = x.take(distinct(rng, QUADRATIC_COLUMNS, len(x)), 0)
    size = len(x) + 1
    terms = size * (size + 1) // 2
    monomials, coefficients = np.empty((terms, x.shape[1]), f32), np.empty((width, terms), f32)
    _fill_monomials(x, random_matrix(rng, noise, size, size, width), monomials, coefficients)
    return coefficients.dot(monomials)  # type: ignore[no-any-return]


def nn(rng: Stream, noise: Noise, x: Floats, width: int) -> Floats:
    layers, hidden = rng.integer(1, 3), int(rng.log_uniform(1, 127))
    if rng.random() < 0.5:
        x = activate(rng, pick_activation(rng), x.copy())
    for _ in range(layers - 1):
        x = activate(rng, pick_activation(rng), linear(rng, noise, x, hidden))
    x = linear(rng, noise, x, width)
    return activate(rng, pick_activation(rng), x) if rng.random() < 0.5 else x


@kernel
def _add_trees(key: int, x: Floats, depths: Indices, leaves: Floats, out: Floats) -> None:
    columns, rows = x.shape
    cumulative, total = np.empty(columns, np.float32), f32(0)
    for q in range(columns):
        total += f32(1e-30)  # an input of constant columns splits on any
        for i in range(rows):
            total += x[q, i] * x[q, i]
        cumulative[q] = total
    leaf, first, draw = np.empty(rows, np.uint32), 0, 0
    for depth in depths:
        for i in range(rows):
            leaf[i] = first
        for level in range(depth):
            mass, q = total * uniform_at(key, draw), 0
            while q < columns - 1 and cumulative[q] < mass:
                q += 1
            column, bit = x[q], u32(1 << level)
            threshold = column[index_at(key, draw + 1, rows)]
            for i in range(rows):
                leaf[i] += bit if column[i] > threshold else u32(0)
            draw += 2
        for channel in range(len(out)):
            for i in range(rows):
                out[channel, i] += leaves[channel, leaf[i]]
        first += 1 << depth


def tree(rng: Stream, noise: Noise, x: Floats, width: int) -> Floats:
    depths = [rng.integer(1, 7) for _ in range(int(rng.log_uniform(1, 32)))]
    leaves = noise(rng, width, sum([1 << depth for depth in depths]))
    out = np.zeros((width, x.shape[1]), f32)
    _add_trees(rng.key(), x, np.array(depths, np.intp), leaves, out)
    out /= len(depths)
    return out


def discretization(rng: Stream, noise: Noise, x: Floats, width: int) -> Floats:
    rows = x.shape[1]
    centres = x.take(distinct(rng, min(int(rng.log_uniform(2, 128)), rows), rows), 1)
    nearest = lowest(distances(x, centres, rng.log_uniform(0.5, 4)))
    return linear(rng, noise, centres, width).take(nearest, 1)


def radii(rng: Stream, tail: float, rows: int, columns: int) -> Floats:
    """ρ = (1 − u)^(1 / (1 − a)) − 1."""
    rho = uniform(rng, rows, columns)
    raise_to(rho, 1 / (1 - tail))
    rho -= 1
    return rho


def axis_frequencies(rng: Stream, noise: Noise, tail: float, columns: int) -> Floats:
    rho = radii(rng, tail, FOURIER_FEATURES, columns)
    rho *= np.sign(uniform(rng, FOURIER_FEATURES, columns) - 0.5)
    return rho


def projected_frequencies(rng: Stream, noise: Noise, tail: float, columns: int) -> Floats:
    """Ω α diag(w) A, which projects the frequencies once and not every row."""
    omega = noise(rng, FOURIER_FEATURES, columns)
    lengths = np.sqrt(np.einsum("pq,pq->p", omega, omega))[:, None] + 1e-30
    omega *= radii(rng, tail, FOURIER_FEATURES, 1) * rng.log_uniform(0.5, 10) / lengths
    projection = noise(rng, columns, columns)
    projection *= random_weights(rng, noise, columns).T
    return omega.dot(projection)  # type: ignore[no-any-return]


@kernel
def _cosines(theta: Floats, rates: Floats, phases: Floats) -> None:
    for p in range(len(theta)):
        rate, phase = rates[0, p] * f32(1 / (2 * math.pi)), phases[0, p]
        for i in range(theta.shape[1]):
            theta[p, i] = cos_turns(theta[p, i] * rate + phase)


def fourier_readout(rng: Stream, variant: str, theta: Floats, readout: Floats) -> Floats:
    """V Φ / √P, overwriting θ and V."""
    phases = uniform(rng, 1, FOURIER_FEATURES)  # b, in turns
    rates = np.ones((1, FOURIER_FEATURES), f32)
    if variant == "multiscale":
        rates[0, : FOURIER_FEATURES // 2] = rng.log_uniform(0.35, 1)
        rates[0, FOURIER_FEATURES // 2 :] = rng.log_uniform(1.5, 6)
    elif variant == "periodic":
        # (cos(hθ + b) + sin(hθ − b)) / √2 = √2 cos(b + π/4) cos(hθ − π/4), with one cosine a cell.
        rates = np.ceil(5 * uniform(rng, 1, FOURIER_FEATURES))
        readout *= math.sqrt(2) * np.cos(2 * math.pi * phases + math.pi / 4)
        phases.fill(-1 / 8)
    _cosines(theta, rates, phases)
    readout /= math.sqrt(FOURIER_FEATURES)
    return readout.dot(theta)  # type: ignore[no-any-return]


def gp(rng: Stream, noise: Noise, x: Floats, width: int) -> Floats:
    branch = rng.pick((axis_frequencies, projected_frequencies))
    omega = branch(rng, noise, rng.log_uniform(2, 20), len(x))
    readout = noise(rng, width, FOURIER_FEATURES)
    return fourier_readout(rng, rng.pick(GP_VARIANTS), omega.dot(x), readout)


def assignments(x: Floats, centres: Floats, sigma: Floats, p: float, q: float) -> Floats:
    """The probability of each centre for each row."""
    logits = distances(x, centres, p)
    raise_to(logits, q / p)
    logits *= -(sigma**-q)
    logits -= np.log(sigma)  # the rest of ½ log 2πσ² is the same for every centre
    return softmax(logits)


def em(rng: Stream, noise: Noise, x: Floats, width: int) -> Floats:
    count = int(rng.log_uniform(2, max(16, 2 * width)))
    centres = noise(rng, len(x), count)
    centres += x.take((uniform(rng, 1, count)[0] * x.shape[1]).astype(np.intp), 1, mode="clip")
    sigma = np.minimum(np.maximum(np.exp(0.1 * noise(rng, count, 1)), FLOOR), 1 / FLOOR)
    p, q = rng.log_uniform(1, 4), rng.log_uniform(1, 2)
    return linear(rng, noise, assignments(x, centres, sigma, p, q), width)


SIMPLE = {f.__name__: f for f in (nn, tree, discretization, gp, linear, quadratic, em)}
