"""Peers' networks as learners, in the forms that `population.py` can train."""

import torch
from torch import nn

from sandwich.tabicl_network import TabICLNetwork, standardise


class TabICL(TabICLNetwork):
    """For batches without padded rows."""

    def forward(self, batch):
        logits = self.peer(standardise(batch.x_train, batch.x_test), batch.y_train)
        return logits[..., : batch.classes.shape[1]]


class NanoTabPFN(nn.Module):
    """The model of github.com/automl/nanoTabPFN, cloned into a folder on PYTHONPATH."""

    def __init__(self):
        super().__init__()
        from nanoTabPFN.model import NanoTabPFNModel

        self.peer = NanoTabPFNModel(96, 4, 192, 3, 2)

    def forward(self, batch):
        x = torch.cat([batch.x_train, batch.x_test], 1)
        x = x.where(x.isfinite(), batch.x_train.nanmean(1, keepdim=True).nan_to_num())
        return self.peer((x, batch.y_train.float()), batch.x_train.shape[1])


def schedule_free(model, learning_rate, weight_decay, steps):
    """nanoTabPFN's optimizer."""
    from schedulefree import AdamWScheduleFree

    return AdamWScheduleFree(model.parameters(), learning_rate, weight_decay=weight_decay)
