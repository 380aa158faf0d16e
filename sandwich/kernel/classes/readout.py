"""G for classes: several messages about each class, weighed by how they did and then corrected."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import silu, softplus

from sandwich.kernel.classes.calibration import fitted, logits_of
from sandwich.kernel.classes.targets import Coding
from sandwich.kernel.rounds import TASK_FACTS
from sandwich.network.latents import normalise
from sandwich.network.layers import Dense, Perceptron, soft_clip

# The first weight of each message: the class shares, the kernel's guess as it is and as a
# probability's logarithm, the trend's guess, the discriminants of both guesses, and the votes
# of the very near and the near rows, and of those that are near in all columns alike.
_FIRST = (0.6, 0.6, 0.3, 0.0, 0.5, 0.1, 0.3, -0.2, 0.05)
MESSAGES = len(_FIRST)
REMOTENESS = 4  # under each metric: of the nearest training row, and how few are as near


class Heard(NamedTuple):
    messages: Tensor  # (tasks, MESSAGES, classes, rows)
    remoteness: Tensor  # (tasks, REMOTENESS, rows)


class Weighing(NamedTuple):
    prior: Tensor  # (tasks, MESSAGES, 1), as is the next
    weights: Tensor
    remoteness: Tensor  # (tasks, REMOTENESS, 1): a training row's, from the others
    task: Tensor  # (width, tasks)


class Readout(nn.Module):
    def __init__(self, width: int, latent_width: int) -> None:
        super().__init__()
        self.sharpness = Dense(latent_width, 3, gain=0.05)
        self.survey = Perceptron(
            latent_width + TASK_FACTS + 2 * REMOTENESS, width, latent_width, gain=0.5
        )
        self.believe = Dense(latent_width, 2 * MESSAGES, gain=0.05)
        self.first = nn.Parameter(torch.tensor(_FIRST)[:, None])
        self.task = Dense(latent_width + MESSAGES, width, gain=0.5)
        self.take = Dense(MESSAGES + 2 * REMOTENESS + 4, width)
        self.refine = Perceptron(2 * width, width, width, gain=0.5)
        self.correct = Dense(width, 1, gain=0.02)
        self.temper = Dense(width, 2, gain=0.02)

    def hear(
        self,
        guesses: Tensor,
        linear: Tensor,
        analysed: list[Tensor],
        distances: tuple[Tensor, Tensor],
        one_hot: Tensor,
        coding: Coding,
        task: Tensor,
    ) -> Heard:
        """`distances` are to the rows of `one_hot`, by the kernel's metric and an even one."""
        sharpness = self.sharpness(normalise(task)).exp()[..., None, None]
        nearest, evenly = (each.amin(2, keepdim=True) for each in distances)
        gaps = nearest - distances[0]
        alike = ((evenly - distances[1]) * (4 * sharpness[2] / (evenly + 0.01))).exp_()
        near = (gaps * (2 * sharpness[0])).exp_()
        very_near = (gaps * (10 * sharpness[1])).exp_()
        counts = torch.stack([one_hot @ each.mT for each in (very_near, near, alike)], 1)
        totals = counts.sum(2, keepdim=True)
        votes = ((counts + 0.3 * coding.shares[:, None] + 0.01) / (totals + 0.3)).log()
        chances = coding.chances(guesses)
        base = (coding.shares + 0.2 / coding.counts.sum(1, keepdim=True)).log()
        edge = 0.1 * coding.shares.clamp(min=0.01).sqrt() + 0.02
        own = [
            base.expand_as(guesses),
            2 * coding.scale * soft_clip(guesses, 12.0),
            (edge * softplus(chances / edge) + 0.003).log(),
            2 * coding.scale * soft_clip(linear, 6.0),
            *analysed,
        ]
        messages = torch.cat([torch.stack(own, 1), votes], 1) * coding.classes[:, None]
        fewness = totals[:, 1:, 0].clamp(min=1).log() / -2
        reach = (torch.cat([nearest, evenly], 2).mT.clamp(max=100) + 0.002).log() / 2
        return Heard(messages, torch.cat([fewness, reach], 1))

    def weigh(
        self, heard: Heard, one_hot: Tensor, facts: Tensor, coding: Coding, task: Tensor
    ) -> Weighing:
        """From what training rows heard, each leaving itself out. `one_hot` holds their weights."""
        rows = one_hot.sum(1, keepdim=True)
        shares = rows / rows.sum(2, keepdim=True)
        usual = (heard.remoteness * shares).sum(2, keepdim=True)
        spread = (((heard.remoteness - usual).square() * shares).sum(2) + 1e-3).sqrt()
        task = task + self.survey(torch.cat([normalise(task), facts.T, usual[..., 0].T, spread.T]))
        move, precision = self.believe(normalise(task)).chunk(2)
        prior = (self.first + move).T[..., None]
        precision = 20 * soft_clip(3 * precision, 6.0).exp().T[..., None]
        # The only row of a class can be told nothing of it.
        weights = fitted(
            heard.messages, one_hot * (coding.counts > 1), coding.classes, prior, precision
        )
        task = self.task(torch.cat([normalise(task), (2 * (weights - prior))[..., 0].asinh().T]))
        return Weighing(prior, weights, usual, task)

    def forward(self, heard: Heard, weighing: Weighing, coding: Coding) -> Tensor:
        """(tasks, rows, classes) logits."""
        messages, classes = heard.messages, coding.classes
        plain, logits = (logits_of(messages, each, classes) for each in weighing[:2])
        log_beliefs = logits.log_softmax(1)
        beliefs = log_beliefs.exp()
        contrasts = messages - (messages * beliefs[:, None]).sum(2, keepdim=True)
        of_rows = torch.cat([heard.remoteness / 2, heard.remoteness - weighing.remoteness], 1)
        others = [
            2 * beliefs,
            0.4 * log_beliefs.clamp(min=-12),
            2 * plain.softmax(1),
            2 * (coding.counts + 0.5).rsqrt(),
        ]
        facts = [
            0.7 * soft_clip(contrasts, 6.0),
            of_rows[:, :, None].expand(-1, -1, classes.shape[1], -1),
            torch.stack(torch.broadcast_tensors(*others), 1),
        ]
        states = silu(
            self.take(torch.cat(facts, 1).transpose(0, 1)) + weighing.task[..., None, None]
        )
        expected = (states * beliefs).sum(2, keepdim=True)
        states = states + self.refine(torch.cat([states, expected.expand_as(states)]))
        heat, doubt = self.temper.forward(expected)
        # Where the training rows are more alike than a new row is like them, they promise too much.
        gap = of_rows[:, -1:]
        believed = (logits * classes).lerp(plain * classes, (doubt + 5 * gap - 4).sigmoid())
        return (believed * soft_clip(heat, 3.0).exp() + self.correct.forward(states)[0]).mT
