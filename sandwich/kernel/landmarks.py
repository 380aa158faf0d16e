"""Many training rows in linear time: a few of them are landmarks, whose weights are fit to all."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from sandwich.kernel.kernels import inverse, with_noise

_GOLDEN = (5**0.5 - 1) / 2


def by_content(x: Tensor) -> Tensor:
    """An order of the rows, (rows, columns), that does not depend on theirs or the columns'."""
    return x.nan_to_num(0, 0, 0).sum(1, dtype=torch.float64).argsort(stable=True)


def draw(order: Tensor, odds: Tensor, count: int) -> Tensor:
    """So many rows, spread evenly along `order`, each with a chance in proportion to its odds."""
    luck = torch.arange(1, len(order) + 1, dtype=torch.float64, device=order.device) * _GOLDEN % 1
    return order[(luck / odds[order]).topk(min(count, len(order)), largest=False).indices]


class Fit(NamedTuple):
    """The subset of regressors, in float64."""

    weights: Tensor  # (1, outputs, landmarks)
    covariance: Tensor

    @classmethod
    def of(cls, own: Tensor, parts: Iterable[tuple[Tensor, Tensor, Tensor]]) -> Fit:
        """From the landmarks' own kernel, and some rows at a time: their kernel, y and noise."""
        every = torch.ones_like(own[:, :1])
        normal, pooled = with_noise(own, 0 * every, every).double(), own.new_zeros(())
        for near, y, noise in parts:
            scale = noise.double().rsqrt()
            near = near * scale.mT
            normal, pooled = normal.baddbmm(near.mT, near), pooled + (y * scale) @ near
        covariance = inverse(normal)
        return cls(pooled @ covariance, covariance)

    def residuals(self, near: Tensor, y: Tensor, noise: Tensor) -> Tensor:
        """Of rows that were fitted, each left out."""
        near = near.double()
        leverage = ((near @ self.covariance) * near).sum(2)[:, None] / noise
        return ((y - self.weights @ near.mT) / (1 - leverage.clamp(max=0.98))).to(y.dtype)
