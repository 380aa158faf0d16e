"""The levels of the quantiles that stand for a predicted distribution."""

import numpy as np
from numpy.typing import NDArray


def even_levels(count: int) -> NDArray[np.float64]:
    return np.arange(1, count + 1) / (count + 1)


LEVELS = even_levels(99)  # of a prediction that is scored
