"""Kernels that several formulas share. States are (columns, rows)."""

import numpy as np

from dagzoo.kernels.compiling import Floats, Indices, f32, i32, kernel
from dagzoo.kernels.elementary import LOG2_E, clip, exp2, power, power_first_half, power_second_half
from dagzoo.kernels.noise import distinct

FLOOR = 1e-6


@kernel
def standardize(x: Floats, gain: float, origin: int, importance: float) -> None:
    """Sanitise; then gain · (x − centre) / max(sample deviation, 10⁻⁶), in place.

    The centre is the value in row `origin`, or the mean if `origin` is negative. A column then
    gets back its deviation to the power `importance`.
    """
    columns, rows = x.shape
    for q in range(columns):
        for i in range(rows):
            value = x[q, i]
            x[q, i] = clip(value if value == value else f32(0), f32(-1e6), f32(1e6))
        # Measuring from the first value makes a constant column exactly zero.
        first, total, squares = x[q, 0], f32(0), f32(0)
        for i in range(rows):
            x[q, i] -= first
            total += x[q, i]
        mean = total / f32(rows)
        for i in range(rows):
            squares += (x[q, i] - mean) * (x[q, i] - mean)
        deviation = max(np.sqrt(squares / f32(rows - 1)), f32(FLOOR))
        factor = f32(gain) / deviation
        if importance:
            factor *= power(deviation, importance)
        centre = mean if origin < 0 else x[q, origin]
        for i in range(rows):
            x[q, i] = (x[q, i] - centre) * factor


def standardized(x: Floats, importance: float = 0.0) -> Floats:
    """x itself, sanitised and standardised."""
    standardize(x, 1.0, -1, importance)
    return x


@kernel
def raise_to(x: Floats, exponent: float) -> None:
    """max(x, 0) to a power, in place."""
    flat = x.ravel()
    for i in range(flat.size):
        flat[i] = power(flat[i], exponent)


@kernel
def distances(x: Floats, centres: Floats, p: float) -> Floats:
    """Σ_q |x_qi − c_qk|^p, as (centres, rows)."""
    columns, rows = x.shape
    out, halves = np.empty((centres.shape[1], rows), np.float32), np.empty(rows, np.float32)
    for k in range(len(out)):
        for i in range(rows):
            out[k, i] = 0
        for q in range(columns):
            centre = centres[q, k]
            for i in range(rows):
                halves[i] = power_first_half(x[q, i] - centre, f32(p))
            for i in range(rows):
                out[k, i] += power_second_half(halves[i])
    return out


@kernel
def random_centres(key: int, x: Floats, count: int) -> Floats:
    """Up to `count` distinct rows of x."""
    rows = distinct(key, min(count, x.shape[1]), x.shape[1])
    centres = np.empty((len(x), len(rows)), np.float32)
    for q in range(len(x)):
        for k in range(len(rows)):
            centres[q, k] = x[q, rows[k]]
    return centres


@kernel
def lowest(costs: Floats) -> Indices:
    """The arg min across each row's columns; numpy's transposes first, and is far slower."""
    columns, rows = costs.shape
    least, best = np.empty(rows, np.float32), np.empty(rows, np.uint32)
    out = np.empty(rows, np.intp)
    for i in range(rows):
        least[i], best[i] = np.inf, 0
    for k in range(columns):
        for i in range(rows):
            cost, bar = costs[k, i], least[i]
            best[i] = max(i32(best[i]), i32(k if cost < bar else 0))
            least[i] = np.fmin(cost, bar)
    for i in range(rows):
        out[i] = best[i]
    return out


@kernel
def softmax(x: Floats) -> Floats:
    """x itself, after a softmax across each row's columns."""
    columns, rows = x.shape
    top, total = np.empty(rows, np.float32), np.empty(rows, np.float32)
    for i in range(rows):
        top[i], total[i] = -np.inf, 0
    for q in range(columns):
        for i in range(rows):
            top[i] = np.fmax(top[i], x[q, i])
    for q in range(columns):
        for i in range(rows):
            x[q, i] = exp2(f32(LOG2_E) * clip(x[q, i] - top[i], f32(-60), f32(0)))
            total[i] += x[q, i]
    for q in range(columns):
        for i in range(rows):
            x[q, i] /= total[i]
    return x
