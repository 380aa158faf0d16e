"""Sʳ: rows as a kernel compares them."""

from typing import NamedTuple

import torch
from torch import Tensor

from sandwich.batch import Batch
from sandwich.kernel.ranges import Ranges
from sandwich.network.cells import CELL_WIDTH, Cells
from sandwich.network.summaries import by_task

KEY_WIDTH = 1 + CELL_WIDTH
POINT_WIDTH = 5
# A cell's channels tell few categories apart, so columns with more are also compared exactly.
MATCHED_COLUMNS, FEW_CATEGORIES = 12, 8.5


class Rows(NamedTuple):
    keys: Tensor  # (tasks, KEY_WIDTH × columns, rows), for inner products
    points: Tensor  # (tasks, POINT_WIDTH × columns, rows), for distances
    codes: Tensor  # (tasks, matched columns, rows), for equality; NaN equals nothing

    @classmethod
    def of(cls, x: Tensor, cells: Cells, ranges: Ranges, matched: Tensor) -> Rows:
        """x is (tasks, rows, columns), and `cells` are of the same rows."""
        plain = ranges.scores(x) + cells.scores[0] * cells.facts[4]
        used, columns = matched.max(2, keepdim=True)
        codes = x.mT.take_along_dim(columns, 1).where(used > 0, torch.nan)
        keys = torch.cat([plain[None], cells.states])
        return cls(by_task(keys), by_task(cells.states[:POINT_WIDTH]), codes)

    @property
    def plain(self) -> Tensor:
        """(tasks, columns, rows): each column's first key, which a trend reads."""
        return self.keys[:, : self.keys.shape[1] // KEY_WIDTH]

    @property
    def first_states(self) -> Tensor:
        """(tasks, columns, rows): a number's soft-clipped score, or a category's first code."""
        return self.points[:, : self.points.shape[1] // POINT_WIDTH]

    def part(self, rows: slice) -> Rows:
        return Rows(*(x[..., rows] for x in self))


def matched_columns(batch: Batch, cells: Cells) -> Tensor:
    """(tasks, matched columns, columns), one-hot: those with the most categories, if many."""
    ties = cells.facts[2]
    categories = cells.mean(ties.reciprocal().where(ties > 0, 0)) * batch.categorical
    # Equal counts go by content, so that the order of the columns does not matter.
    top = (categories.round() + cells.mean(ties) / 4).topk(min(MATCHED_COLUMNS, ties.shape[1]))
    places = torch.arange(ties.shape[1], device=ties.device)
    chosen = (top.indices[..., None] == places) & (top.values[..., None] > FEW_CATEGORIES)
    if chosen.is_cpu:  # where a look at the values costs no wait
        chosen = chosen[:, : int(chosen.any(2).sum(1).max())]
    return chosen.to(ties.dtype)


class Context(NamedTuple):
    """Training rows with their targets."""

    rows: Rows
    y: Tensor  # (tasks, outputs, rows): a number on each scale, or one for each class; 0 in padding
    marks: Tensor  # (tasks, any, rows): what else the network knows of each target
    mask: Tensor  # (tasks, 1, rows): 0 in padding, else 1
    freedom: Tensor  # (tasks, 1, 1): the outputs, less one if they sum to 0

    def mean(self, x: Tensor) -> Tensor:
        """Of (tasks, any, rows), over the rows."""
        return (x * self.mask).sum(2) / self.mask.sum(2)
