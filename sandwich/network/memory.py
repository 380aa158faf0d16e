"""Z⁰ = z⁰(E, Sʳ, Sᶜ) and Zˡ = zˡ(Zˡ⁻¹, Sʳ, Sᶜ): latent memory, from the training rows alone.

A round pools what is still mispredicted into the latents. The latents set a linear and a softmax
attention; the training rows read both, each leaving itself out; and how well those messages match
the labels decides the weight that they get in every row's logits. No weight belongs to a class, a
column or a row, so any number of each will do, in any order.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from sandwich.network.attention import Neighbours, inner_products
from sandwich.network.cells import CELL_WIDTH, Cells
from sandwich.network.latents import LatentBlock
from sandwich.network.layers import Dense, Perceptron
from sandwich.network.sizes import Sizes
from sandwich.network.summaries import (
    KEY_WIDTH,
    POINT_WIDTH,
    ColumnSummaries,
    Labels,
    RowSummaries,
    by_task,
)
from sandwich.network.weighing import Weigher, Weighing, contrast


class Slot(NamedTuple):
    """What a round leaves for any row to read."""

    weights: Tensor  # (tasks, signals × classes, channels × columns), for linear attention
    neighbours: Neighbours
    weighing: Weighing


class Memory(NamedTuple):
    """Z."""

    labels: Labels
    latents: Tensor  # (latent width, tasks, classes, columns)
    relevance: Tensor  # (POINT_WIDTH, tasks, 1, columns), under the last round's metric
    logits: Tensor  # (tasks, classes, train rows)
    heard: tuple[Tensor, ...] = ()  # by round: (messages, tasks, classes, train rows)
    slots: tuple[Slot, ...] = ()


def message_count(sizes: Sizes, rounds: int) -> int:
    """Messages that a row receives in the first `rounds` rounds."""
    signals = [_signal_count(sizes, index) for index in range(rounds)]
    # Linear attention passes each signal; a head, each signal and a vote; then the old logits.
    return sum(count + sizes.heads * (count + 1) + 1 for count in signals)


def _signal_count(sizes: Sizes, index: int) -> int:
    """The residual and, once the training rows have heard something, learned functions of it."""
    return 1 + (sizes.signals if index else 0)


class Round(nn.Module):
    """zˡ."""

    def __init__(self, sizes: Sizes, index: int, channels: int = KEY_WIDTH) -> None:
        super().__init__()
        signals, heard = _signal_count(sizes, index), message_count(sizes, index)
        self.last = index == sizes.rounds - 1
        self.signal = (
            Perceptron(heard + 2, sizes.width // 2, signals - 1, gain=0.5) if signals > 1 else None
        )
        self.update = LatentBlock(sizes, signals, channels)
        # After the first round, the other rows' residuals already hold part of a row's label.
        self.own_share = nn.Parameter(torch.full((signals, 1, 1, 1), 0.7 if index else 1.0))
        self.weigh = Weigher(sizes.latent_width, message_count(sizes, index + 1) - heard)

    def forward(self, memory: Memory, rows: RowSummaries, columns: ColumnSummaries) -> Memory:
        labels, (keys, points) = rows.labels, rows.train
        tasks, classes, _ = memory.logits.shape
        beliefs = labels.exclude_padding(memory.logits).softmax(1) * labels.rows
        signals = (labels.one_hot - beliefs)[None]  # (signals, tasks, classes, train rows)
        if self.signal is not None:
            learned = self.signal(torch.cat([*memory.heard, 4 * signals, 4 * beliefs[None]]) / 2)
            signals = torch.cat([signals, learned * (labels.one_hot + beliefs)])

        # At unit length, pools of pure noise have one size, whatever the rows and class shares.
        unit = signals * ((signals * signals).sum(3, keepdim=True) + 0.5).rsqrt()
        pools = (by_task(unit) @ keys.mT).float()
        pools = pools.view(tasks, len(signals), classes, -1, columns.shares.shape[1])
        pools = pools.permute(1, 3, 0, 2, 4).contiguous()
        latents, attention = self.update(memory.latents, pools, memory.relevance, columns, labels)

        weights = _by_class(attention.gates * pools)
        own = inner_products(_by_class(attention.gates), keys * keys, classes)
        linear = inner_products(weights, keys, classes) - own * (unit * self.own_share)
        neighbours = Neighbours.of(attention.scales, points, labels, signals)
        near = neighbours.read(points, classes, own=True, assess=not self.last)
        relevance = (2 * near.relevance / labels.size[:, 0].sqrt()).asinh()

        messages = torch.cat([linear, near.messages, memory.logits[None]])
        messages = contrast(messages, beliefs, labels)
        weighing = self.weigh(messages, beliefs, labels, attention.task)
        messages = messages * weighing.units
        return Memory(
            labels=labels,
            latents=latents,
            relevance=relevance.view(tasks, POINT_WIDTH, 1, -1).transpose(0, 1),
            logits=memory.logits + (messages * weighing.steps).sum(0),
            heard=(*memory.heard, messages),
            slots=(*memory.slots, Slot(weights, neighbours, weighing)),
        )


class FirstRound(nn.Module):
    """z⁰: a round that starts from the class shares, and pools the cells at their full width."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.start = Dense(KEY_WIDTH, sizes.latent_width, gain=0.5)
        self.round = Round(sizes, 0, CELL_WIDTH)

    def forward(self, cells: Cells, rows: RowSummaries, columns: ColumnSummaries) -> Memory:
        keys = rows.train.keys
        energy = cells.mean(keys * keys).view(len(keys), KEY_WIDTH, 1, -1).transpose(0, 1)
        empty = Memory(
            labels=rows.labels,
            latents=columns.states + self.start(energy.log1p()),
            relevance=keys.new_zeros(POINT_WIDTH, *energy.shape[1:]),
            logits=rows.labels.log_shares().expand_as(rows.labels.one_hot),
        )
        whole = rows.train._replace(keys=by_task(cells.states[..., : keys.shape[2]]))
        return self.round.forward(empty, rows._replace(train=whole), columns)


def _by_class(x: Tensor) -> Tensor:
    """(signals, channels, tasks, classes, columns) → the layout of `Slot.weights`."""
    return x.permute(2, 0, 3, 1, 4).flatten(3).flatten(1, 2)
