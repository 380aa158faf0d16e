"""Which columns of a long, wide table are worth reading in every row."""

from dataclasses import replace

import torch
from torch import Tensor

from sandwich.batch import Batch
from sandwich.kernel.kernels import Kernel

FEW_COLUMNS = 16  # are always kept
_LEAST_SHARE = 0.6  # of an even share of the kernel's weights
_CLEAR = 12.0  # a squared z-score that one column in two thousand reaches by chance


@torch.no_grad()
def useful_columns(batch: Batch, kernel: Kernel, matched: Tensor) -> Tensor:
    """Those that a sample's kernel relies on, and those whose weak trend only all rows show."""
    x, y = batch.x_train[0], batch.y_train[0]
    gates, metric = (each.view(-1, x.shape[1]).sum(0) for each in (kernel.gates, kernel.metric))
    gates = gates + (kernel.effects @ matched)[0, 0]
    shares = (gates / gates.mean()).maximum(metric / metric.mean())
    useful = (shares >= _LEAST_SHARE) | (_trend_scores(x, y) > _CLEAR)
    useful[shares.topk(FEW_COLUMNS).indices] = True
    return useful.nonzero()[:, 0]


def with_columns(batch: Batch, kept: Tensor | None) -> Batch:
    names = () if kept is None else ("x_train", "x_test", "categorical", "columns")
    return replace(batch, **{name: getattr(batch, name)[..., kept] for name in names})


def _trend_scores(x: Tensor, y: Tensor) -> Tensor:
    """Each column's best squared z-score of a correlation with the target, or with a class."""
    x = x.where(x.isfinite(), torch.nan)
    x = (x - x.nanmean(0)).nan_to_num_()
    x /= x.abs().amax(0) + 1e-30  # so that the squares are finite
    if y.is_floating_point():
        return ((y - y.mean()) @ x).square() / (x.square().sum(0) * y.var() + 1e-30)
    counts = y.bincount()[:, None]
    sums = x.new_zeros(len(counts), x.shape[1]).index_add_(0, y, x)
    return (sums.square() / (counts * (1 - counts / len(y)) * x.square().mean(0) + 1e-30)).amax(0)
