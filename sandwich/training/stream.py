"""The batches of a training run: the same ones whichever process generates them."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

import dagzoo
from dagzoo import PriorError, Task, TaskSource
from dagzoo.core.processes import end_with
from sandwich.grouping import group_by_shape
from sandwich.training.config import Training

# A larger pool gives batches with less padding, but takes more memory.
POOL_BATCHES = 16
POOL_CELLS = 5_000_000
# A pool's tasks are shuffled, so a curriculum has no more stages than there are pools.
CURRICULUM_STAGES = 12


class Position(NamedTuple):
    """Where a run stands: `batches` into the pool that starts at task `task`, after `cells`."""

    task: int = 0
    cells: int = 0
    batches: int = 0


class TaskBatch(NamedTuple):
    """The tasks of one step, and the cells spent and the position once it is taken."""

    tasks: list[Task]
    cells: int
    position: Position


class _Pool(NamedTuple):
    start: Position
    sizes: list[int]  # cells of each task


@dataclass(frozen=True)
class _Generator(Dataset[list[TaskBatch] | PriorError]):
    prior: TaskSource
    training: Training
    seed: int

    def plan(self, start: Position) -> Iterator[_Pool]:
        """Pools until the budget is spent; shapes are known without generating."""
        batch_tasks, budget = self.training.batch_tasks, self.training.cells
        staged = self.prior.has_curriculum
        most = min(POOL_CELLS, budget / CURRICULUM_STAGES) if staged else POOL_CELLS
        while start.cells < budget:
            sizes: list[int] = []
            total = 0
            while start.cells + total < budget and (
                len(sizes) % batch_tasks
                or (len(sizes) < POOL_BATCHES * batch_tasks and total < most)
            ):
                train_rows, test_rows, columns = dagzoo.task_shape(
                    self.prior, self.seed, start.task + len(sizes), start.cells / budget
                )
                sizes.append((train_rows + test_rows) * columns)
                total += sizes[-1]
            yield _Pool(start, sizes)
            start = Position(start.task + len(sizes), start.cells + total)

    def __getitem__(self, pool: _Pool) -> list[TaskBatch] | PriorError:
        start, sizes = pool
        progress = start.cells / self.training.cells
        try:
            tasks = list(
                dagzoo.sample_tasks(
                    self.prior, len(sizes), self.seed, start=start.task, progress=progress
                )
            )
        except PriorError as error:
            return error  # raised in a worker, its message would become a traceback
        groups = group_by_shape(tasks, self.training.batch_tasks)
        np.random.default_rng([self.seed, start.task]).shuffle(groups)
        made, cells = [], start.cells
        for taken, members in enumerate(groups, 1):
            cells += sum(sizes[member] for member in members)
            position = start._replace(batches=taken)
            made.append(TaskBatch([tasks[member] for member in members], cells, position))
        return made[start.batches :]


def _unchanged(pool: object) -> object:
    return pool


def batches(
    prior: TaskSource, training: Training, seed: int, start: Position, generators: int
) -> Iterator[TaskBatch]:
    """The rest of a run from `start`, generated ahead by `generators` processes, if any."""
    generator = _Generator(prior, training, seed)
    pools = DataLoader(
        generator,
        batch_size=None,
        sampler=generator.plan(start),
        num_workers=generators,
        collate_fn=_unchanged,
        worker_init_fn=partial(end_with, os.getpid()),
        generator=torch.Generator(),  # else the loader draws from the global state
    )
    for pool in pools:
        if isinstance(pool, PriorError):
            raise pool
        yield from pool
