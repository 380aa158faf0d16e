"""Muon for the matrices and Adam for the rest, on one flat vector.

A small model's step is mostly the overhead of each call, so the weights are updated together.
`torch.optim.Muon` goes a matrix at a time, and in bfloat16, which most CPUs emulate.
"""

import math
from collections import defaultdict

import torch
from torch import Tensor, nn

from sandwich.training.optimizer import Optimizer

MOMENTUM = 0.8
VARIANCE_DECAY = 0.99
# The size of an orthogonal update's entries, relative to the learning rate; about Adam's.
ORTHOGONAL_SIZE = 0.15


class Muon(Optimizer):
    momentum: Tensor
    variance: Tensor
    count: Tensor

    def __init__(self, model: nn.Module, learning_rate: float, weight_decay: float) -> None:
        super().__init__(model)
        self.learning_rate, self.weight_decay = learning_rate, weight_decay
        self.sizes = [weight.numel() for weight in self.weights]
        zeros = self.weights[0].new_zeros(sum(self.sizes))
        self.register_buffer("momentum", zeros.clone())
        self.register_buffer("variance", zeros.clone())
        self.register_buffer("count", torch.tensor(0, device="cpu"))
        self.gradient, self.update = zeros, zeros.clone()
        self.updates = self._shaped(self.update)
        for weight, gradient in zip(self.weights, self._shaped(self.gradient), strict=True):
            weight.grad = gradient  # backward adds to it in place
        stacks = defaultdict(list)
        for places in self._shaped(torch.arange(len(zeros), device=zeros.device)):
            if places.ndim == 2 and min(places.shape) > 1:
                wide = places if places.shape[0] <= places.shape[1] else places.T
                stacks[wide.shape].append(wide)
        self.stacks = [torch.stack(stack) for stack in stacks.values()]

    def gradient_norm(self) -> Tensor:
        return torch.as_tensor(self.gradient.norm())

    @torch.no_grad()
    def step(self, rate_share: float, gradient_scale: float) -> None:
        learning_rate = self.learning_rate * rate_share
        gradient = self.gradient.mul_(gradient_scale)
        count = int(self.count.add_(1))
        self.momentum.lerp_(gradient, 1 - MOMENTUM)
        self.variance.lerp_(gradient.square(), 1 - VARIANCE_DECAY)
        torch.div(self.momentum, self.variance.sqrt() + 1e-8, out=self.update)
        self.update *= math.sqrt(1 - VARIANCE_DECAY**count) / (1 - MOMENTUM**count)
        ahead = gradient.lerp(self.momentum, MOMENTUM)
        for places in self.stacks:
            size = ORTHOGONAL_SIZE * math.sqrt(places.shape[2])
            self.update[places] = _orthogonal(ahead.take(places)) * size
        for weight, update in zip(self.weights, self.updates, strict=True):
            if self.weight_decay:
                weight.mul_(1 - learning_rate * self.weight_decay)
            weight.sub_(update, alpha=learning_rate)
        gradient.zero_()

    def _shaped(self, flat: Tensor) -> list[Tensor]:
        parts = zip(flat.split(self.sizes), self.weights, strict=True)
        return [part.view_as(weight) for part, weight in parts]


def _orthogonal(wide: Tensor) -> Tensor:
    """Moves the singular values of each wide matrix near 1, by Newton-Schulz iterations."""
    wide = wide / (wide.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = wide @ wide.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        wide = torch.baddbmm(wide, polynomial, wide, beta=3.4445)
    return wide
