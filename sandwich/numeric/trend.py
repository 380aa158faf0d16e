"""The least-squares plane through the training rows: a first guess, and the way on beyond them."""

from typing import NamedTuple

import torch
from torch import Tensor

from sandwich.network.layers import soft_clip
from sandwich.numeric.scales import Scales, normal_quantiles

CLEAN = 0.25  # a trend that misses by much less of the target's deviation is carried on in full


class Trend(NamedTuple):
    slopes: Tensor  # (tasks, SCALES, columns)
    evidence: Tensor  # (tasks, SCALES, columns): each slope's squared t statistic
    residuals: Tensor  # (tasks, SCALES, train rows), each row left out; 0 in padding
    error: Tensor  # (tasks, SCALES, 1): their root mean square

    @classmethod
    def of(cls, x: Tensor, scales: Scales, columns: Tensor) -> Trend:
        """x is (tasks, columns, train rows), centred and 0 in padding; `columns` is their mask."""
        x, y, rows = x.double(), scales.values.double(), scales.size[..., None]
        width = columns.sum(1)[:, None, None]
        # Next to none where rows abound, since a clean slope must not shrink.
        ridge = width * (0.01 + 10 * (width / rows) ** 3)
        identity = torch.eye(x.shape[1], dtype=x.dtype, device=x.device)
        inverse = torch.linalg.inv_ex(x @ x.mT + ridge * identity).inverse
        weights = inverse @ x
        slopes = y @ weights.mT
        leverage = (weights * x).sum(1, keepdim=True) + 1 / rows
        residuals = (y - slopes @ x) / (1 - leverage).clamp(min=0.02)
        variance = residuals.square().sum(2, keepdim=True) / rows + 1e-8
        evidence = slopes.square() / (variance * inverse.diagonal(0, 1, 2)[:, None])
        return cls(
            *(z.to(scales.values.dtype) for z in (slopes, evidence, residuals, variance.sqrt()))
        )

    def carried(self, beyond: Tensor) -> Tensor:
        """(tasks, 1, test rows): what the clear slopes add, in deviations of the target."""
        clear = 1 - 1 / (1 + (self.evidence[:, :1] / 9).square())
        return (self.slopes[:, :1] * clear) @ beyond

    def extension(self, beyond: Tensor, scales: Scales, trust: Tensor, widen: Tensor) -> Tensor:
        """(tasks, test rows, QUANTILES), to add to the quantiles at the edge of the training range.

        For a trend that is not clean, a network's two logits say how much of it to follow.
        """
        carried, clean = self.carried(beyond)[:, 0], 1 / (1 + (self.error[:, 0] / CLEAN) ** 4)
        bounded = soft_clip(carried, 3.0)
        shift = (trust.sigmoid() * bounded).lerp(carried, clean)
        margin = (1 - clean) * widen.sigmoid() * bounded.abs()
        moves = shift[..., None] + margin[..., None] * normal_quantiles(beyond)
        return moves * scales.deviation[:, :1]
