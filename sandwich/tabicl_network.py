"""The tabicl package's own network, TabICLv2, on our batches."""

from typing import Any

import torch
from tabicl._model.tabicl import TabICL
from torch import Tensor, nn

from dagzoo import ConfigError
from sandwich.batch import Batch
from sandwich.kernel.numbers.scales import QUANTILES

_SMALL = {
    "col_num_blocks": 1,
    "col_num_inds": 16,
    "row_num_blocks": 1,
    "row_num_cls": 2,
    "zero_init": False,
}


class TabICLNetwork(nn.Module):
    """`options` are further arguments of the package's `TabICL`, and go before the sizes."""

    def __init__(self, width: int, heads: int, layers: int, **options: Any) -> None:
        super().__init__()
        sizes = {"embed_dim": width, "icl_num_blocks": layers}
        sizes |= dict.fromkeys(["col_nhead", "row_nhead", "icl_nhead"], heads)
        try:
            self.peer = TabICL(**_SMALL | sizes | options)
        except (AssertionError, ValueError) as error:
            raise ConfigError(f"model: tabicl refuses these sizes and options: {error}.") from None

    def forward(self, batch: Batch) -> Tensor:
        rows, columns = batch.rows.sum(1), batch.columns.sum(1)
        if self.training:  # its own trainer pads columns with zeros, too
            columns = columns.max().expand_as(columns)
        many = batch.classes.sum(1) > max(self.peer.max_classes, 1)
        shapes = torch.stack([rows, columns, many], 1)
        logits = batch.x_test.new_zeros(*batch.x_test.shape[:2], self._outputs(batch))
        # It has no mask for rows, so it takes the tasks of one shape at a time.
        for shape in shapes.unique(dim=0):
            same, (count, width, too_many) = (shapes == shape).all(1), shape.tolist()
            x = standardise(batch.x_train[same, :count, :width], batch.x_test[same, :, :width])
            y = batch.y_train[same, :count]
            found = self._many_classes(x, y) if too_many else self._plain(x, y)
            logits[same, :, : found.shape[2]] = found[..., : logits.shape[2]].float()
        return logits

    def _outputs(self, batch: Batch) -> int:
        return batch.classes.shape[1]

    def _plain(self, x: Tensor, y: Tensor) -> Tensor:
        # Its training path is the plain network; the other adds offloading. Only dropout differs.
        self.peer.train(self.training or not self.peer.dropout)
        logits: Tensor = self.peer(x, y)
        return logits

    def _many_classes(self, x: Tensor, y: Tensor) -> Tensor:
        """By the package's own tree of classes, which it has only for prediction."""
        if self.training:
            raise ConfigError(
                f"The prior makes tasks of {int(y.max()) + 1} classes, and tabicl trains on at "
                f"most {self.peer.max_classes}: raise model.options.max_classes."
            )
        self.peer.eval()
        logits = x.new_full((len(x), x.shape[1] - y.shape[1], int(y.max()) + 1), -torch.inf)
        for table, labels, own in zip(x, y, logits, strict=True):
            present, codes = labels.unique(return_inverse=True)  # it needs every class
            found = self.peer(table[None], codes[None].float(), softmax_temperature=1.0)
            own[:, present] = found[0].to(own)
        return logits


class TabICLRegressor(TabICLNetwork):
    """The same network with the package's head of quantiles."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**{"max_classes": 0, "num_quantiles": QUANTILES} | settings)

    def _outputs(self, batch: Batch) -> int:
        return int(self.peer.num_quantiles)


def standardise(train: Tensor, test: Tensor) -> Tensor:
    """As the package prepares tables: z-scores within ±4, and the mean for a missing cell."""
    x = torch.cat([train, test], 1)
    train = train.where(train.isfinite(), torch.nan)
    mean = train.nanmean(1, keepdim=True)
    deviation = (train - mean).square().nanmean(1, keepdim=True).sqrt()
    return ((x - mean) / (deviation + 1e-6)).nan_to_num(0).clamp(-4, 4)
