"""Q = q(Sʳ) and G = h(Q, Zᴸ, E): each test row reads the memory on its own."""

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from sandwich.network.attention import inner_products
from sandwich.network.cells import Cells
from sandwich.network.layers import Dense, Perceptron, soft_clip
from sandwich.network.memory import Memory, message_count
from sandwich.network.sizes import Sizes
from sandwich.network.summaries import Rows, RowSummaries, by_task
from sandwich.network.weighing import contrast


class QueryFormer(nn.Module):
    """q. It has no weights, because queries must lie in the space of the training rows' keys."""

    def forward(self, rows: RowSummaries) -> Rows:
        return rows.test


class Readout(nn.Module):
    """h: the memory's steps give first logits, which a network shared by all classes corrects."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        messages = message_count(sizes, sizes.rounds)
        self.take = Dense(2 * messages + sizes.rounds * sizes.heads + 2, sizes.width)
        self.task = Dense(sizes.latent_width, sizes.width, gain=0.5)
        self.refine = Perceptron(2 * sizes.width, sizes.width, sizes.width, gain=0.5)
        self.correct = Dense(sizes.width, 1, gain=0.0)

    def forward(self, queries: Rows, memory: Memory, cells: Cells) -> Tensor:
        labels, test_rows = memory.labels, queries.keys.shape[2]
        classes = labels.classes.shape[1]
        logits = labels.log_shares().expand(-1, -1, test_rows)  # (tasks, classes, test rows)
        keys = by_task(cells.states[..., -test_rows:])  # as the first round pooled them
        heard, moves, remoteness = [], [], []
        for weights, neighbours, weighing in memory.slots:
            near = neighbours.read(queries.points, classes, own=False)
            linear = inner_products(weights, keys, classes)
            heard.append(torch.cat([linear, near.messages, logits[None]]) * weighing.units)
            moves.append(heard[-1] * weighing.steps)
            remoteness.append(near.remoteness.expand(-1, -1, classes, -1))
            logits = logits + moves[-1].sum(0)
            keys = queries.keys

        log_probabilities = labels.exclude_padding(logits).log_softmax(1)
        beliefs = log_probabilities.exp()
        messages = soft_clip(contrast(torch.cat(heard + moves), beliefs, labels), 8.0) * 0.7
        facts = [
            messages,
            *remoteness,
            2 * beliefs[None],
            0.4 * log_probabilities.clamp(min=-12)[None],
        ]
        states = silu(self.take(torch.cat(facts)) + self.task(weighing.task)[..., None, None])
        expected = (states * beliefs).sum(2, keepdim=True).expand_as(states)
        states = states + self.refine(torch.cat([states, expected]))
        return (logits + self.correct.forward(states)[0]).mT
