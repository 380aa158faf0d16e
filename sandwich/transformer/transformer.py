"""The transformer: attention between a table's columns and between its rows, in turn."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from sandwich.batch import Batch
from sandwich.transformer.attention import ColumnAttention, Layout, RowAttention
from sandwich.transformer.embedding import CellEmbedding, LabelEmbedding
from sandwich.transformer.layers import Linear, normalise


class Trunk(nn.Module):
    """All but the head. No weight belongs to a row, a column or a class."""

    def __init__(
        self, width: int, heads: int, layers: int, labels: Callable[[], nn.Module]
    ) -> None:
        super().__init__()
        self.embed_cells, self.embed_labels = CellEmbedding(width), labels()
        self.between_columns = nn.ModuleList(
            ColumnAttention(width, 2 * heads) for _ in range(layers)
        )
        self.between_rows = nn.ModuleList(RowAttention(width, heads) for _ in range(layers))
        self.feed_forward = nn.ModuleList(FeedForward(width) for _ in range(layers))

    def attend(self, batch: Batch, labels: Tensor) -> Tensor:
        """From the tokens of the label's columns, those of the test rows after the last layer."""
        layout, (_, train_rows, features) = Layout.of(batch), batch.x_train.shape
        # (tasks, width, features + classes, train rows + test rows)
        x = torch.cat([self.embed_cells(batch), labels], 2).float()
        layers = zip(self.between_columns, self.between_rows, self.feed_forward, strict=True)
        for between_columns, between_rows, feed_forward in layers:
            x = x + between_columns(normalise(x), layout)
            x = x + between_rows(normalise(x), layout)
            if feed_forward is self.feed_forward[-1]:  # no other token is read
                x = x[:, :, features:, train_rows:].contiguous()
            x = x + feed_forward(normalise(x))
        return x


class Transformer(Trunk):
    """Maps a Batch to logits."""

    def __init__(self, width: int, heads: int, layers: int) -> None:
        super().__init__(width, heads, layers, lambda: LabelEmbedding(width))
        self.read_out = Linear(width, 1, gain=0.1)

    def forward(self, batch: Batch) -> Tensor:
        x = self.attend(batch, self.embed_labels(batch))
        return self.read_out.forward(x)[:, 0].mT  # (tasks, test rows, classes)


class FeedForward(nn.Module):
    """One hidden layer, on each token alone."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.hidden = Linear(width, 2 * width, bias=True)
        self.output = Linear(2 * width, width, gain=0.5)

    def forward(self, x: Tensor) -> Tensor:
        return self.output.forward(silu(self.hidden(x)))
