"""Columns that give the target away."""

from math import lgamma

import numpy as np

from objectives.tables.table import Floats, Indices, ranks

EVIDENCE = 9.0  # in nats: chance does as well once in eight thousand columns
NEARLY = 0.02  # of the mistakes that the commonest class makes
NEARLY_ORDERED = 0.001


def mistakes(codes: Indices, y: Indices, units: Indices | None) -> float | None:
    """If a column all but tells the class: its mistakes, as a share of the commonest class's.

    `codes` is −1 where a cell is missing. Rows that share a code in `units` count as one.
    """
    if 2 * codes.max() > len(codes) and units is None:  # values that seldom repeat prove nothing
        return None
    if units is not None:
        keys = (units * (codes.max() + 2) + codes + 1) * (y.max() + 1) + y
        first = np.unique(keys, return_index=True)[1]
        codes, y = codes[first], y[first]
    width = y.max() + 1
    cells = np.bincount((codes + 1) * width + y, minlength=(codes.max() + 2) * width)
    counts = cells.reshape(-1, width)
    # A blank may be a gap in a copy, or may itself tell the class.
    readings = [counts, counts[1:]] if 2 * counts[0].sum() < len(y) else [counts]
    return min((share for c in readings if (share := _mistakes(c)) is not None), default=None)


def disorder(values: Floats, y: Floats) -> float | None:
    """If a column all but has a numeric target's order: 1 less their rank correlation's size."""
    seen = ~np.isnan(values)
    if 2 * seen.sum() < len(y) or not (np.ptp(values[seen]) and np.ptp(y[seen])):
        return None
    gap = 1 - abs(np.min(np.corrcoef(ranks(np.column_stack([values, y])[seen]).T)))
    return None if gap > NEARLY_ORDERED else round(float(gap), 9)


def _mistakes(counts: Indices) -> float | None:
    sizes = counts.sum(axis=0)
    # The ways to deal the labels, against the ways to give each value a class.
    ways = lgamma(sizes.sum() + 1) - sum(map(lgamma, sizes + 1))
    if ways - counts.any(axis=1).sum() * np.log(np.count_nonzero(sizes)) < EVIDENCE:
        return None
    share = float((sizes.sum() - counts.max(axis=1).sum()) / (sizes.sum() - sizes.max()))
    return share if share <= NEARLY else None
