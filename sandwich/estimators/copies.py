"""Repeated rows. A copy shows a training row its own label, and so breeds overconfidence."""

import numpy as np
from numpy.typing import NDArray

_FEWEST_COPIED = 5
_CHANCE_TWINS = 0.05  # for each row; above this, the columns are coarse enough to repeat


def distinct_rows(x: NDArray[np.float32]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first of each distinct row, in a fixed order, and each row's place among those."""
    return np.unique(x.view(f"V{x[0].nbytes}")[:, 0], return_index=True, return_inverse=True)[1:]


def without_copies(x: NDArray[np.float32], y: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Which rows to keep: all, but for copies such as resampling makes."""
    first, places = distinct_rows(np.column_stack([x, y.astype(np.float32)]))
    counts = np.bincount(places)
    repeated = counts[counts > 1]
    shares = (np.unique(column, return_counts=True)[1] / len(x) for column in x.T)
    twins = len(x) * np.prod([share @ share for share in shares])
    if len(repeated) < _FEWEST_COPIED or twins > _CHANCE_TWINS:
        return np.ones(len(x), bool)
    # A row far commoner than the other repeats, such as one of zeros, is a fact of the data.
    kept: NDArray[np.bool_] = (counts > 4 * np.median(repeated))[places]
    kept[first] = True
    return kept
