"""The least-squares plane through the training rows: a first guess, and the way on beyond them."""

from typing import NamedTuple

import torch
from torch import Tensor


class Trend(NamedTuple):
    slopes: Tensor  # (tasks, outputs, columns)
    evidence: Tensor  # (tasks, outputs, columns): each slope's squared t statistic
    residuals: Tensor  # (tasks, outputs, train rows), each row left out; 0 in padding
    error: Tensor  # (tasks, outputs, 1): their root mean square

    @classmethod
    def of(cls, x: Tensor, y: Tensor, rows: Tensor, columns: Tensor) -> Trend:
        """x is (tasks, columns, train rows), centred and 0 in padding, as y is.

        `rows` is their number, as (tasks, 1, 1), and `columns` the mask of the columns.
        """
        dtype, x, y = y.dtype, x.double(), y.double()
        width = columns.sum(1)[:, None, None]
        # Next to none where rows abound, since a clean slope must not shrink.
        ridge = width * (0.01 + 10 * (width / rows) ** 3)
        identity = torch.eye(x.shape[1], dtype=x.dtype, device=x.device)
        inverse = torch.linalg.inv_ex(x @ x.mT + ridge * identity).inverse
        weights = inverse @ x
        slopes = y @ weights.mT
        leverage = (weights * x).sum(1, keepdim=True) + 1 / rows
        residuals = (y - slopes @ x) / (1 - leverage).clamp(min=0.02)
        variance = residuals.square().sum(2, keepdim=True) / rows + 1e-8
        evidence = slopes.square() / (variance * inverse.diagonal(0, 1, 2)[:, None])
        return cls(*(z.to(dtype) for z in (slopes, evidence, residuals, variance.sqrt())))
