"""The batches of a training run: the same ones whichever process generates them."""

import math
import multiprocessing
import os
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from joblib.externals.loky import ProcessPoolExecutor

import dagzoo
from dagzoo import Task, TaskSource
from dagzoo.core.processes import end_with
from sandwich.devices import cpu_settings
from sandwich.grouping import group_by_shape
from sandwich.training.ranks import Ranks

# A larger pool gives batches with less padding, but takes more memory.
POOL_BATCHES = 16
POOL_CELLS = 5_000_000
# A pool's tasks are shuffled, so a curriculum has no more stages than there are pools.
CURRICULUM_STAGES = 12
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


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
class Stream:
    """The tasks that a budget buys from a prior."""

    prior: TaskSource
    seed: int
    cells: int
    batch_tasks: int

    def count_steps(self) -> int:
        return sum(math.ceil(len(pool.sizes) / self.batch_tasks) for pool in self._plan(Position()))

    def batches(self, start: Position, generators: int, ranks: Ranks) -> Generator[TaskBatch]:
        """The rest of a run from `start`, generated ahead by `generators` processes, if any.

        Each rank generates its share of a pool, and all get the whole.
        """
        generate = partial(self._generate, ranks.rank, ranks.count)
        with closing(_ahead(generate, self._plan(start), generators)) as pools:
            for pool, own in pools:
                shares = ranks.gather(own)
                places = (divmod(index, ranks.count) for index in range(len(pool.sizes)))
                yield from self._deal(pool, [shares[rank][place] for place, rank in places])

    def _plan(self, start: Position) -> Iterator[_Pool]:
        """Pools until the budget is spent; shapes are known without generating."""
        batch_tasks, budget = self.batch_tasks, self.cells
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

    def _generate(self, rank: int, ranks: int, pool: _Pool) -> list[Task]:
        first, progress = pool.start.task, pool.start.cells / self.cells
        with cpu_settings(1):  # the same arithmetic in every process
            return [
                dagzoo.sample_task(self.prior, self.seed, index, progress)
                for index in range(first + rank, first + len(pool.sizes), ranks)
            ]

    def _deal(self, pool: _Pool, tasks: list[Task]) -> list[TaskBatch]:
        start, sizes = pool
        groups = group_by_shape(tasks, self.batch_tasks)
        np.random.default_rng([self.seed, start.task]).shuffle(groups)
        made, cells = [], start.cells
        for taken, members in enumerate(groups, 1):
            cells += sum(sizes[member] for member in members)
            position = start._replace(batches=taken)
            made.append(TaskBatch([tasks[member] for member in members], cells, position))
        return made[start.batches :]


def _ahead(
    generate: Callable[[_Pool], list[Task]], pools: Iterator[_Pool], processes: int
) -> Generator[tuple[_Pool, list[Task]]]:
    """Each pool with its tasks, in order. At most two pools for each process wait in memory."""
    if not processes:
        yield from ((pool, generate(pool)) for pool in pools)
        return
    # Unlike multiprocessing's, loky's processes do not run the caller's script again.
    executor = ProcessPoolExecutor(
        processes, initializer=end_with, initargs=(os.getpid(),), env=_ONE_THREAD
    )
    try:
        first = list(islice(pools, 1))
        submitted = ((pool, executor.submit(generate, pool)) for pool in pools)
        with _children_allowed():
            waiting = deque(islice(submitted, 2 * processes))
        yield from ((pool, generate(pool)) for pool in first)  # while the processes start
        while waiting:
            pool, future = waiting.popleft()
            tasks = future.result()
            waiting.extend(islice(submitted, 1))
            yield pool, tasks
    finally:
        executor.shutdown(kill_workers=True)


@contextmanager
def _children_allowed() -> Iterator[None]:
    """A Dask worker is a daemon, which may leave no orphans; generators end with their owner."""
    process = multiprocessing.current_process()
    daemon, process.daemon = process.daemon, False
    try:
        yield
    finally:
        process.daemon = daemon
