"""G for a numeric target: each test row reads the memory on its own, and gives quantiles."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from sandwich.kernel.kernels import Kernel, Solution
from sandwich.kernel.landmarks import Effects
from sandwich.kernel.numbers.beyond import carried, extension
from sandwich.kernel.numbers.scales import SCALES, SHAPES, Scales
from sandwich.kernel.rounds import Pace, State
from sandwich.kernel.rows import Context, Rows
from sandwich.kernel.trend import Trend
from sandwich.kernel.trunk import Reader
from sandwich.network.latents import normalise
from sandwich.network.layers import Dense, Perceptron, soft_clip

PACE = Pace(evidence=0.7, heads=0.3)
VIEWS = 3  # of which training rows are like a row: the very near, the near, those predicted alike


class Memory(NamedTuple):
    """Z."""

    reader: Reader
    scales: Scales
    trend: Trend
    context: Context
    kernel: Kernel
    solution: Solution
    noise: Tensor  # (tasks, 1, 1): a typical row's
    variance: Tensor  # (tasks, 1, 1): of the residuals, in the units of the kernel's own
    state: State
    effects: Effects | None = None


class Readout(nn.Module):
    """h: the kernel's prediction, corrected and spread by the residuals of like training rows."""

    def __init__(self, width: int, latent_width: int) -> None:
        super().__init__()
        self.sharpness = Dense(latent_width, VIEWS, gain=0.05)
        self.take = Dense(SCALES * (2 * VIEWS + 2) + VIEWS + 4, width)
        self.task = Dense(latent_width + 4 * SCALES, width, gain=0.5)
        self.refine = Perceptron(width, 2 * width, width, gain=0.5)
        self.decide = Dense(width, SCALES * (VIEWS + 4 + SHAPES) + 2, gain=0.02)

    def forward(self, queries: Rows, beyond: Tensor, memory: Memory) -> Tensor:
        scales, trend, context = memory.scales, memory.trend, memory.context
        kernel, solution = memory.kernel, memory.solution
        pairs = kernel.between(queries, context.rows)
        near = pairs.whole * context.mask
        mean = solution.weights @ near.mT  # (tasks, SCALES, test rows)
        mean = mean + (memory.effects(queries.codes) if memory.effects else 0)
        unknown = kernel.variances(queries) - ((near @ solution.precision) * near).sum(2)
        doubt = ((unknown.relu()[:, None] + memory.noise) / memory.variance).log() / 2
        usual = usual_miss(context, solution)
        offsets, sizes, ties = self._read(memory, pairs.distances, mean, usual)
        level, linear = soft_clip(mean, 4.0), (trend.slopes @ queries.plain - mean) / usual
        facts = [
            soft_clip(offsets, 4.0).flatten(1, 2),
            sizes.flatten(1, 2),
            3 * ties[:, :, 0],
            level,
            linear.asinh() / 2,
            doubt,
            level[:, 2:].abs(),
            (3 * carried(trend, beyond).abs()).log1p().clamp(max=3),
            beyond.abs().sum(1, keepdim=True).log1p().clamp(max=3),
        ]
        of_task, misses = self._describe(memory, usual)
        states = silu(self.take(torch.cat(facts, 1).transpose(0, 1)) + of_task[..., None])
        decided = PACE.heads * self.decide(normalise(states + self.refine(states)))
        by_scale = decided[2:].unflatten(0, (-1, SCALES)).transpose(1, 2)
        steps, (line, stretch, shift, spread), shapes = by_scale.split([VIEWS, 4, SHAPES])

        move = (steps.transpose(0, 1) * offsets).sum(1) + line * soft_clip(linear, 4.0)
        location = mean + usual * (move + shift + 0.3 * stretch * level) / 3
        log_spread = (1.2 * usual).log() + 0.25 * sizes.sum(1) + 0.5 * doubt + spread
        shapes = torch.cat([shapes[:2], shapes[2:] - 10 * misses[..., None]])
        quantiles = scales.quantiles(location, log_spread, shapes)
        return quantiles + extension(trend, beyond, scales, decided[0], decided[1])

    def _read(
        self, memory: Memory, distances: Tensor, mean: Tensor, usual: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Like rows' residuals, their log sizes and their ties: (tasks, VIEWS, any, test rows)."""
        context, residuals = memory.context, memory.solution.residuals
        apart = (mean[:, 2, :, None] - (context.y - residuals)[:, 2, None]).square()
        very, fairly, alike = self.sharpness(normalise(memory.state.task)).exp()[..., None, None]
        unit = memory.kernel.metric.sum(1, keepdim=True)
        gaps = [
            distances * (6 * very / unit),
            distances * (1.5 * fairly / unit),
            apart * (6 * alike),
        ]
        values = torch.cat([residuals / usual, residuals.abs() / usual, context.marks], 1)
        padding = 1e9 * (context.mask - 1)
        reads = torch.stack([values @ (padding - each).softmax(2).mT for each in gaps], 1)
        offsets, sizes, ties = reads.tensor_split([SCALES, 2 * SCALES], 2)
        return offsets, (0.75 * sizes + 0.25).log(), ties

    def _describe(self, memory: Memory, usual: Tensor) -> tuple[Tensor, Tensor]:
        """The task's state, and by how much each scale misses more than the others do."""
        context, residuals, restored = (
            memory.context,
            memory.solution.residuals,
            memory.scales.restored,
        )
        misses = context.mean((restored(context.y - residuals) - restored(context.y)).abs())
        misses = (misses + 1e-3).log()
        misses, standard = misses - misses.mean(1, keepdim=True), residuals / usual
        facts = [
            soft_clip(10 * misses, 3.0),
            usual[..., 0].log() / 2,
            (context.mean(standard.square()) + 0.01).log(),
            context.mean(standard * standard.abs()).asinh(),
        ]
        return self.task(torch.cat([normalise(memory.state.task), torch.cat(facts, 1).T])), misses


def usual_miss(context: Context, solution: Solution) -> Tensor:
    """(tasks, SCALES, 1)"""
    return context.mean(solution.residuals.abs())[..., None] + 1e-3
