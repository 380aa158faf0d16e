"""How far each message moves the logits, judged by how it does on the training rows."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from sandwich.network.layers import Dense
from sandwich.network.summaries import Labels


class Weighing(NamedTuple):
    """A round's verdict on its messages."""

    units: Tensor  # (messages, tasks, 1, 1): factors that bring each to unit size
    steps: Tensor  # (messages, tasks, 1, 1): its weight in the logits, at that size
    task: Tensor  # (latent width, tasks)


class Weigher(nn.Module):
    """Sets the steps from how the messages agree with the residuals, and with each other."""

    def __init__(self, width: int, messages: int) -> None:
        super().__init__()
        self.assess = Dense(width + messages * (messages + 2), width)
        self.step = Dense(width, messages, gain=0.025)
        # From zero, so that how far to follow a message is learned from the prior's tasks.
        self.trust = nn.Parameter(torch.zeros(messages, 1))

    def forward(self, messages: Tensor, beliefs: Tensor, labels: Labels, task: Tensor) -> Weighing:
        residuals = ((labels.one_hot - beliefs) / labels.size).flatten(1)[..., None]
        mass = ((beliefs + 0.02 * labels.rows) / labels.size).flatten(1)[:, None]
        flat = messages.transpose(0, 1).flatten(2)  # (tasks, messages, classes × train rows)
        overlaps = ((flat * mass) @ flat.mT).float()
        units = (overlaps.diagonal(0, 1, 2) + 1e-4).rsqrt()
        overlaps = overlaps * units[:, None] * units[..., None]
        agreement = ((flat @ residuals)[..., 0] * units).T
        facts = [task, 4 * agreement, 0.3 * units.T.log(), overlaps.flatten(1).T]
        task = silu(self.assess(torch.cat(facts)))
        steps = 1.5 * self.trust * agreement + self.step(task)
        return Weighing(units.T[..., None, None], steps[..., None, None], task)


def contrast(messages: Tensor, beliefs: Tensor, labels: Labels) -> Tensor:
    """Messages less their expected value: only differences between classes move a softmax."""
    return (messages - (messages * beliefs).sum(2, keepdim=True)) * labels.classes
