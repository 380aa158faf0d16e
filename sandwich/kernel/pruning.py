"""Which columns of a long, wide table are worth reading in every row."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from sandwich.batch import Batch
from sandwich.kernel.kernels import Kernel
from sandwich.kernel.landmarks import by_content, draw
from sandwich.kernel.ranges import Ranges
from sandwich.kernel.trend import Trend

_TREND_CELLS = 4_000_000
FEW_COLUMNS = 16  # are always kept
_LEAST_SHARE = 0.6  # of an even share of the kernel's weights
_CLEAR = 12.0  # a squared z-score that one column in two thousand reaches by chance


@torch.no_grad()
def weak_slopes(batch: Batch, ranges: Ranges) -> Tensor:
    """(columns,): the squared slopes that are clear in all rows, though a sample may miss them."""
    x, y = batch.x_train, batch.y_train[0]
    rows = draw(by_content(x[0]), torch.ones_like(x[0, :, 0]), _TREND_CELLS // x.shape[2])
    scores = ranges.scores(x[:, rows])
    y = y[None, rows] if y.is_floating_point() else one_hot(y[rows]).T.to(x.dtype)
    y = y - y.mean(1, keepdim=True)
    y = y * (y.square().mean() + 1e-12).rsqrt()
    trend = Trend.of(
        scores - scores.mean(2, keepdim=True),
        y[None],
        y.new_full((1, 1, 1), len(rows)),
        batch.columns,
    )
    return (trend.slopes.square() * (trend.evidence > _CLEAR)).mean(1)[0]


@torch.no_grad()
def useful_columns(kernel: Kernel, matched: Tensor, slopes: Tensor) -> Tensor:
    """Those that a sample's kernel relies on, and those that have one of the `weak_slopes`."""
    gates, metric = (each.view(-1, len(slopes)).sum(0) for each in (kernel.gates, kernel.metric))
    gates = gates + (kernel.effects @ matched)[0, 0]
    shares = (gates / gates.mean()).maximum(metric / metric.mean())
    useful = (shares >= _LEAST_SHARE) | (slopes > 0)
    useful[shares.topk(FEW_COLUMNS).indices] = True
    return useful.nonzero()[:, 0]


def with_columns(batch: Batch, kept: Tensor | None) -> Batch:
    names = () if kept is None else ("x_train", "x_test", "categorical", "columns")
    return replace(batch, **{name: getattr(batch, name)[..., kept] for name in names})
