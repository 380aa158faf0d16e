"""Batches of tasks for a torch training loop."""

import os
from collections.abc import Iterator, Sequence
from typing import TypedDict, cast

import torch
from torch import Tensor, distributed
from torch.utils.data import IterableDataset, get_worker_info

from dagzoo.core.settings import ConfigError
from dagzoo.sources.base import TaskSource
from dagzoo.sources.drawing import sample_task, sample_tasks
from dagzoo.task import Task, pad_tasks

IGNORED = -100  # the label that torch's cross-entropy skips
ENDLESS = 2**32  # steps in an epoch of a stream without `steps`


class Batch(TypedDict):
    """Tasks padded to a common size: class labels with -100, and all else with zeros."""

    x_train: Tensor  # (tasks, train rows, columns)
    y_train: Tensor  # (tasks, train rows)
    x_test: Tensor  # (tasks, test rows, columns)
    y_test: Tensor  # (tasks, test rows)
    categorical: Tensor  # (tasks, columns)
    train_rows: Tensor  # (tasks,), before padding, as are the next two
    test_rows: Tensor
    columns: Tensor
    index: Tensor  # (tasks,), for `sample_task`


def collate(tasks: Sequence[Task]) -> Batch:
    padded = pad_tasks(tasks, 0, IGNORED if tasks[0].y_train.dtype.kind == "i" else 0)
    tensors = {name: torch.from_numpy(array) for name, array in padded._asdict().items()}
    return cast(Batch, tensors | {"index": torch.tensor([t.metadata["index"] for t in tasks])})


class TaskDataset(IterableDataset[Batch]):
    """Batches for `DataLoader(dataset, batch_size=None)`; no two workers or ranks share a task.

    The stream is the same at any number of workers. It is endless unless `steps` gives each rank's
    batches in an epoch; the curriculum then runs over the first epoch. `start` resumes at that
    step, counted over all epochs. The rank comes from torch.distributed or, before that starts,
    from torchrun's RANK and WORLD_SIZE.
    """

    def __init__(
        self,
        prior: TaskSource,
        batch_size: int = 8,
        seed: int = 0,
        steps: int | None = None,
        start: int = 0,
    ) -> None:
        if batch_size < 1 or start < 0 or (steps is not None and steps < 1):
            raise ConfigError(
                f"batch_size ({batch_size}) and steps ({steps}) must be at least 1, "
                f"and start ({start}) at least 0."
            )
        sample_task(prior, seed, 0)  # refuses a hopeless φ, and compiles once for every worker
        self.prior, self.batch_size, self.seed = prior, batch_size, seed
        self.steps, self.start = steps, start
        self._place = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
        self._epoch = torch.zeros((), dtype=torch.int64, device="cpu")
        self._epoch.share_memory_()

    def set_epoch(self, epoch: int) -> None:
        """Give the next pass that epoch's tasks, in persistent workers too."""
        if epoch < 0:
            raise ConfigError(f"The epoch is {epoch}; it must be at least 0.")
        self._epoch.fill_(epoch)

    def __len__(self) -> int:
        if self.steps is None:
            raise TypeError("A TaskDataset without `steps` is endless, and has no length.")
        return len(self._steps())

    def _steps(self) -> range:
        epoch, length = int(self._epoch), self.steps or ENDLESS
        return range(max(self.start, epoch * length), (epoch + 1) * length)

    def _rank_and_ranks(self) -> tuple[int, int]:
        if distributed.is_available() and distributed.is_initialized():
            return distributed.get_rank(), distributed.get_world_size()
        return self._place

    def __getstate__(self) -> dict[str, object]:
        # A spawned worker is in no process group, so it takes its parent's place with it.
        return {**self.__dict__, "_place": self._rank_and_ranks()}

    def __iter__(self) -> Iterator[Batch]:
        rank, ranks = self._rank_and_ranks()
        worker = get_worker_info()
        first, stride = (worker.id, worker.num_workers) if worker else (0, 1)
        for step in self._steps()[first::stride]:
            index = (step * ranks + rank) * self.batch_size
            progress = min(1.0, step / self.steps) if self.steps else 1.0
            yield collate([*sample_tasks(self.prior, self.batch_size, self.seed, index, progress)])
