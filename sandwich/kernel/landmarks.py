"""Many training rows in linear time: a few of them are landmarks, whose weights are fit to all."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from sandwich.kernel.kernels import Kernel, inverse, with_noise
from sandwich.kernel.rows import Rows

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


class Effects(NamedTuple):
    """What the landmarks leave unexplained of each category: they cannot hold them all."""

    sums: Tensor  # (matched columns, outputs, categories): of the residuals, over their noise
    precisions: Tensor  # (matched columns, 1, categories)

    @classmethod
    def of(cls, codes: Tensor, residuals: Tensor, noise: Tensor, variances: Tensor) -> Effects:
        """From one task's rows. `variances` are the kernel's, for each matched column."""
        size = int(codes.nan_to_num(0).max()) + 2
        sums = residuals.new_zeros(codes.shape[1], residuals.shape[1], size)
        precisions = (variances.flatten() + 1e-9).reciprocal()[:, None, None].repeat(1, 1, size)
        for column, places in enumerate(_places(codes, size)):
            trust = (places < size - 1) / noise[0]
            sums[column].index_add_(1, places, residuals[0] * trust)
            precisions[column].index_add_(1, places, trust)
            residuals = residuals - (sums[column] / precisions[column])[:, places]
        return cls(sums.detach(), precisions.detach())

    def __call__(self, codes: Tensor, own: tuple[Tensor, Tensor] | None = None) -> Tensor:
        """(1, outputs, rows). Rows that were fitted give their `own` residual and noise."""
        places = _places(codes, self.sums.shape[2])[:, None]
        sums, precisions = (x.take_along_dim(places, 2) for x in self)
        if own:
            trust = (places < self.sums.shape[2] - 1) / own[1]
            sums, precisions = sums - own[0] * trust, (precisions - trust).clamp(min=1e-3)
        return (sums / precisions).sum(0, keepdim=True)


class Guesser(NamedTuple):
    """A kernel's solution: all that gives a row a number for each output."""

    kernel: Kernel
    landmarks: Rows
    weights: Tensor  # (tasks, outputs, landmarks)
    slopes: Tensor  # (tasks, outputs, keys): the linear term, summed over the landmarks
    offset: Tensor  # (tasks, outputs, 1)
    effects: Effects | None = None

    @classmethod
    def of(cls, kernel: Kernel, landmarks: Rows, weights: Tensor, offset: Tensor) -> Guesser:
        return cls(kernel, landmarks, weights, weights @ (kernel.gates * landmarks.keys).mT, offset)

    def guess(self, rows: Rows) -> tuple[Tensor, Tensor]:
        """(tasks, outputs, rows), and the rows' squared distances to the landmarks."""
        pairs = self.kernel.without_keys(rows, self.landmarks)
        guesses = self.offset + self.weights @ pairs.whole.mT + self.slopes @ rows.keys
        return guesses + (self.effects(rows.codes) if self.effects else 0), pairs.distances

    def guess_all(self, parts: Iterable[Rows]) -> tuple[Tensor, Tensor]:
        """The guesses for rows that come a chunk at a time, and those rows' codes."""
        pieces = [(self.guess(rows)[0], rows.codes) for rows in parts]
        guesses, codes = (torch.cat(each, 2) for each in zip(*pieces, strict=True))
        return guesses, codes


def _places(codes: Tensor, size: int) -> Tensor:
    """(matched columns, rows). The last place is for a missing or new category."""
    return codes[0].nan_to_num(size).clamp(0, size - 1).long()
