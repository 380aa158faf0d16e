"""The processes that share a training run under `torchrun`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed, nn

from dagzoo import ConfigError


@dataclass(frozen=True)
class Ranks:
    """This process's place among them. Alone, it is rank 0 of 1."""

    rank: int = 0
    count: int = 1
    host_group: Any = None  # carries tasks between the CPUs, which the GPUs need not wait for

    @classmethod
    def current(cls) -> Ranks:
        """Those of torch's default process group, if it has one."""
        if not (distributed.is_available() and distributed.is_initialized()):
            return cls()
        rank, count = distributed.get_rank(), distributed.get_world_size()
        return cls(rank, count, distributed.new_group(backend="gloo"))

    def gather[Item](self, own: Item) -> list[Item]:
        """What each rank gives, in the order of ranks."""
        every = [own] * self.count
        if self.count > 1:
            distributed.all_gather_object(every, own, self.host_group)
        return every

    def total(self, own: Tensor) -> Tensor:
        if self.count > 1:
            distributed.all_reduce(own)
        return own

    def wrap(self, model: nn.Module, uses_every_weight: bool) -> nn.Module:
        """The model whose backward pass averages the gradient over the ranks."""
        if self.count == 1:
            return model
        return nn.parallel.DistributedDataParallel(
            model, find_unused_parameters=not uses_every_weight
        )


@contextmanager
def torchrun_group(device: str) -> Iterator[int]:
    """Joins the process group if `torchrun` started this process. Gives its rank."""
    if not (distributed.is_available() and distributed.is_torchelastic_launched()):
        yield 0
        return
    backend = "gloo"
    if device != "cpu" and torch.cuda.is_available():
        processes, gpus = int(os.environ["LOCAL_WORLD_SIZE"]), torch.cuda.device_count()
        if processes > gpus:
            raise ConfigError(
                f"torchrun started {processes} processes on this machine, and each needs a GPU of "
                f"its own: give --nproc-per-node {gpus}, or --set training.device=cpu."
            )
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        backend = "cpu:gloo,cuda:nccl" if distributed.is_nccl_available() else "gloo"
    distributed.init_process_group(backend)
    try:
        yield distributed.get_rank()
    finally:
        distributed.destroy_process_group()
