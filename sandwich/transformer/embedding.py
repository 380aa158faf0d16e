"""A token for each cell of the table, in which the label takes one column for each class."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, pad

from sandwich.batch import PADDING, Batch
from sandwich.places import locate
from sandwich.transformer.layers import Linear

WAVES = 4
CATEGORIES = 256
CATEGORY_WIDTH = 6


class CellEmbedding(nn.Module):
    """Of a number's z-score and rank among the training rows, or of a category."""

    def __init__(self, width: int) -> None:
        super().__init__()
        # Flat, since Muon would move the rows of rare categories as far as those of common ones.
        self.categories = nn.Parameter(0.7 * torch.randn(CATEGORIES * CATEGORY_WIDTH))
        self.embed = Linear(5 + WAVES + CATEGORY_WIDTH, width, gain=1.5, bias=True)

    def forward(self, batch: Batch) -> Tensor:
        x = torch.cat([batch.x_train.mT, batch.x_test.mT], 2)  # (tasks, columns, rows)
        place, present = locate(x, batch.x_train.shape[1]), x.isfinite().float()
        categorical = batch.categorical[..., None].float().expand_as(x)
        number, seen = present * (1 - categorical), present * categorical * place.ties.sign()
        # Smooth functions of a number start with the most weight.
        smooth = [1.5 * place.score * number, 2.5 * place.rank * number]
        facts = torch.stack([*smooth, place.ties * present, 1 - present, categorical], 1)
        turns = torch.arange(2, 2 + WAVES, device=x.device).view(-1, 1, 1) * (math.pi / 2)
        waves = (turns * (place.rank[:, None] + 1)).cos() * (0.5 * number[:, None])
        codes = embedding(place.level % CATEGORIES, self.categories.view(CATEGORIES, -1))
        codes = codes.permute(0, 3, 1, 2) * seen[:, None]
        return self.embed.forward(torch.cat([facts, waves, codes], 1))


class LabelEmbedding(nn.Module):
    """Says of each (class, row) that the row has the class, has another, or is a test row."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.embed = Linear(3, width, gain=1.2)

    def forward(self, batch: Batch) -> Tensor:
        labels = pad(batch.y_train, (0, batch.x_test.shape[1]), value=PADDING)[:, None]
        classes = torch.arange(batch.classes.shape[1], device=labels.device)[:, None]
        has = (labels == classes).float()  # (tasks, classes, rows)
        known = (labels != PADDING).expand_as(has)
        return self.embed.forward(torch.stack([2 * has, 0.3 * known, torch.ones_like(has)], 1))
