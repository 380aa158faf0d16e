"""A prior and a seed → synthetic tabular tasks."""

from typing import TYPE_CHECKING

from dagzoo.core.lazy import lazy_names
from dagzoo.core.settings import ConfigError
from dagzoo.io.stored import read_tasks
from dagzoo.prior import Prior
from dagzoo.sources.base import PriorError, TaskSource
from dagzoo.sources.drawing import sample_task, sample_tasks, task_shape
from dagzoo.sources.loading import load_prior
from dagzoo.task import Task

if TYPE_CHECKING:
    from dagzoo.io.writing import write_tasks

__all__ = [
    "ConfigError",
    "Prior",
    "PriorError",
    "Task",
    "TaskSource",
    "load_prior",
    "read_tasks",
    "sample_task",
    "sample_tasks",
    "task_shape",
    "write_tasks",
]

# These need numba or torch, which take seconds to import.
__getattr__ = lazy_names(
    __name__,
    {
        "torch": ["torch"],
        "io.writing": ["write_tasks"],
    },
)
