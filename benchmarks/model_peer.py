"""A small TabICLv2 as an inner model: `factory: model_peer:SmallTabICL`. Needs tabicl 2.2."""

import torch
from tabicl._model.tabicl import TabICL
from torch import Tensor, nn

from sandwich import Batch


class SmallTabICL(nn.Module):
    """For tasks of up to 10 classes."""

    def __init__(self) -> None:
        super().__init__()
        self.peer = TabICL(
            embed_dim=32,
            col_num_blocks=1,
            col_num_inds=16,
            col_nhead=2,
            row_num_blocks=1,
            row_num_cls=2,
            row_nhead=2,
            icl_num_blocks=2,
            icl_nhead=2,
            zero_init=False,
        )

    def forward(self, batch: Batch) -> Tensor:
        # Its training path is the plain network; the other adds offloading. It has no dropout.
        self.peer.train()
        rows, columns = (batch.y_train >= 0).sum(1), batch.columns.sum(1)
        if self.training:  # its own trainer pads columns with zeros, too
            columns = columns.max().expand_as(columns)
        logits = batch.x_test.new_zeros(*batch.x_test.shape[:2], batch.classes.shape[1])
        # It has no mask for rows, so it takes the tasks of one shape at a time.
        for count, width in set(zip(rows.tolist(), columns.tolist(), strict=True)):
            same = (rows == count) & (columns == width)
            train = batch.x_train[same, :count, :width]
            mean = train.nanmean(1, keepdim=True)
            deviation = (train - mean).square().nanmean(1, keepdim=True).sqrt()
            x = (torch.cat([train, batch.x_test[same, :, :width]], 1) - mean) / (deviation + 1e-6)
            found = self.peer(x.nan_to_num(0).clamp(-4, 4), batch.y_train[same, :count])
            logits[same] = found[..., : logits.shape[2]]
        return logits
