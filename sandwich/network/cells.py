"""E = e(X, τ): a state for each cell, from where its value stands among the training rows."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from sandwich.batch import Batch
from sandwich.network.layers import Perceptron
from sandwich.places import Ruler

CELL_WIDTH = 12
CELL_FACTS = 5
SCORES = 2
CATEGORY_CODES = 256
# The bits that each Walsh function reads. The first four channels alone tell 8 categories apart.
_WALSH = (1, 2, 4, 7, 3, 5, 6, 8, 9, 10, 12, 15)


class Fitted(NamedTuple):
    """All that the training rows decide of another row's cells."""

    ruler: Ruler
    code_means: Tensor  # (CELL_WIDTH, tasks, columns, 1), as is the next
    state_means: Tensor


class Cells(NamedTuple):
    """E. The training rows come first."""

    states: Tensor  # (CELL_WIDTH, tasks, columns, rows), centred on the training rows
    facts: Tensor  # (CELL_FACTS, tasks, columns, rows): score, rank, ties, missing, categorical
    scores: Tensor  # (SCORES, tasks, columns, rows): z and |z|, or a category's first codes
    row_shares: Tensor  # (tasks, 1, train rows): 1 ÷ the task's training rows; 0 in padding
    column_shares: Tensor  # (tasks, columns): 1 ÷ the task's columns; 0 in padding
    fitted: Fitted

    def mean(self, x: Tensor) -> Tensor:
        """Of (..., tasks, any, rows), over the training rows."""
        return (x[..., : self.row_shares.shape[2]] * self.row_shares).sum(-1)


class CellEncoder(nn.Module):
    """A fixed code for each number and category, with learned scales and a learned correction."""

    codes: Tensor

    def __init__(self) -> None:
        super().__init__()
        codes = torch.randn(
            CELL_WIDTH, CATEGORY_CODES, generator=torch.Generator().manual_seed(0)
        ).sign()
        codes[:, :16] = torch.tensor(
            [[(-1) ** (code & bits).bit_count() for code in range(16)] for bits in _WALSH]
        )
        self.register_buffer("codes", codes)
        # Smooth functions of a number start with the most weight.
        smooth = torch.tensor([1, 1, 0.5, 0.5, 0.3, 0.3, 0.3, 0.3, 0.2, 0.2, 0.2, 0.2])
        self.number_scales = nn.Parameter(smooth.view(-1, 1, 1, 1))
        self.category_scales = nn.Parameter(torch.full((CELL_WIDTH, 1, 1, 1), 0.45))
        self.correction = Perceptron(CELL_FACTS, CELL_WIDTH, CELL_WIDTH, gain=0.05)

    def forward(self, batch: Batch, fitted: Fitted | None = None) -> Cells:
        """With what was `fitted` on the same training rows, the cells of the test rows alone."""
        train, test = batch.x_train.mT, batch.x_test.mT  # (tasks, columns, rows)
        x = test.contiguous() if fitted else torch.cat([train, test], 2)
        ruler = fitted.ruler if fitted else Ruler.of(train)
        place = ruler.place(x)
        present = x.isfinite().to(x.dtype)
        categorical = batch.categorical[..., None].to(x.dtype)
        number = present * (1 - categorical)

        rank = place.rank * number
        facts = torch.stack(
            [
                place.score * number,
                rank * math.sqrt(3),
                place.ties * present,
                1 - present,
                categorical.expand_as(x),
            ]
        )
        seen = categorical * facts[2].sign()
        states = self.correction(facts).to(x.dtype)
        states = states.addcmul(_number_codes(facts, rank, number), self.number_scales)
        codes = self.codes[:, place.level % CATEGORY_CODES].mul_(seen)
        # Centred, so that the 0 of an unseen or missing category leans towards no other.
        code_means = fitted.code_means if fitted else _mean_seen(codes, seen, train.shape[2])
        category_codes = codes.addcmul_(code_means, seen, value=-1)
        states = states.addcmul(category_codes, self.category_scales)
        # The second score of a normal column has about zero mean and unit variance, too.
        number_scores = torch.stack([facts[0], (facts[0].abs() - 0.8) * 1.6 * number])
        rows, columns = batch.rows[:, None], batch.columns
        row_shares = rows / rows.sum(2, keepdim=True, dtype=x.dtype)
        fitted = fitted or Fitted(
            ruler, code_means, (states[..., : rows.shape[2]] * row_shares).sum(-1, keepdim=True)
        )
        return Cells(
            states=(states - fitted.state_means) * columns[..., None],
            facts=facts,
            scores=number_scores + category_codes[:SCORES],
            row_shares=row_shares,
            column_shares=columns / columns.sum(1, keepdim=True, dtype=x.dtype),
            fitted=fitted,
        )


def _mean_seen(codes: Tensor, seen: Tensor, train_rows: int) -> Tensor:
    count = seen[..., :train_rows].sum(2, keepdim=True).clamp(min=1)
    return codes[..., :train_rows].sum(3, keepdim=True) / count


def _number_codes(facts: Tensor, rank: Tensor, number: Tensor) -> Tensor:
    """Score, rank, ever faster waves in the rank and, among the first four, the missing flag."""
    turns = torch.arange(2, CELL_WIDTH - 1, device=rank.device).view(-1, 1, 1, 1) * (math.pi / 2)
    waves = (turns * (rank + 1)).cos_().mul_(number * math.sqrt(2))
    return torch.cat([facts[:2], waves[:1], 2 * facts[3:4], waves[1:]])
