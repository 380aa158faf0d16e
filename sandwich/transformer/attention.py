"""Attention between columns and between rows.

Each has one map of weights for the whole table: two columns are compared over all training rows,
and two rows over all columns. That costs a few large products, where a map for every row and
column would cost many small ones; and it needs no positions, so neither order matters.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from sandwich.batch import Batch
from sandwich.transformer.layers import Linear

# Scores held at once: time grows with the square of the rows, but memory need not.
_SCORES = 4_000_000
_NEVER = -1e9


class Layout(NamedTuple):
    """Which tokens are what. The features' columns come first, then one for each class."""

    train_rows: int
    row_shares: Tensor  # (tasks, 1, 1, train rows): 1 ÷ the task's training rows; 0 in padding
    row_mask: Tensor  # (tasks, 1, 1, train rows), added to scores
    kinds: Tensor  # (2, columns): whether it is a feature's, and whether a class's
    column_scales: Tensor  # (tasks, 1, 1, columns): 1 ÷ √(columns of its kind); 0 in padding
    column_mask: Tensor  # (tasks, 1, columns, columns), added to scores

    @classmethod
    def of(cls, batch: Batch) -> Layout:
        rows = batch.rows[:, None, None]
        columns = [batch.columns, batch.classes]
        scales = torch.cat([each / each.sum(1, keepdim=True).sqrt() for each in columns], 1)
        places = torch.arange(scales.shape[1], device=scales.device)
        is_class = places >= batch.columns.shape[1]
        # A column is most like itself, and would read nothing else.
        hidden = (scales == 0)[:, None, None] | (places == places[:, None])
        return cls(
            train_rows=rows.shape[3],
            row_shares=rows / rows.sum(3, keepdim=True),
            row_mask=~rows * _NEVER,
            kinds=torch.stack([~is_class, is_class]).float(),
            column_scales=scales[:, None, None],
            column_mask=hidden * _NEVER,
        )


class ColumnAttention(nn.Module):
    """A token reads the others in its row. Scores are cosines of centred queries and keys."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, inner = heads, _inner(width, heads)
        self.query_key, self.value = Linear(width, 2 * inner), Linear(width, inner)
        self.output = Linear(inner, width, gain=0.5)
        self.log_scale = nn.Parameter(torch.full((heads, 1, 1), math.log(6)))
        self.kind_bias = nn.Parameter(torch.zeros(heads, 2, 2))
        with torch.no_grad():  # so a column starts by reading those that vary with it
            self.query_key.weight.copy_(self.value.weight.repeat(2, 1))

    def forward(self, x: Tensor, layout: Layout) -> Tensor:
        tasks, _, columns, rows = x.shape
        both = self.query_key(x)[..., : layout.train_rows].float()
        both = (both - (both * layout.row_shares).sum(3, keepdim=True)) * layout.row_shares.sqrt()
        both = both.view(tasks, 2, self.heads, -1, columns, layout.train_rows)
        both = both.permute(1, 0, 2, 4, 3, 5).flatten(4)  # (2, tasks, heads, columns, any)
        (queries, keys), (of_query, of_key) = both, ((both * both).sum(4) + 0.01).rsqrt()
        scores = queries @ keys.mT * (of_query[..., None] * self.log_scale.exp())
        bias = 3 * layout.kinds.T @ self.kind_bias @ layout.kinds + layout.column_mask
        weights = (scores * of_key[:, :, None] + bias).softmax(3)
        values = self.value(x).view(tasks, self.heads, -1, columns, rows)
        return self.output.forward((weights[:, :, None] @ values).flatten(1, 2))


class RowAttention(nn.Module):
    """A token reads its column in the training rows."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, inner = heads, _inner(width, heads)
        self.query, self.key, self.value = (Linear(width, inner) for _ in range(3))
        self.output = Linear(inner, width, gain=0.5)
        # By head and kind of column. Heads start from sharp to broad, and on the features.
        start = math.log(1.25) - torch.linspace(0, 1, heads)[:, None, None] - torch.tensor([0, 3])
        self.log_scale = nn.Parameter(start - math.log(inner / heads) / 2)
        with torch.no_grad():  # so a row starts by reading those that are like it
            self.key.weight.copy_(self.query.weight)

    def forward(self, x: Tensor, layout: Layout) -> Tensor:
        tasks, _, columns, rows = x.shape
        scales = self.log_scale.exp() @ layout.kinds * layout.column_scales
        queries = self.query(x).view(tasks, self.heads, -1, columns, rows) * scales[..., None]
        queries = queries.view(tasks * self.heads, -1, rows)
        keys, values = (
            project(x).view_as(queries)[..., : layout.train_rows]
            for project in (self.key, self.value)
        )
        mask = layout.row_mask.expand(-1, self.heads, -1, -1).flatten(0, 1)
        step = max(64, _SCORES // mask.numel())
        parts = queries.split(step, 2) if rows > step else [queries]
        read = [values @ mask.baddbmm(part.mT, keys).softmax(2).mT for part in parts]
        joined = torch.cat(read, 2) if rows > step else read[0]  # cat copies even one part
        return self.output.forward(joined.view(tasks, -1, columns, rows))


def _inner(width: int, heads: int) -> int:
    """The channels of all heads: half the width, rounded up to whole heads."""
    return heads * math.ceil(width / 2 / heads)
