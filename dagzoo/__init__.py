"""φ and a seed → synthetic tabular tasks."""

from typing import TYPE_CHECKING

from dagzoo.config import ConfigError
from dagzoo.lazy import lazy_names
from dagzoo.prior import Prior, PriorError
from dagzoo.task import Task

if TYPE_CHECKING:
    from dagzoo.parquet import read_tasks
    from dagzoo.sampling import sample_task, sample_tasks
    from dagzoo.shape import task_shape
    from dagzoo.writing import write_tasks

__all__ = [
    "ConfigError",
    "Prior",
    "PriorError",
    "Task",
    "read_tasks",
    "sample_task",
    "sample_tasks",
    "task_shape",
    "write_tasks",
]

# These need numba or torch, which take seconds to import.
__getattr__ = lazy_names(
    __name__,
    parquet=["read_tasks"],
    sampling=["sample_task", "sample_tasks"],
    shape=["task_shape"],
    torch=["torch"],
    writing=["write_tasks"],
)
