"""φ and a seed → synthetic tabular tasks."""

from dagzoo.config import ConfigError
from dagzoo.prior import Prior, PriorError
from dagzoo.task import Task

__all__ = ["ConfigError", "Prior", "PriorError", "Task"]
