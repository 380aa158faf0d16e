"""Learned maps over the first axis.

Cells and rows keep their channels first and their rows last. On a CPU, broadcasts then run along
long contiguous rows, which is several times faster than along a few channels.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import silu


class Dense(nn.Module):
    """An affine map; `gain` scales its initial weights."""

    def __init__(self, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs) * (gain / math.sqrt(inputs)))
        self.bias = nn.Parameter(torch.zeros(outputs, 1))

    def forward(self, x: Tensor) -> Tensor:
        return torch.addmm(self.bias, self.weight, x.flatten(1)).view(-1, *x.shape[1:])


class Perceptron(nn.Module):
    """One hidden layer; `gain` scales the initial output."""

    def __init__(self, inputs: int, hidden: int, outputs: int, gain: float) -> None:
        super().__init__()
        self.hidden = Dense(inputs, hidden)
        self.output = Dense(hidden, outputs, gain)

    def forward(self, x: Tensor) -> Tensor:
        return self.output.forward(silu(self.hidden.forward(x)))


def soft_clip(x: Tensor, bound: float) -> Tensor:
    """`x` near 0, and never past ±`bound`."""
    return bound * torch.tanh(x / bound)
