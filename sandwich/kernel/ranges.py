"""Numbers within their column's training range, and how far beyond it a test row's lie."""

from typing import NamedTuple

import torch
from torch import Tensor

from sandwich.batch import Batch

_FARTHEST = 1e6  # deviations


class Ranges(NamedTuple):
    """Of each column's training numbers, as (tasks, 1, columns). Without any, `low` is infinite."""

    low: Tensor
    high: Tensor
    mean: Tensor  # in float64, in which the squares of any float32 are finite
    deviation: Tensor

    @classmethod
    def of(cls, batch: Batch) -> Ranges:
        x = batch.x_train
        known = x.isfinite() & ~batch.categorical[:, None]
        numbers = x.where(known, torch.nan).double()
        mean = numbers.nanmean(1, keepdim=True)
        return cls(
            x.where(known, torch.inf).amin(1, keepdim=True),
            x.where(known, -torch.inf).amax(1, keepdim=True),
            mean,
            (numbers - mean).square().nanmean(1, keepdim=True).sqrt(),
        )

    def inside(self, x: Tensor) -> Tensor:
        """Rows with their numbers moved into the range."""
        return x.clamp(self.low, self.high).where((self.low <= self.high) & x.isfinite(), x)

    def scores(self, x: Tensor) -> Tensor:
        """(tasks, columns, rows): the numbers' plain z-scores, and 0 for other cells."""
        return ((x - self.mean) / self.deviation).nan_to_num(0, 0, 0).to(x.dtype).mT

    def beyond(self, x: Tensor) -> Tensor:
        """(tasks, columns, rows): how far `inside` moves each, in deviations.

        Ranks and soft clips are flat out there, so a trend needs this.
        """
        moved = ((x.double() - self.inside(x)) / self.deviation).nan_to_num(0, 0, 0)
        return moved.clamp(-_FARTHEST, _FARTHEST).to(x.dtype).mT
