"""How a trend carries a number on, beyond the training range."""

from torch import Tensor

from sandwich.kernel.numbers.scales import Scales, normal_quantiles
from sandwich.kernel.trend import Trend
from sandwich.network.layers import soft_clip

CLEAN = 0.25  # a trend that misses by much less of the target's deviation is carried on in full


def carried(trend: Trend, beyond: Tensor) -> Tensor:
    """(tasks, 1, test rows): what the clear slopes add, in deviations of the target."""
    clear = 1 - 1 / (1 + (trend.evidence[:, :1] / 9).square())
    return (trend.slopes[:, :1] * clear) @ beyond


def extension(trend: Trend, beyond: Tensor, scales: Scales, trust: Tensor, widen: Tensor) -> Tensor:
    """(tasks, test rows, QUANTILES), to add to the quantiles at the edge of the training range.

    For a trend that is not clean, a network's two logits say how much of it to follow.
    """
    move, clean = carried(trend, beyond)[:, 0], 1 / (1 + (trend.error[:, 0] / CLEAN) ** 4)
    bounded = soft_clip(move, 3.0)
    shift = (trust.sigmoid() * bounded).lerp(move, clean)
    margin = (1 - clean) * widen.sigmoid() * bounded.abs()
    moves = shift[..., None] + margin[..., None] * normal_quantiles(beyond)
    return moves * scales.deviation[:, :1]
