"""φ as a source of tasks: its blocks together, their limits and their identity."""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import model_validator

from dagzoo.blocks import (
    ADDED,
    Curriculum,
    Layout,
    Mechanism,
    NumericTarget,
    Observation,
    Shift,
    TaskBlock,
)
from dagzoo.core.settings import validate
from dagzoo.curriculum import check_start, moved
from dagzoo.sources.base import MAX_CELLS, Ranges, Sizes, TaskShape, TaskSource
from dagzoo.task import Kind, Task

MAX_LATENT_CELLS = 1_000_000_000
SIZE_BLOCKS = {"train_rows": "task", "test_rows": "task", "features": "observation"}
ONLY_FOR_CLASSES = (
    *("layout.cluster_share", "task.classes", "task.binary_share", "task.ordinal_share"),
    *("task.imbalance", "task.stratified_share", "curriculum.start_classes"),
)


class Prior(TaskSource):
    """φ: dagzoo's own distribution over tabular tasks."""

    layout: Layout = Layout()
    mechanism: Mechanism = Mechanism()
    observation: Observation = Observation()
    task: TaskBlock = TaskBlock()
    target: NumericTarget = NumericTarget()
    shift: Shift = Shift()
    curriculum: Curriculum = Curriculum()

    @model_validator(mode="before")
    @classmethod
    def _skip_empty_blocks(cls, data: object) -> object:
        """A block whose lines are all commented out reads as null."""
        if not isinstance(data, dict):
            return data
        return {k: x for k, x in data.items() if x is not None or k not in cls.model_fields}

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        rows = self.task.train_rows[1] + self.task.test_rows[1]
        columns = self.observation.features[1]
        if rows * columns > MAX_CELLS:
            raise ValueError(
                f"{rows:,} rows of {columns:,} columns pass the limit of {MAX_CELLS:,} cells: "
                "lower task.train_rows, task.test_rows or observation.features"
            )
        width = columns * self.observation.cardinality[1] + 32 * self.layout.nodes[1]
        if width * max(rows, width) > MAX_LATENT_CELLS:
            raise ValueError(
                f"a latent state {width:,} wide on {rows:,} rows passes the limit of "
                f"{MAX_LATENT_CELLS:,} values: lower observation.cardinality, "
                "observation.features, layout.nodes or task.train_rows"
            )
        return self

    @model_validator(mode="after")
    def _can_start(self) -> Self:
        if self.curriculum.start:
            check_start(self.curriculum.start, self.model_copy(update={"curriculum": Curriculum()}))
        return self

    def at(self, progress: float) -> Self:
        """With the fields of `curriculum.start` as they stand after this share of the budget."""
        early = 1 - progress / self.curriculum.ramp
        start = self.curriculum.start
        return moved(self, start, early) if start and early > 0 else self

    def sample(self, seed: int, index: int, progress: float) -> Task:
        from dagzoo.sampling import generate  # numba is slow to import

        return generate(self.at(progress), seed, index, progress)

    def shape(self, seed: int, index: int, progress: float) -> TaskShape:
        from dagzoo.shape import Part, sample_shape, task_stream

        return sample_shape(task_stream(seed, index).child(Part.SHAPE), self, progress)[:3]

    def identity(self) -> str:
        idle = {
            name: {
                key
                for key, field in type(block).model_fields.items()
                if field.json_schema_extra == ADDED and getattr(block, key) == field.default
            }
            for name, block in self
        }
        return self.model_dump_json(
            exclude=idle | ({"target": True} if self.target == NumericTarget() else {})
        )

    @property
    def task_kind(self) -> Kind:
        return self.task.kind

    def with_kind(self, kind: Kind) -> Self:
        if kind == self.task.kind:
            return self
        return self.model_copy(update={"task": self.task.model_copy(update={"kind": kind})})

    @property
    def most_classes(self) -> int:
        return max(self.task.classes[1], self.at(0).task.classes[1])

    @property
    def has_curriculum(self) -> bool:
        return bool(self.curriculum.model_dump(exclude={"ramp"}, exclude_defaults=True))

    @property
    def table_sizes(self) -> Sizes:
        blocks = {name: getattr(self, block) for name, block in SIZE_BLOCKS.items()}
        given = {name for name, block in blocks.items() if name in block.model_fields_set}
        return Sizes.model_construct(given, **{n: getattr(b, n) for n, b in blocks.items()})

    @property
    def size_keys(self) -> dict[str, Any]:
        return {block: {*SIZE_BLOCKS} for block in SIZE_BLOCKS.values()}

    def with_sizes(self, sizes: Ranges, *, keep_own: bool = False) -> Self:
        data = self.model_dump(exclude_unset=True)
        for name, ends in self._missing(sizes, keep_own).items():
            data.setdefault(SIZE_BLOCKS[name], {})[name] = ends
        return validate(type(self), data, "sizes")


def acts_on(keys: Sequence[str], kind: Kind) -> bool:
    """Whether the setting at these keys, in a mixture or not, can change tasks of this kind."""
    for_numbers = [f"target.{name}" for name in NumericTarget.model_fields]
    idle = ONLY_FOR_CLASSES if kind == "regression" else for_numbers
    return "options" in keys or ".".join(keys[-2:]) not in idle
