"""Tasks on disk in either format, read a block at a time."""

from abc import ABC, abstractmethod
from bisect import bisect
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dagzoo.core.settings import ConfigError
from dagzoo.task import Kind, Task


class StoredTasks(ABC):
    kind: Kind
    shapes: NDArray[np.int64]  # (tasks, 3): training rows, test rows and columns
    starts: list[int]  # the first task of each block
    _held: tuple[int, list[Task]] = -1, []

    @abstractmethod
    def read(self, block: int) -> list[Task]: ...

    def task(self, index: int) -> Task:
        """The block that was read last is kept."""
        block, held = bisect(self.starts, index) - 1, self._held
        if held[0] != block:
            self._held = held = block, self.read(block)
        return held[1][index - self.starts[block]]


def is_hdf5(path: Path) -> bool:
    return path.suffix.lower() in (".h5", ".hdf5", ".hdf") and not path.is_dir()


def open_tasks(path: Path) -> StoredTasks:
    try:
        status = path.stat()
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None
    return _open(path, status.st_ino, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=64)
def _open(path: Path, *stamp: int) -> StoredTasks:
    # Each library is slow to import.
    if is_hdf5(path):
        from dagzoo.io.hdf5 import Hdf5Tasks

        return Hdf5Tasks(path)
    from dagzoo.io.parquet import ParquetTasks

    return ParquetTasks(path)


def read_tasks(path: str | Path) -> Iterator[Task]:
    """The tasks in a Parquet folder or an HDF5 dump, in order and in bounded memory."""
    stored = open_tasks(Path(path))
    for block in range(len(stored.starts)):
        yield from stored.read(block)
