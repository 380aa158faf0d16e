"""Learned maps of tokens, which are (tasks, width, columns, rows).

In that order, every map and both attentions are matrix products that need no copy, and a CPU's
broadcasts run along long rows and not along a few channels.
"""

import math

import torch
from torch import Tensor, nn


class Linear(nn.Module):
    """`gain` scales the initial weights."""

    def __init__(self, inputs: int, outputs: int, gain: float = 1.0, bias: bool = False) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs) * (gain / math.sqrt(inputs)))
        self.bias = nn.Parameter(torch.zeros(outputs, 1)) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        weight, flat = self.weight.expand(len(x), -1, -1), x.flatten(2)
        y = weight.bmm(flat) if self.bias is None else self.bias.baddbmm(weight, flat)
        return y.view(len(x), -1, *x.shape[2:])


def normalise(x: Tensor) -> Tensor:
    """RMS normalisation; the maps that follow hold the scales."""
    return x * ((x * x).mean(1, keepdim=True) + 0.01).rsqrt()
