"""φ and a seed → synthetic tabular tasks."""

import importlib
from typing import TYPE_CHECKING

from dagzoo.config import ConfigError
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
_LAZY = {
    "read_tasks": "parquet",
    "sample_task": "sampling",
    "sample_tasks": "sampling",
    "task_shape": "shape",
    "write_tasks": "writing",
}


def __getattr__(name: str) -> object:
    if name == "torch":
        return importlib.import_module("dagzoo.torch")
    if name in _LAZY:
        return getattr(importlib.import_module(f"dagzoo.{_LAZY[name]}"), name)
    raise AttributeError(f"module 'dagzoo' has no attribute {name!r}")
