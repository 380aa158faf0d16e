"""Zˡ for a numeric target: a latent for each column sets a kernel, and hears how well it did."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from sandwich.network.latents import normalise
from sandwich.network.layers import Dense, Perceptron, soft_clip
from sandwich.network.summaries import USUAL_ROWS, ColumnSummaries, by_task
from sandwich.numeric.evidence import AMOUNTS, CHANNELS, Evidence, by_channel
from sandwich.numeric.kernels import Kernel
from sandwich.numeric.rows import KEY_WIDTH, POINT_WIDTH, Context
from sandwich.numeric.scales import SCALES
from sandwich.numeric.trend import Trend

# On the heads that start as corrections of nearly 0: at the usual rate they would learn noise.
GENTLY = 0.3


class State(NamedTuple):
    """What a round hands on."""

    latents: Tensor  # (width, tasks, columns)
    task: Tensor  # (width, tasks)
    shares: Tensor  # (CHANNELS, tasks, columns): log shares of the linear term, and of the metric
    amounts: Tensor  # (AMOUNTS, tasks), as logarithms
    residuals: Tensor  # (tasks, SCALES, rows), each left out
    evidence: Evidence


class Start(nn.Module):
    """z⁰: from how each column follows the target alone, and in the trend."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.take = Dense(2 * SCALES + 1, width, gain=0.5)
        self.amounts = nn.Parameter(torch.tensor([0.5, 0.3, 0.15, 0.15, 0.5]).log()[:, None])

    def forward(
        self,
        context: Context,
        trend: Trend,
        columns: ColumnSummaries,
        matched: Tensor,
        matches: Tensor,
    ) -> State:
        keys, y = context.rows.keys * context.mask, context.y
        pools = (y @ keys.mT).square() / (keys.square().sum(2)[:, None] + 0.1)
        pools = pools.view(len(y), SCALES, KEY_WIDTH, -1)
        alone, together = (pools.sum(2) / 6).log1p(), (trend.evidence / 2).log1p()
        # The z-score of how alike the targets are within a category.
        products = (y.mT @ y / SCALES).triu(1).flatten(1)[..., None]
        alike = (matches @ products) * ((matches @ products.square()) + 1).rsqrt()
        alike = (2 * alike.relu()).log1p().mT @ matched
        news = torch.cat([alone, together, alike], 1).transpose(0, 1)
        latents = columns.states[:, :, 0] + self.take(news)
        both = (alone + together).mean(1, keepdim=True) / 2
        pulls = [pools.mean(1).log1p() / 2 + both, 2 + 2 * alike, both.expand(-1, POINT_WIDTH, -1)]
        first = torch.cat(pulls, 1).transpose(0, 1)
        amounts, blank = self.amounts.expand(-1, len(y)), torch.zeros_like(first)
        evidence = Evidence(first, blank, torch.zeros_like(amounts))
        return State(latents, 0 * latents[..., 0], blank, amounts, trend.residuals, evidence)


class Round(nn.Module):
    """zˡ: moves the kernel's weights by the evidence, as far as the latents trust it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.take = Dense(3 * CHANNELS, width, gain=0.5)
        self.take_task = Dense(3 * SCALES + 2 * AMOUNTS + 3 + width, width, gain=0.5)
        self.refine = Perceptron(2 * width, 2 * width, width, gain=0.3)
        self.refine_task = Perceptron(2 * width, 2 * width, width, gain=0.3)
        self.share = Dense(width, 2 * CHANNELS, gain=0.05)
        self.amount = Dense(width, 2 * AMOUNTS, gain=0.05)
        self.row_noise = Perceptron(4, 8, 1, gain=0.05)
        self.row_task = Dense(width, 4, gain=0.1)

    def forward(
        self, state: State, context: Context, columns: ColumnSummaries, matched: Tensor
    ) -> tuple[State, Kernel, Tensor]:
        """The new state, its kernel, and each row's noise as (tasks, 1, rows)."""
        variance = context.mean(state.residuals.square()) + 1e-6  # (tasks, SCALES)
        sizes = state.residuals.abs() * variance.rsqrt()[..., None]
        state = self._think(state, context, columns, variance, sizes)
        task, live = normalise(state.task), (columns.shares > 0).expand_as(state.shares).clone()
        live[KEY_WIDTH] = matched.sum(1) > 0

        move, trust = (GENTLY * self.share(normalise(state.latents))).chunk(2)
        logits = (state.shares + move + (0.7 + trust) * state.evidence.pulls).masked_fill(
            ~live, -1e4
        )
        linear, metric = (by_task(x).log_softmax(1) for x in logits.tensor_split([KEY_WIDTH + 1]))
        move, trust = (GENTLY * self.amount(task)).chunk(2)
        amounts = state.amounts + move + (0.25 + trust) * state.evidence.amount_pulls
        amounts = soft_clip(amounts, 10.0)
        size, smooth, rough, sharpness, noise = amounts.exp()[..., None, None]
        gates, effects = (linear.exp()[..., None] * size).tensor_split([-live.shape[2]], 1)
        kernel = Kernel(
            gates, (matched @ effects).mT, metric.exp()[..., None] * sharpness, smooth, rough
        )

        # A row is believed less if it lies far off, or where the others do.
        guess = soft_clip((context.y - state.residuals)[:, 2], 3.0)
        facts = torch.stack([sizes[:, 0].log1p(), sizes[:, 2].log1p(), guess, context.ties[:, 0]])
        doubt = self.row_noise(facts.detach() + self.row_task(task)[..., None]).transpose(0, 1)
        noise = noise * variance.mean(1)[:, None, None] * soft_clip(doubt, 5.0).exp()
        shares = by_channel(torch.cat([linear, metric], 1)) * live
        return state._replace(shares=shares, amounts=amounts), kernel, noise

    def _think(
        self,
        state: State,
        context: Context,
        columns: ColumnSummaries,
        variance: Tensor,
        sizes: Tensor,
    ) -> State:
        """Updates the columns' latents and the task's, each from its news and from the other."""
        pulls, costs, amount_pulls = state.evidence
        latents = state.latents + self.take(
            torch.cat([pulls, costs, state.shares.clamp(min=-10) / 4])
        )
        facts = [
            variance.log() / 3,
            5 * (context.mean(sizes) - 0.75),
            context.mean(context.y**3).asinh() / 2,
            3 * context.mean(context.ties),
            (USUAL_ROWS / context.mask.sum(2)).sqrt() - 1,
            3 * columns.shares.amax(1, keepdim=True).sqrt(),
        ]
        pooled = (normalise(latents) * columns.shares).sum(2)
        news = [torch.cat(facts, 1).T, state.amounts / 2, amount_pulls, pooled]
        task = state.task + self.take_task(torch.cat(news))
        views = [normalise(latents), normalise(task)[..., None].expand_as(latents)]
        latents = latents + self.refine(torch.cat(views))
        pooled = (normalise(latents) * columns.shares).sum(2)
        task = task + self.refine_task(torch.cat([normalise(task), pooled]))
        return state._replace(latents=latents, task=task)
