"""What sources share when someone else's code makes the tasks: sizes, seeding and checks."""

import random
import sys
import threading
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Self

import numpy as np
from pydantic import Field, JsonValue, field_validator, model_validator
from threadpoolctl import LibController, ThreadpoolController

from dagzoo.core.settings import validate
from dagzoo.core.threads import one_thread
from dagzoo.sources.base import MAX_CELLS, Ranges, Sizes, TaskShape, TaskSource
from dagzoo.sources.checks import checked
from dagzoo.task import Kind, Task

SHAPE, TASK, GLOBALS = range(3)  # the keys of a task's random streams
# The global generators belong to the process. A factory may itself draw from another source.
_GLOBAL_STATE = threading.RLock()


class Generator(TaskSource):
    """Subclasses give `make`, and `title` for messages."""

    options: dict[str, JsonValue] = Field({}, description="An option of the generator.")
    kind: Kind = Field("classification", description="Class labels or a numeric target.")
    sizes: Sizes = Sizes()

    @abstractmethod
    def make(self, rng: np.random.Generator, shape: TaskShape, origin: str) -> object:
        """One task, with at most `shape`'s columns. Global generators are seeded, on one thread."""

    @property
    @abstractmethod
    def title(self) -> str: ...

    @field_validator("options", "sizes", mode="before")
    @classmethod
    def _may_be_empty(cls, block: object) -> object:
        """A block whose lines are all commented out reads as null."""
        return {} if block is None else block

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.sizes.most_cells > MAX_CELLS:
            raise ValueError(f"sizes: {self.sizes} pass the limit of {MAX_CELLS:,} cells")
        return self

    def sample(self, seed: int, index: int, progress: float) -> Task:
        self.check()  # which imports whatever has generators to seed
        shape, origin = (
            self.shape(seed, index, progress),
            f"{self.title}, task {index} of seed {seed}",
        )
        with _GLOBAL_STATE, _repeatable(int(_stream(seed, index, GLOBALS).integers(2**32))):
            made = self.make(_stream(seed, index, TASK), shape, origin)
        task = checked(made, shape, self.kind, origin)
        task.metadata.update(seed=seed, index=index, progress=progress)
        return task

    def shape(self, seed: int, index: int, progress: float) -> TaskShape:
        lows, highs = zip(*(ends for _, ends in self.sizes), strict=True)
        train, test, columns = _stream(seed, index, SHAPE).integers(lows, highs, endpoint=True)
        return int(train), int(test), int(columns)

    @property
    def task_kind(self) -> Kind:
        return self.kind

    @property
    def table_sizes(self) -> Sizes:
        return self.sizes

    def with_sizes(self, sizes: Ranges, *, keep_own: bool = False) -> Self:
        data = self.model_dump(exclude_unset=True)
        data["sizes"] = {**self.sizes.given, **self._missing(sizes, keep_own)}
        return validate(type(self), data, "sizes")


def _stream(seed: int, index: int, key: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(key, index)))


@lru_cache(maxsize=1)
def _libraries(modules: int) -> list[LibController]:
    """Finding them takes longer than making a task, so it waits for another module's import."""
    return list(ThreadpoolController().lib_controllers)


@contextmanager
def _repeatable(seed: int) -> Iterator[None]:
    """Most published generators draw from the global ones. The caller gets their states back."""
    with ExitStack() as stack:
        stack.enter_context(one_thread(_libraries(len(sys.modules))))
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(seed)
        yield
