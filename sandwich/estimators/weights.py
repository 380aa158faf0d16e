"""Sample weights as repeats of rows, which any learner understands."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

MOST_REPEATS = 4  # of the mean row, unless whole weights ask for up to ten


def repeats(
    sample_weight: ArrayLike | None, y: NDArray[np.generic], most_rows: int
) -> NDArray[np.intp]:
    """How often each row counts. Rounding keeps the total weight along the sorted targets."""
    if sample_weight is None:
        return np.ones(len(y), np.intp)
    weights = np.asarray(sample_weight, float)
    weights = weights if weights.ndim else np.full(len(y), weights)
    if weights.shape != y.shape:
        raise ValueError(f"sample_weight has shape {weights.shape}, and should have {y.shape}.")
    if not (usable := np.isfinite(weights) & (weights >= 0)).all():
        row = usable.argmin()
        raise ValueError(f"sample_weight is {weights[row]} at row {row}: give 0 or more.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero: give at least one row a weight.")
    if (weights % 1 == 0).all() and weights.max() < 2**53:
        whole = weights.astype(np.intp) // np.gcd.reduce(weights.astype(np.intp))
        if whole.sum(dtype=float) <= min(10 * len(y), most_rows):
            return np.asarray(whole)
    weights = weights / weights.max()
    # Light rows count about once, if that does not make the rows too many.
    total = min(
        weights.sum() / np.quantile(weights[weights > 0], 0.1), MOST_REPEATS * len(y), most_rows
    )
    order, counts = np.lexsort((weights, y)), np.empty(len(y), np.intp)
    counts[order] = np.diff(np.rint(weights[order].cumsum() * (total / weights.sum())), prepend=0)
    return counts
