"""A latent for each (class, column) pair, and the attention that the latents set."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from sandwich.network.layers import Dense, Perceptron, soft_clip
from sandwich.network.sizes import Sizes
from sandwich.network.summaries import POINT_WIDTH, USUAL_ROWS, ColumnSummaries, Labels, by_task


class Attention(NamedTuple):
    """The settings of a round's two kinds of attention."""

    gates: Tensor  # shaped as the pools: how much of each to believe
    scales: Tensor  # (tasks, heads, POINT_WIDTH × columns, 1): each head's metric
    task: Tensor  # (latent width, tasks): the latents' mean


class LatentBlock(nn.Module):
    """Updates the latents from what was pooled, and from their means over classes and columns."""

    def __init__(self, sizes: Sizes, signals: int, channels: int) -> None:
        super().__init__()
        width, heads = sizes.latent_width, sizes.heads
        self.take = Dense((signals + 1) * channels + POINT_WIDTH, width, gain=0.7)
        self.refine = Perceptron(3 * width, 2 * width, width, gain=0.3)
        self.gate = Dense(width, signals * channels, gain=0.1)
        self.metric = Dense(width, heads * POINT_WIDTH, gain=0.1)
        self.sharpness = Dense(width, heads, gain=0.1)
        with torch.no_grad():  # each further head starts out broader
            self.sharpness.bias.add_(math.log(18) - torch.arange(heads)[:, None])
        self.salience = nn.Parameter(torch.tensor([0.5, 1.0]))

    def forward(
        self,
        latents: Tensor,  # (latent width, tasks, classes, columns)
        pools: Tensor,  # (signals, channels, tasks, classes, columns)
        relevance: Tensor,  # (POINT_WIDTH, tasks, 1, columns)
        columns: ColumnSummaries,
        labels: Labels,
    ) -> tuple[Tensor, Attention]:
        energy = pools * pools
        relevance = relevance.expand(-1, *pools.shape[2:])
        news = [energy.log1p().flatten(0, 1), pools[0].asinh() / 2, relevance]
        latents = latents + self.take(torch.cat(news))

        class_shares = labels.classes / labels.classes.sum(1, keepdim=True)
        normal = normalise(latents)
        of_column = (normal * class_shares).sum(2, keepdim=True) + columns.states
        of_class = (normal * columns.shares[:, None]).sum(3, keepdim=True)
        views = torch.broadcast_tensors(normal, of_column, of_class)
        latents = latents + self.refine(torch.cat(views))

        normal = normalise(latents)
        of_column = (normal * class_shares).sum(2)  # (latent width, tasks, columns)
        task = (of_column * columns.shares).sum(2)
        salience = (energy[0].sum(0) / 4).log1p()  # (tasks, classes, columns)
        gates = soft_clip(self.gate(normal) + salience * self.salience[0], 4.0).exp()

        metric = self.metric(of_column) + (salience * class_shares).sum(1) * self.salience[1]
        metric = by_task(metric.masked_fill(columns.shares == 0, -1e4))
        metric = metric.unflatten(1, (-1, POINT_WIDTH * pools.shape[4])).log_softmax(2)
        # More rows allow narrower neighbourhoods.
        sharpness = self.sharpness(task).T[..., None] + (labels.size / USUAL_ROWS).log() / 4
        scales = ((metric + soft_clip(sharpness, 10.0)) / 2).exp()
        return latents, Attention(gates.view_as(pools), scales[..., None], task)


def normalise(x: Tensor) -> Tensor:
    return x * ((x * x).mean(0) + 0.01).rsqrt()
