"""Tasks from any source, by seed and index."""

from collections.abc import Iterator
from operator import index as as_int

from dagzoo.core.settings import ConfigError
from dagzoo.sources.base import TaskShape, TaskSource
from dagzoo.task import Task


def sample_task(prior: TaskSource, seed: int, index: int, progress: float = 1.0) -> Task:
    """Task `index` of `seed`, the same in any process. `progress` is read by a curriculum."""
    return prior.sample(*_checked(seed, index, progress))


def sample_tasks(
    prior: TaskSource, count: int, seed: int, start: int = 0, progress: float | None = None
) -> Iterator[Task]:
    """Tasks `start` to `start + count - 1`, one at a time.

    A given `progress` holds for all of them; without one, the curriculum runs across them.
    """
    for done in range(count):
        yield sample_task(prior, seed, start + done, done / count if progress is None else progress)


def task_shape(prior: TaskSource, seed: int, index: int, progress: float = 1.0) -> TaskShape:
    """A task's training rows, test rows and most columns, without generating it."""
    return prior.shape(*_checked(seed, index, progress))


def _checked(seed: int, index: int, progress: float) -> tuple[int, int, float]:
    seed, index = as_int(seed), as_int(index)
    if not (0 <= seed < 2**64 and 0 <= index < 2**64):
        raise ConfigError(f"The seed ({seed}) and the index ({index}) must be from 0 to 2**64 - 1.")
    if not progress >= 0:
        raise ConfigError(f"progress is {progress}; it is the share of the budget spent, from 0.")
    return seed, index, float(progress)
