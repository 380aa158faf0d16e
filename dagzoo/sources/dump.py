"""Stored tasks as a prior: an HDF5 dump, or a Parquet folder."""

from __future__ import annotations

import hashlib
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, ValidationInfo, field_validator

from dagzoo.core.files import typed_path
from dagzoo.core.settings import ConfigError
from dagzoo.io.stored import is_hdf5, open_tasks
from dagzoo.sources.base import LOCATION, Ranges, Sizes, TaskShape, TaskSource
from dagzoo.sources.checks import ARRAYS, checked
from dagzoo.sources.reading import Reading
from dagzoo.task import Kind, Task

if TYPE_CHECKING:
    from dagzoo.io.stored import StoredTasks


class Dump(TaskSource):
    """Each seed takes the tasks in an order of its own, and each pass in a new one."""

    dump: str = Field(description="An HDF5 file or a Parquet folder.", json_schema_extra=LOCATION)
    kind: Kind = Field("classification", description="Class labels or a numeric target.")

    @field_validator("dump")
    @classmethod
    def _absolute(cls, path: str, info: ValidationInfo) -> str:
        return str((Reading.of(info).folder / typed_path(path)).resolve())

    @staticmethod
    def is_at(path: Path) -> bool:
        return path.is_dir() or is_hdf5(path)

    @classmethod
    def of(cls, path: Path) -> Self:
        return cls(dump=str(path), kind=open_tasks(path).kind)

    @property
    def _stored(self) -> StoredTasks:
        stored = open_tasks(Path(self.dump))
        if stored.kind != self.kind:
            raise ConfigError(
                f"{self.dump} holds {stored.kind} tasks: write `kind: {stored.kind}`."
            )
        return stored

    def sample(self, seed: int, index: int, progress: float) -> Task:
        stored = self._stored
        at = _position(stored, seed, index)
        task = stored.task(at)
        known = np.isin(task.y_test, task.y_train)
        if self.kind == "classification" and known.any() and not known.all():
            # Other tools write such rows, and no model can name a class that it was never shown.
            known |= np.isnan(task.y_test)
            task = replace(task, x_test=task.x_test[known], y_test=task.y_test[known])
        shape = len(task.x_train), len(task.x_test), len(task.feature_types)
        task = checked(task, shape, self.kind, f"{self.dump}, task {at}")
        task.metadata.update(seed=seed, index=index, progress=progress, stored_index=at)
        return task

    def shape(self, seed: int, index: int, progress: float) -> TaskShape:
        stored = self._stored
        train, test, columns = stored.shapes[_position(stored, seed, index)].tolist()
        return train, test, columns

    @property
    def task_kind(self) -> Kind:
        return self.kind

    @property
    def table_sizes(self) -> Sizes:
        ends = ((int(each.min()), int(each.max())) for each in self._stored.shapes.T)
        return Sizes.model_construct(None, **dict(zip(Sizes.model_fields, ends, strict=True)))

    def with_sizes(self, sizes: Ranges, *, keep_own: bool = False) -> Self:
        return self

    @property
    def fixed_sizes(self) -> Sizes:
        return self.table_sizes

    @property
    def mean_cells(self) -> float:
        train, test, columns = self._stored.shapes.T
        return float(np.mean((train + test) * columns))

    def check(self) -> None:
        self.sample(0, 0, 1.0)

    def inputs(self) -> dict[str, str]:
        """By its shapes and two of its tasks, since a dump may be too large to read whole."""
        stored = self._stored
        state = hashlib.sha256(stored.shapes.tobytes())
        for task in (stored.task(0), stored.task(len(stored.shapes) - 1)):
            state.update(b"".join(getattr(task, name).tobytes() for name in ARRAYS))
        return {f"{Path(self.dump).name} tasks": state.hexdigest()[:12]}

    def warnings(self, tasks: float) -> list[str]:
        held = len(self._stored.shapes)
        text = (
            f"{self.dump} holds {held:,} tasks, and the budget needs about {tasks:,.0f}: "
            f"it makes {max(tasks / held, 1.1):,.1f} passes over them."
        )
        return [text] if round(tasks) > held else []


def _position(stored: StoredTasks, seed: int, index: int) -> int:
    lap, place = divmod(index, len(stored.shapes))
    return int(_order(stored, seed, lap)[place])


@lru_cache(maxsize=8)
def _order(stored: StoredTasks, seed: int, lap: int) -> NDArray[np.int64]:
    """Blocks are shuffled, and the tasks within each, so that a pass reads every block once."""
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(lap,)))
    blocks = np.split(np.arange(len(stored.shapes)), stored.starts[1:])
    return np.concatenate([rng.permutation(blocks[at]) for at in rng.permutation(len(blocks))])
