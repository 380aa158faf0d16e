"""Numbers within their column's training range, and how far beyond it a test row's lie."""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from sandwich.batch import Batch

_FARTHEST = 1e6  # deviations


class Ranged(NamedTuple):
    """Ranks and soft clips are flat outside the training range, so a trend needs `beyond`."""

    batch: Batch  # with the test rows' numbers moved into the range
    scores: Tensor  # (tasks, columns, rows): its numbers' plain z-scores; 0 for other cells
    beyond: Tensor  # (tasks, columns, test rows): how far they were moved, in deviations

    @classmethod
    def of(cls, batch: Batch) -> Ranged:
        train, test = batch.x_train.mT, batch.x_test.mT
        known = train.isfinite() & ~batch.categorical[..., None]
        low = train.where(known, torch.inf).amin(2, keepdim=True)
        high = train.where(known, -torch.inf).amax(2, keepdim=True)
        numbers = (low <= high) & test.isfinite()
        inside = test.clamp(low, high).where(numbers, test)
        # In float64, the squares of any float32 are finite.
        x = torch.cat([train.where(known, torch.nan), inside.where(numbers, torch.nan)], 2).double()
        x = x - x[..., : train.shape[2]].nanmean(2, keepdim=True)
        deviation = x[..., : train.shape[2]].square().nanmean(2, keepdim=True).sqrt()
        beyond = ((test.double() - inside) / deviation).nan_to_num(0, 0, 0)
        return cls(
            replace(batch, x_test=inside.mT),
            (x / deviation).nan_to_num(0, 0, 0).to(train.dtype),
            beyond.clamp(-_FARTHEST, _FARTHEST).to(train.dtype),
        )
