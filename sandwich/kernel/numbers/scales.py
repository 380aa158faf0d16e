"""Three scales on which a network reads a numeric target, and from which it predicts quantiles.

The target as it is suits sums; a logarithm, products; and normal scores of its ranks suit counts,
bounds and repeated values. A row's quantiles are a weighted mean of the three scales' own.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.special import ndtr, ndtri

from sandwich.batch import Batch
from sandwich.network.layers import soft_clip
from sandwich.places import Ruler, locate

SCALES = 3
QUANTILES = 39  # so that 0.025, 0.05, 0.5, 0.95 and 0.975 are among their levels
SHAPES = 3  # numbers for each scale, beside its location and spread: skew, tails and weight


class Scales(NamedTuple):
    values: Tensor  # (tasks, SCALES, train rows), standardised; 0 in padding
    ties: Tensor  # (tasks, 1, train rows): the share of the other rows that have the same target
    mean: Tensor  # (tasks, SCALES, 1), before standardising, as is the next
    deviation: Tensor
    bend: Tensor  # (tasks, 1): the logarithm is log(1 + bend · y) ÷ bend
    ordered: Tensor  # (tasks, train rows): the sorted targets, with the largest in padding
    size: Tensor  # (tasks, 1): training rows

    @classmethod
    def of(cls, batch: Batch) -> Scales:
        y, rows = batch.y_train, batch.rows[:, None]
        count, place = rows.sum(2), locate(y[:, None], y.shape[1])
        ordered = y.nan_to_num(torch.inf).sort().values
        ordered = ordered.minimum(ordered.gather(1, count - 1))
        low, high = ordered.gather(1, torch.cat([count // 10, count - 1 - count // 10], 1)).T
        # It makes the outer deciles equally far from the median, which is 0, if the least allows.
        bend = 1 / (0.02 - low[:, None]) - 1 / (0.02 + high[:, None])
        bend = bend.minimum(0.98 / (0.02 - ordered[:, :1])).clamp(min=1e-3)
        values = _on_scales(y, bend, place.rank[:, 0]).where(rows, 0)
        mean = values.sum(2, keepdim=True) / count[..., None]
        values = (values - mean) * rows
        deviation = (values.square().sum(2, keepdim=True) / count[..., None]).sqrt() + 1e-6
        ties = (place.ties - 1 / count[..., None]) * rows
        return cls(values / deviation, ties, mean, deviation, bend, ordered, count)

    def coded(self, y: Tensor) -> tuple[Tensor, Tensor]:
        """Further targets, (1, rows), as `values` and `ties` have them. For one task."""
        place = Ruler.of(self.ordered[:, None]).place(y[:, None])
        inside = place.rank[:, 0].clamp(-1 + 0.5 / self.size, 1 - 0.5 / self.size)
        values = (_on_scales(y, self.bend, inside) - self.mean) / self.deviation
        return values, (place.ties - 1 / self.size).relu()

    def restored(self, values: Tensor) -> Tensor:
        """(tasks, SCALES, any), each from its scale to the target's own."""
        plain, bent, score = self.mean.addcmul(values, self.deviation).unbind(1)
        # No logarithm is trusted past a few times the largest target.
        most = (self.bend * self.ordered[:, -1:]).log1p() + 1
        grown = (self.bend * bent).minimum(most).expm1() / self.bend
        place = (ndtr(score) * self.size - 0.5).clamp(min=0)
        below = place.long()
        steps = self.ordered.diff(append=self.ordered[:, -1:])
        ranked = self.ordered.gather(1, below).addcmul(place - below, steps.gather(1, below))
        return torch.stack([plain, grown, ranked], 1)

    def quantiles(self, location: Tensor, log_spread: Tensor, shapes: Tensor) -> Tensor:
        """(tasks, rows, QUANTILES), from (tasks, SCALES, rows) and SHAPES more of that shape."""
        z, spread = normal_quantiles(location), soft_clip(log_spread, 12.0).exp()
        skew, tails = 0.2 * shapes[:2].tanh() * spread  # bounded, so that the cubic keeps rising
        terms = torch.stack([location, spread, skew, tails.abs()], 3)
        found = self.restored((terms @ torch.stack([z**0, z, z**2, z**3 - z])).flatten(2))
        weights = shapes[2].softmax(1)[..., None]
        return (weights * found.view(*location.shape, QUANTILES)).sum(1)


def _on_scales(y: Tensor, bend: Tensor, rank: Tensor) -> Tensor:
    return torch.stack([y, (bend * y).clamp(min=-0.99).log1p() / bend, ndtri((rank + 1) / 2)], 1)


def normal_quantiles(like: Tensor) -> Tensor:
    steps = torch.arange(1, QUANTILES + 1, dtype=like.dtype, device=like.device)
    levels: Tensor = ndtri(steps / (QUANTILES + 1))
    return levels
