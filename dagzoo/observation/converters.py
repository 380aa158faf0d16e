"""Section 6: from a slice of a node's state to an observed column, and back.

A converter is its key: every call with that key finds the same method and parameters.
"""

from typing import Any

import numpy as np

from dagzoo.kernels.compiling import Floats, Indices, f32, inlined, intp, kernel, u64
from dagzoo.kernels.elementary import power
from dagzoo.kernels.hashing import derive, index_at, log_uniform_at, uniform_at
from dagzoo.kernels.noise import gumbel_at, normal
from dagzoo.kernels.primitives import FLOOR, distances, lowest, random_centres, standardize

# The seven pairs of method and variant; the first four are the neighbour method's.
(
    NEIGHBOR_INPUT,
    NEIGHBOR_INDEX,
    CENTER,
    CENTER_RANDOM_FN,
    SOFTMAX_INPUT,
    SOFTMAX_INDEX,
    SOFTMAX_POINTS,
) = PAIRS = range(7)


@inlined
def pair_of(key: int) -> Any:
    return intp(index_at(key, 0, SOFTMAX_POINTS + 1))


@kernel
def convert_numeric(key: int, column: Floats, out: Floats, emit: float) -> None:
    """Copy the column to `out` and warp half of them: `out` with chance `emit`, else the state."""
    low = high = column[0]
    for i in range(column.size):
        out[i] = column[i]
        low, high = np.fmin(low, column[i]), np.fmax(high, column[i])
    if uniform_at(key, 0) < 0.5:
        a, b = log_uniform_at(key, 1, 0.2, 5.0), log_uniform_at(key, 2, 0.2, 5.0)
        warped, span = out if uniform_at(key, 3) < emit else column, max(high - low, f32(FLOOR))
        for i in range(warped.size):
            warped[i] = f32(1) - power((warped[i] - low) / span, a)
        for i in range(warped.size):
            warped[i] = f32(1) - power(warped[i], b)


@kernel
def category_costs(key: int, source: Floats, view: Floats, categories: int) -> Floats:
    """(categories, rows) for `view`; a row's label is its cheapest. Centres come from `source`."""
    if pair_of(key) < SOFTMAX_INPUT:
        centres = random_centres(derive(key, 0), source, categories)
        return distances(view, centres, np.float64(log_uniform_at(key, 1, 0.5, 4.0)))
    width, rows = view.shape
    projection = normal(derive(key, 0), categories, width, 1.0)
    logits = np.empty((categories, rows), np.float32)
    for k in range(categories):
        for i in range(rows):
            logits[k, i] = view[k, i] if width == categories else f32(0)
        for q in range(0 if width == categories else width):
            weight = projection[k, q]
            for i in range(rows):
                logits[k, i] += weight * view[q, i]
    standardize(logits, np.float64(log_uniform_at(key, 1, 0.1, 10.0)), intp(-1), 0.0)
    # The arg max of logits plus Gumbel noise is a draw from their softmax.
    draws = derive(key, 1)
    for k in range(categories):
        offset = np.log(uniform_at(key, 2 + k) + f32(1e-4))
        for i in range(rows):
            logits[k, i] = -(logits[k, i] + offset + gumbel_at(draws, k * rows + i))
    return logits


@kernel
def write_back(key: int, view: Floats, labels: Indices, categories: int) -> bool:
    """Replace the slice by what children see. True if a random mechanism is still to be applied."""
    pair = pair_of(key)
    if pair in (CENTER, CENTER_RANDOM_FN):
        points = random_centres(derive(key, 0), view, categories)
    else:
        points = normal(derive(key, 2), len(view), categories, 1.0)
    if pair not in (NEIGHBOR_INPUT, SOFTMAX_INPUT):
        repeats = pair in (NEIGHBOR_INDEX, SOFTMAX_INDEX)
        for q in range(len(view)):
            for i in range(labels.size):
                view[q, i] = f32(labels[i]) if repeats else points[q, u64(labels[i])]
    return pair == CENTER_RANDOM_FN  # type: ignore[no-any-return]


@kernel
def emit_features(
    key: int, z: Floats, node: int, specs: Indices, emit: float, feeds: bool, out: Floats
) -> Indices:
    """Convert the features that `node` hosts, from its leading columns to their places in `out`.

    Returns the feature and the first column of each slice that awaits a random mechanism.
    """
    waiting, count, cursor = np.empty((specs.shape[1], 2), np.intp), 0, 0
    for feature in range(specs.shape[1]):
        host, categories, width = specs[0, feature], specs[1, feature], specs[2, feature]
        if host != node:
            continue
        own, view = derive(key, feature), z[cursor : cursor + width]
        if categories:
            labels = lowest(category_costs(own, view, view, categories))
            for i in range(labels.size):
                out[feature, i] = np.int32(labels[i])
            if feeds and write_back(own, view, labels, categories):
                waiting[count, 0], waiting[count, 1] = feature, cursor
                count += 1
        else:
            convert_numeric(own, z[cursor], out[feature], emit)
        cursor += width
    return waiting[:count]
