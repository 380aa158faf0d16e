"""The transformer for a numeric target, which takes one column."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import pad

from sandwich.batch import Batch
from sandwich.kernel.numbers.beyond import extension
from sandwich.kernel.numbers.scales import SCALES, SHAPES, Scales
from sandwich.kernel.ranges import Ranges
from sandwich.kernel.trend import Trend
from sandwich.network.layers import soft_clip
from sandwich.transformer.layers import Linear
from sandwich.transformer.transformer import Trunk


class Regressor(Trunk):
    """Maps a Batch to quantiles, of shape (tasks, test rows, QUANTILES).

    Attention averages what it has seen, so it reads a row at the edge of the training range, and
    the trend carries the prediction on from there.
    """

    def __init__(self, width: int, heads: int, layers: int) -> None:
        super().__init__(width, heads, layers, lambda: Linear(SCALES + 3, width, gain=1.2))
        self.read_out = Linear(width, 3 + SCALES * (1 + SHAPES), gain=0.1, bias=True)

    def forward(self, batch: Batch) -> Tensor:
        ranges, scales, rows = Ranges.of(batch), Scales.of(batch), batch.rows[:, None]
        known = torch.cat([soft_clip(scales.values, 4.0), 3 * scales.ties, 0.3 * rows], 1)
        facts = pad(pad(known, (0, batch.x_test.shape[1])), (0, 0, 0, 1), value=1.0)
        inside = replace(batch, x_test=ranges.inside(batch.x_test))
        x = self.attend(inside, self.embed_labels(facts[:, :, None]))
        decided = self.read_out(x)[:, :, 0].float()
        (location, trust, widen), by_scale = decided[:, :3].unbind(1), decided[:, 3:]
        spread, shapes = by_scale.unflatten(1, (-1, SCALES)).transpose(0, 1).tensor_split([1])
        with torch.autocast(x.device.type, enabled=False):
            location = 2 * location[:, None].expand_as(spread[0])
            trend = Trend.of(
                ranges.scores(batch.x_train), scales.values, scales.size[..., None], batch.columns
            )
            quantiles = scales.quantiles(location, spread[0] - 0.3, shapes)
            return quantiles + extension(trend, ranges.beyond(batch.x_test), scales, trust, widen)
