"""Where each cell stands among its column's training values, whatever the column's unit."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from sandwich.network.layers import soft_clip

_EXTREME = 0.01  # the share of training values at each end that cannot stretch a column's scale


class Place(NamedTuple):
    score: Tensor  # soft-clipped z-score; 0 where missing
    rank: Tensor  # from -1 to 1, ties at their middle
    ties: Tensor  # share of the training values that are equal
    level: Tensor  # distinct training values that are lower


class Ruler(NamedTuple):
    """Each column's training values, as (tasks, columns, any). What is not finite is missing."""

    ordered: Tensor
    levels: Tensor
    ends: Tensor  # for each of `ordered`, the place after the last one that equals it
    size: Tensor
    mean: Tensor
    deviation: Tensor

    @classmethod
    def of(cls, train: Tensor) -> Ruler:
        ordered = _missing_last(train).sort().values
        known = ordered.isfinite()
        count = known.sum(2, keepdim=True).clamp(min=1)
        levels = pad(ordered[..., 1:] != ordered[..., :-1], (1, 1)).cumsum(2)

        extreme = (count * _EXTREME).long()
        edges = torch.cat([extreme, count - 1 - extreme, count * 0, count - 1], 2)
        low, high, least, most = ordered.gather(2, edges).double().split(1, 2)
        # A rare flag is all extremes. In float64, the squares of any float32 are finite.
        low, high = low.where(low < high, least), high.where(low < high, most)
        usual = ordered.double().clamp(low, high).where(known, 0)
        mean = usual.sum(2, keepdim=True) / count
        deviation = (((usual - mean) * known).square().sum(2, keepdim=True) / count).sqrt()
        return cls(
            ordered,
            levels,
            torch.searchsorted(ordered, ordered, right=True),
            count,
            mean,
            deviation,
        )

    def place(self, x: Tensor) -> Place:
        x = _missing_last(x)
        below = torch.searchsorted(self.ordered, x)
        at = below.clamp(max=self.ordered.shape[2] - 1)
        through = self.ends.gather(2, at).where(self.ordered.gather(2, at) == x, below)
        score = ((x - self.mean) / self.deviation).nan_to_num(0, 0, 0).to(x.dtype)
        return Place(
            score=soft_clip(score, 3.5),
            rank=(below + through).to(x.dtype) / self.size - 1,
            ties=(through - below).to(x.dtype) / self.size,
            level=self.levels.gather(2, below),
        )


def locate(x: Tensor, train_rows: int) -> Place:
    """Each cell among its column's training values, which come first."""
    return Ruler.of(x[..., :train_rows]).place(x)


def _missing_last(x: Tensor) -> Tensor:
    return x.nan_to_num(math.inf, math.inf, math.inf).contiguous()
