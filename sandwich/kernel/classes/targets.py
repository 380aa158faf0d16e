"""Classes as numbers that a kernel can be solved for."""

from typing import NamedTuple

import torch
from torch import Tensor

from sandwich.kernel.rounds import Clues, key_scores
from sandwich.kernel.rows import Context
from sandwich.kernel.trend import Trend
from sandwich.network.layers import soft_clip
from sandwich.network.summaries import Labels


class Coding(NamedTuple):
    """Each class's indicator, less its share, on a scale that gives the outputs unit variance."""

    shares: Tensor  # (tasks, classes, 1)
    scale: Tensor  # (tasks, 1, 1), as is the next
    freedom: Tensor
    classes: Tensor  # (tasks, classes, 1): 0 in padding, else 1
    counts: Tensor  # (tasks, classes, 1)

    @classmethod
    def of(cls, labels: Labels) -> Coding:
        counts = labels.one_hot.sum(2, keepdim=True)
        shares = counts / labels.size
        freedom = (labels.classes.sum(1, keepdim=True) - 1).clamp(min=1)
        scale = ((shares * (1 - shares)).sum(1, keepdim=True) / freedom + 1e-6).sqrt()
        return cls(shares, scale, freedom, labels.classes, counts)

    def coded(self, one_hot: Tensor) -> Tensor:
        return (one_hot - self.shares * one_hot.sum(1, keepdim=True)) / self.scale

    def chances(self, guesses: Tensor) -> Tensor:
        """What least squares says of each class's probability: it may lie outside 0 to 1."""
        return self.shares + self.scale * guesses

    def relaxed(self, one_hot: Tensor, guesses: Tensor, share: Tensor | float) -> Tensor:
        """Targets that give way where a guess passes them, as under a hinge loss."""
        coded, side = self.coded(one_hot), 2 * one_hot - one_hot.sum(1, keepdim=True)
        return coded + share * side * soft_clip((side * (guesses - coded)).relu(), 6.0)

    def facts(self, context: Context, guesses: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Of the task and of each row, for a round; and the variance of what is still missed."""
        one_hot, chances = context.marks, self.chances(guesses)
        misses = (self.relaxed(one_hot, guesses, 1) - guesses).square().sum(1, keepdim=True)
        misses = misses / self.freedom
        variance = context.mean(misses) + 0.01
        rival = chances.masked_fill((one_hot > 0) | (self.classes == 0), -9).amax(1, keepdim=True)
        margin = soft_clip((chances * one_hot).sum(1, keepdim=True) - rival, 3.0)
        count = (self.counts * one_hot).sum(1, keepdim=True).clamp(min=1)
        rarity = (self.counts.sum(1, keepdim=True) / count).log()
        of_rows = [
            (misses / variance[..., None]).log1p(),
            2 * margin,
            (2 * margin - 1).relu(),
            rarity / 2,
        ]
        summed = [
            2 * (4 * margin).tanh(),
            2 * margin,
            2 * margin**2,
            rarity / 2,
            3 / count,
            of_rows[0],
        ]
        of_task = [
            variance.log() / 2,
            context.mean(torch.cat(summed, 1)),
            self.freedom[:, 0].log() / 2,
            3 * self.shares.amax(1) - 1.5,
            context.mean(guesses.square().sum(1, keepdim=True) / self.freedom).log1p(),
        ]
        return torch.cat(of_task, 1), torch.cat(of_rows, 1).transpose(0, 1), variance[..., None]


def clues_of(context: Context, trend: Trend, classes: Tensor) -> Clues:
    """The mean and the best over the classes; and the same of a column's best product with any."""
    keys = key_scores(context)
    alone, together = keys.sum(2) / 6, trend.evidence / 2
    pairs, squares = _product_scores(context)
    count = classes.sum(1)
    return Clues(
        torch.stack([alone.sum(1) / count, alone.amax(1), pairs], 1).log1p(),
        torch.stack([together.sum(1) / count, together.amax(1), pairs + squares], 1).log1p(),
        keys.sum(1) / count[..., None],
    )


@torch.no_grad()
def _product_scores(context: Context) -> tuple[Tensor, Tensor]:
    """What chance would not give of the squared z-scores: the best pair's, and the square's."""
    x = soft_clip(context.rows.plain, 2.0) * context.mask
    energy = sum(((x * y[:, None]) @ x.mT).square() for y in context.y.unbind(1))
    weights = context.y.square().sum(1, keepdim=True)
    scores = energy / ((x * x * weights) @ (x * x).mT + 1)
    columns = (x.abs().amax(2) > 0).sum(1, keepdim=True).clamp(min=1)
    squares = scores.diagonal(0, 1, 2)
    best = (scores - torch.diag_embed(squares)).amax(2)
    luck = 1 + 2 * columns.log() / context.freedom[:, 0]
    return (best - luck).relu() * 2, squares / 2
