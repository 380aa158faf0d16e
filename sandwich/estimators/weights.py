"""Sample weights: whole ones are repeats of rows, and others say how much a row is believed."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from objectives.tables.table import Floats

MOST_REPEATS = 10  # of the mean row; larger whole numbers are a survey's weights, not counts
_LEAST = 1e-6  # of the heaviest row's weight


def read_weights(
    sample_weight: ArrayLike | None, rows: int
) -> tuple[NDArray[np.intp], Floats | None]:
    """How often each row counts; and its weight, if that is no count."""
    weights = np.asarray(1 if sample_weight is None else sample_weight, float)
    weights = weights if weights.ndim else np.full(rows, weights)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, and should have {(rows,)}.")
    if not (usable := np.isfinite(weights) & (weights >= 0)).all():
        row = usable.argmin()
        raise ValueError(f"sample_weight is {weights[row]} at row {row}: give 0 or more.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero: give at least one row a weight.")
    counted = (weights > 0).astype(np.intp)
    if not np.ptp(weights[weights > 0]):
        return counted, None
    if (weights % 1 == 0).all() and weights.mean() <= MOST_REPEATS:
        return weights.astype(np.intp), None
    return counted, (weights / weights.max()).clip(_LEAST)
