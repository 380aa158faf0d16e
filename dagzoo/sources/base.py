"""The task source: what training, writing and searching know of any prior."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import Field, model_validator

from dagzoo.core.fields import Columns, Numbers, Range, Rows
from dagzoo.core.settings import Block, ConfigError
from dagzoo.task import Kind, Task

FORMAT = 1
MAX_CELLS = 50_000_000
# Marks a field that says where something lies, which may change when its content does not.
LOCATION: dict[str, Any] = {"location": True}

TaskShape = tuple[int, int, int]  # training rows, test rows, and the most columns
Ranges = Mapping[str, tuple[int, int]]  # some fields of Sizes


class PriorError(ConfigError):
    """A prior gives no valid task; the message says what to change."""


class Sizes(Numbers):
    """The sizes of a prior's tables, each as [least, most]."""

    train_rows: Range[Rows] = Field((768, 768), description="Training rows of a task.")
    test_rows: Range[Rows] = Field((256, 256), description="Test rows of a task.")
    features: Range[Columns] = Field((16, 64), description="Columns of a task.")

    @property
    def most_cells(self) -> int:
        return (self.train_rows[1] + self.test_rows[1]) * self.features[1]

    @property
    def given(self) -> Ranges:
        """Those that were set, and not left at their defaults."""
        return {name: ends for name, ends in self if name in self.model_fields_set}

    def __str__(self) -> str:
        train, test, columns = (f"{a:,} to {b:,}" if a < b else f"{a:,}" for _, (a, b) in self)
        return f"{train} training rows, {test} test rows and {columns} columns"


class TaskSource(Block):
    """Strict settings that give task `index` of a seed, the same in any process.

    Reading one runs none of its code and opens none of its data; `check` is the first to do so.
    """

    @abstractmethod
    def sample(self, seed: int, index: int, progress: float) -> Task:
        """`progress` is the share of the training budget that is spent."""

    @abstractmethod
    def shape(self, seed: int, index: int, progress: float) -> TaskShape:
        """That task's shape, without generating it."""

    @property
    @abstractmethod
    def task_kind(self) -> Kind: ...

    def with_kind(self, kind: Kind) -> Self:
        """The prior for this kind of task. One that can make only its own stays as it is."""
        return self

    @property
    @abstractmethod
    def table_sizes(self) -> Sizes:
        """Its `given` are the sizes that the prior set itself."""

    @abstractmethod
    def with_sizes(self, sizes: Ranges, *, keep_own: bool = False) -> Self:
        """The prior at these sizes; with `keep_own`, only where it gave itself none."""

    @property
    def fixed_sizes(self) -> Sizes | None:
        """The sizes of its stored tasks, if it has any: `with_sizes` cannot change those."""
        return None

    @property
    def mean_cells(self) -> float:
        train, test, columns = (sum(ends) / 2 for _, ends in self.table_sizes)
        return float((train + test) * columns)

    @property
    def most_classes(self) -> int | None:
        """None if only its tasks can tell."""
        return None

    @property
    def has_curriculum(self) -> bool:
        """Whether its tasks depend on `progress`."""
        return False

    def identity(self) -> str:
        """Its settings as text that later releases repeat, since stored models are found by it."""
        return self.model_dump_json()

    def check(self) -> None:
        """Raise ConfigError, before any training, if it cannot give tasks on this machine."""

    def inputs(self) -> dict[str, str]:
        """A version or hash for each thing outside its settings that decides its tasks."""
        return {}

    def warnings(self, tasks: float) -> list[str]:
        """What a user should know before drawing this many tasks."""
        return []

    @model_validator(mode="before")
    @classmethod
    def _read_format(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        if data.get("format", FORMAT) not in (FORMAT, str(FORMAT)):
            raise ValueError(f"format is {data['format']!r}; this release reads format {FORMAT}")
        return {key: value for key, value in data.items() if key != "format"}

    @staticmethod
    def from_yaml(path: str | Path) -> TaskSource:
        """The prior in a file, of whatever kind; fields that it leaves out keep their defaults."""
        from dagzoo.sources.loading import read_file
        from dagzoo.sources.reading import Reading

        return read_file(Path(path), Reading())

    @property
    def size_keys(self) -> dict[str, Any]:
        """Where its settings hold table sizes, in the form of pydantic's `exclude`."""
        return {"sizes": True}

    def settings(self, *, sizes: bool = True) -> dict[str, Any]:
        """Every field, as plain data. Without `sizes`, whoever uses the prior gives those."""
        return self.model_dump(mode="json", exclude=None if sizes else self.size_keys)

    def to_yaml(self, *, sizes: bool = True) -> str:
        """`settings`, as text that reads back to an equal prior."""
        data = {"format": FORMAT, **self.settings(sizes=sizes)}
        return yaml.safe_dump(data, sort_keys=False, allow_unicode=True, default_flow_style=None)

    def _missing(self, sizes: Ranges, keep_own: bool) -> Ranges:
        own = self.table_sizes.given if keep_own else {}
        return {name: ends for name, ends in sizes.items() if name not in own}


def all_inputs(priors: Iterable[TaskSource]) -> dict[str, str]:
    """The inputs of several priors. Those that share a name are listed together."""
    pairs = sorted({pair for prior in priors for pair in prior.inputs().items()})
    return {name: " ".join(mark for other, mark in pairs if other == name) for name, _ in pairs}
