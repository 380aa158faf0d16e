"""Zˡ: a latent for each column sets a kernel, and hears how well it did."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from sandwich.kernel.evidence import AMOUNTS, CHANNELS, Evidence, by_channel
from sandwich.kernel.kernels import Kernel
from sandwich.kernel.rows import KEY_WIDTH, POINT_WIDTH, Context
from sandwich.network.latents import normalise
from sandwich.network.layers import Dense, Perceptron, soft_clip
from sandwich.network.summaries import USUAL_ROWS, ColumnSummaries, by_task

CLUES, TASK_FACTS, ROW_FACTS = 3, 10, 4


class Pace(NamedTuple):
    """Numbers say more of a kernel than classes do, so they leave less to the network."""

    evidence: float  # how far a round follows a column's evidence, until it learns otherwise
    heads: float  # a factor on the heads that start as corrections of nearly 0


class Clues(NamedTuple):
    """How each column follows the target, before any kernel is tried."""

    alone: Tensor  # (tasks, CLUES, columns), as is the next
    together: Tensor
    keys: Tensor  # (tasks, KEY_WIDTH, columns): each key's squared z-score


def key_scores(context: Context) -> Tensor:
    """(tasks, outputs, KEY_WIDTH, columns): squared z-scores of the keys' correlations."""
    keys, y = context.rows.keys * context.mask, context.y
    pools = (y @ keys.mT).square() / (keys.square().sum(2)[:, None] + 0.1)
    return pools.view(*y.shape[:2], KEY_WIDTH, -1)


class State(NamedTuple):
    """What a round hands on."""

    latents: Tensor  # (width, tasks, columns)
    task: Tensor  # (width, tasks)
    shares: Tensor  # (CHANNELS, tasks, columns): log shares of the linear term, and of the metric
    amounts: Tensor  # (AMOUNTS, tasks), as logarithms
    residuals: Tensor  # (tasks, outputs, rows), each left out
    evidence: Evidence


class Start(nn.Module):
    """z⁰: from how each column follows the target alone, and in the trend."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.take = Dense(2 * CLUES + 1, width, gain=0.5)
        self.amounts = nn.Parameter(torch.tensor([0.5, 0.3, 0.15, 0.15, 0.5]).log()[:, None])

    def forward(
        self,
        context: Context,
        clues: Clues,
        residuals: Tensor,
        columns: ColumnSummaries,
        matched: Tensor,
        matches: Tensor,
    ) -> State:
        (alone, together, keys), y = clues, context.y
        # The z-score of how alike the targets are within a category.
        products = (y.mT @ y / context.freedom).triu(1).flatten(1)[..., None]
        alike = (matches @ products) * ((matches @ products.square()) + 1).rsqrt()
        alike = (2 * alike.relu()).log1p().mT @ matched
        news = torch.cat([alone, together, alike], 1).transpose(0, 1)
        latents = columns.states[:, :, 0] + self.take(news)
        both = (alone + together).mean(1, keepdim=True) / 2
        pulls = [keys.log1p() / 2 + both, 2 + 2 * alike, both.expand(-1, POINT_WIDTH, -1)]
        first = torch.cat(pulls, 1).transpose(0, 1)
        amounts, blank = self.amounts.expand(-1, len(y)), torch.zeros_like(first)
        evidence = Evidence(first, blank, torch.zeros_like(amounts))
        return State(latents, 0 * latents[..., 0], blank, amounts, residuals, evidence)


class Round(nn.Module):
    """zˡ: moves the kernel's weights by the evidence, as far as the latents trust it."""

    def __init__(self, width: int, pace: Pace) -> None:
        super().__init__()
        self.pace = pace
        self.take = Dense(3 * CHANNELS, width, gain=0.5)
        self.take_task = Dense(TASK_FACTS + 2 + 2 * AMOUNTS + width, width, gain=0.5)
        self.refine = Perceptron(2 * width, 2 * width, width, gain=0.3)
        self.refine_task = Perceptron(2 * width, 2 * width, width, gain=0.3)
        self.share = Dense(width, 2 * CHANNELS, gain=0.05)
        self.amount = Dense(width, 2 * AMOUNTS, gain=0.05)
        self.row_noise = Perceptron(ROW_FACTS, 8, 1, gain=0.05)
        self.row_task = Dense(width, ROW_FACTS, gain=0.1)

    def forward(
        self,
        state: State,
        facts: Tensor,
        context: Context,
        columns: ColumnSummaries,
        matched: Tensor,
    ) -> tuple[State, Kernel]:
        """`facts` are (tasks, TASK_FACTS), of the targets and the last residuals."""
        state = self._think(state, facts, context, columns)
        task, live = normalise(state.task), (columns.shares > 0).expand_as(state.shares).clone()
        live[KEY_WIDTH] = matched.sum(1) > 0

        move, trust = (self.pace.heads * self.share(normalise(state.latents))).chunk(2)
        logits = (
            state.shares + move + (self.pace.evidence + trust) * state.evidence.pulls
        ).masked_fill(~live, -1e4)
        linear, metric = (by_task(x).log_softmax(1) for x in logits.tensor_split([KEY_WIDTH + 1]))
        move, trust = (self.pace.heads * self.amount(task)).chunk(2)
        amounts = state.amounts + move + (0.25 + trust) * state.evidence.amount_pulls
        amounts = soft_clip(amounts, 10.0)
        size, smooth, rough, sharpness, _ = amounts.exp()[..., None, None]
        gates, effects = (linear.exp()[..., None] * size).tensor_split([-live.shape[2]], 1)
        kernel = Kernel(
            gates, (matched @ effects).mT, metric.exp()[..., None] * sharpness, smooth, rough
        )
        shares = by_channel(torch.cat([linear, metric], 1)) * live
        return state._replace(shares=shares, amounts=amounts), kernel

    def noise(self, state: State, facts: Tensor) -> Tensor:
        """(tasks, 1, rows), in the residuals' variance; from (ROW_FACTS, tasks, rows)."""
        doubt = self.row_noise(facts.detach() + self.row_task(normalise(state.task))[..., None])
        return (state.amounts[-1, :, None] + soft_clip(doubt[0], 5.0)).exp()[:, None]

    def _think(
        self, state: State, facts: Tensor, context: Context, columns: ColumnSummaries
    ) -> State:
        """Updates the columns' latents and the task's, each from its news and from the other."""
        pulls, costs, amount_pulls = state.evidence
        latents = state.latents + self.take(
            torch.cat([pulls, costs, state.shares.clamp(min=-10) / 4])
        )
        known = [
            facts,
            (USUAL_ROWS / context.mask.sum(2)).sqrt() - 1,
            3 * columns.shares.amax(1, keepdim=True).sqrt(),
        ]
        pooled = (normalise(latents) * columns.shares).sum(2)
        news = [torch.cat(known, 1).T, state.amounts / 2, amount_pulls, pooled]
        task = state.task + self.take_task(torch.cat(news))
        views = [normalise(latents), normalise(task)[..., None].expand_as(latents)]
        latents = latents + self.refine(torch.cat(views))
        pooled = (normalise(latents) * columns.shares).sum(2)
        task = task + self.refine_task(torch.cat([normalise(task), pooled]))
        return state._replace(latents=latents, task=task)
