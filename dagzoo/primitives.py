"""Kernels that several formulas share. States are (columns, rows), and change in place."""

import numpy as np

from dagzoo.simd import LOG2_E, Floats, Indices, clip, exp2, f32, kernel, log2, power

FLOOR = 1e-6


@kernel
def standardize(x: Floats, gain: float, origin: int) -> None:
    """Sanitise; then gain · (x − centre) / max(sample deviation, 10⁻⁶), column by column.

    The centre is the value in row `origin`, or the mean if `origin` is negative.
    """
    rows = x.shape[1]
    for column in x:
        for i in range(rows):
            value = column[i]
            column[i] = clip(value, f32(-1e6), f32(1e6)) if value == value else f32(0)
        # Measuring from the first value makes a constant column exactly zero.
        first, total, squares = column[0], f32(0), f32(0)
        for i in range(rows):
            column[i] -= first
            total += column[i]
        mean = total / f32(rows)
        for i in range(rows):
            squares += (column[i] - mean) * (column[i] - mean)
        factor = f32(gain) / max(np.sqrt(squares / f32(rows - 1)), f32(FLOOR))
        centre = mean if origin < 0 else column[origin]
        for i in range(rows):
            column[i] = (column[i] - centre) * factor


def standardized(x: Floats) -> Floats:
    """x itself, sanitised and standardised."""
    standardize(x, 1.0, -1)
    return x


@kernel
def raise_to(x: Floats, exponent: float) -> None:
    """max(x, 0) to a power."""
    flat = x.ravel()
    for i in range(flat.size):
        flat[i] = power(flat[i], exponent)


@kernel
def _fill_distances(x: Floats, centres: Floats, p: float, out: Floats) -> None:
    exponent = f32(p)
    for k in range(centres.shape[1]):
        for q in range(x.shape[0]):
            centre = centres[q, k]
            for i in range(x.shape[1]):
                out[k, i] += exp2(exponent * log2(abs(x[q, i] - centre)))


def distances(x: Floats, centres: Floats, p: float) -> Floats:
    """Σ_q |x_qi − c_qk|^p, as (centres, rows)."""
    out = np.zeros((centres.shape[1], x.shape[1]), f32)
    _fill_distances(x, centres, p, out)
    return out


@kernel
def _fill_lowest(costs: Floats, least: Floats, out: Indices) -> None:
    for k in range(1, costs.shape[0]):
        for i in range(costs.shape[1]):
            lower = costs[k, i] < least[0, i]
            out[i] += (k - out[i]) * lower
            least[0, i] = min(costs[k, i], least[0, i])


def lowest(costs: Floats) -> Indices:
    """The arg min over columns for each row; numpy's transposes first, and is far slower."""
    out = np.zeros(costs.shape[1], np.intp)
    _fill_lowest(costs, costs[:1].copy(), out)
    return out


@kernel
def _exponentiate(x: Floats, top: Floats, total: Floats) -> None:
    for column in x:
        for i in range(column.size):
            top[0, i] = max(top[0, i], column[i])
    for column in x:
        for i in range(column.size):
            column[i] = exp2(f32(LOG2_E) * max(column[i] - top[0, i], f32(-60)))
            total[0, i] += column[i]


def softmax(x: Floats) -> Floats:
    """x itself, after a softmax across each row's columns."""
    total = np.zeros((1, x.shape[1]), f32)
    _exponentiate(x, x[:1].copy(), total)
    x /= total
    return x
