"""A mixture: each task comes from one of several whole priors."""

import hashlib
from collections.abc import Callable, Iterator
from fractions import Fraction
from math import floor
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    SerializeAsAny,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from dagzoo.core.fields import Factor, Numbers, Weight
from dagzoo.sources.base import Ranges, Sizes, TaskShape, TaskSource, all_inputs
from dagzoo.task import Kind, Task

MAX_PARTS = 64


class Part(Numbers):
    """One prior of a mixture. Any other key changes a setting of that prior."""

    prior: SerializeAsAny[TaskSource] = Field(description="Any prior's name, file or settings.")
    weight: Weight = Field(1.0, description="Its share of the tasks, relative to the others'.")
    start_weight: Weight | None = Field(
        None, description="Its weight at the start of training; null is `weight`."
    )

    def weight_at(self, early: float) -> Fraction:
        first = self.weight if self.start_weight is None else self.start_weight
        return Fraction(self.weight + early * (first - self.weight))

    @model_validator(mode="before")
    @classmethod
    def _read_prior(cls, data: Any, info: ValidationInfo) -> Any:
        from dagzoo.sources.loading import as_source, changed  # which imports this module

        if not isinstance(data, dict) or "prior" not in data:
            raise ValueError("write a part as {prior: PRIOR, weight: NUMBER}")
        own = {key: value for key, value in data.items() if key in cls.model_fields}
        changes = {key: value for key, value in data.items() if key not in own}
        if misspelt := [key for key in changes if str(key).lower().startswith(("we", "wi"))]:
            raise ValueError(f"unknown key {misspelt[0]!r}. Did you mean weight?")
        return own | {"prior": changed(as_source(data["prior"], info), changes, "")}


class Mixture(TaskSource):
    """Parts take turns in proportion to their weights, and each numbers its own tasks from 0.

    So the shares hold in every stretch of tasks, and a dump is used up before it repeats.
    """

    mixture: dict[Annotated[str, StringConstraints(pattern=r"^[\w-]+$")], Part] = Field(
        min_length=1, max_length=MAX_PARTS, description="The parts, under names of your choice."
    )
    ramp: Factor = Field(0.5, description="Share of the budget after which each has its `weight`.")

    @field_validator("mixture")
    @classmethod
    def _can_be_mixed(cls, parts: dict[str, Part]) -> dict[str, Part]:
        for early, name in enumerate(["weight", "start_weight"]):
            if not any(part.weight_at(early) for part in parts.values()):
                raise ValueError(f"at least one {name} must be above 0")
        if any(part.prior.task_kind == "regression" for part in parts.values()):
            parts = _with_each(parts, lambda prior: prior.with_kind("regression"))
        if len({part.prior.task_kind for part in parts.values()}) > 1:
            raise ValueError(
                "some parts make classification tasks and others regression tasks. A function that "
                "makes numeric targets needs `kind: regression`"
            )
        return dict(sorted(parts.items()))  # so that the order of a file's lines does not matter

    def sample(self, seed: int, index: int, progress: float) -> Task:
        name, *own = self._choose(seed, index, progress)
        task = self.mixture[name].prior.sample(own[0], own[1], progress)
        inner = f".{task.metadata['part']}" if "part" in task.metadata else ""
        task.metadata.update(seed=seed, index=index, part=name + inner)
        return task

    def shape(self, seed: int, index: int, progress: float) -> TaskShape:
        name, *own = self._choose(seed, index, progress)
        return self.mixture[name].prior.shape(own[0], own[1], progress)

    def _choose(self, seed: int, index: int, progress: float) -> tuple[str, int, int]:
        """The part that makes this task, with its own seed and its own index for it."""
        early = max(0.0, 1 - progress / self.ramp)
        weights = {name: part.weight_at(early) for name, part in self.mixture.items()}
        left, turn = sum(weights.values()), index
        for name, weight in weights.items():
            own_seed = int.from_bytes(hashlib.sha256(f"{seed} {name}".encode()).digest()[:8])
            share, phase = weight / left, Fraction(own_seed, 2**64)
            taken = floor(turn * share + phase)
            if floor((turn + 1) * share + phase) > taken:
                # Under a falling share, a part's own count would come round again.
                return name, own_seed, index if self._moves else taken
            turn, left = turn - taken, left - weight
        raise AssertionError("The last part with a weight takes every task that is left.")

    @property
    def _moves(self) -> bool:
        return any(part.start_weight not in (None, part.weight) for part in self.mixture.values())

    def _shares(self) -> Iterator[tuple[TaskSource, float]]:
        total = sum(part.weight for part in self.mixture.values())
        return ((part.prior, part.weight / total) for part in self.mixture.values())

    @property
    def task_kind(self) -> Kind:
        return next(self._shares())[0].task_kind

    @property
    def table_sizes(self) -> Sizes:
        """The ranges that hold every part's. A size is given if every part gives it."""
        parts, ranges = [prior.table_sizes for prior, _ in self._shares()], {}
        for name in Sizes.model_fields:
            lows, highs = zip(*(getattr(sizes, name) for sizes in parts), strict=True)
            ranges[name] = min(lows), max(highs)
        return Sizes.model_construct(set(ranges).intersection(*(p.given for p in parts)), **ranges)

    @property
    def size_keys(self) -> dict[str, Any]:
        parts = {name: {"prior": part.prior.size_keys} for name, part in self.mixture.items()}
        return {"mixture": parts}

    def with_sizes(self, sizes: Ranges, *, keep_own: bool = False) -> Self:
        parts = _with_each(self.mixture, lambda prior: prior.with_sizes(sizes, keep_own=keep_own))
        return self.model_copy(update={"mixture": parts})

    def with_kind(self, kind: Kind) -> Self:
        parts = _with_each(self.mixture, lambda prior: prior.with_kind(kind))
        possible = all(part.prior.task_kind == kind for part in parts.values())
        return self.model_copy(update={"mixture": parts}) if possible else self

    @property
    def fixed_sizes(self) -> Sizes | None:
        return next(filter(None, (prior.fixed_sizes for prior, _ in self._shares())), None)

    @property
    def mean_cells(self) -> float:
        return sum(share * prior.mean_cells for prior, share in self._shares())

    @property
    def most_classes(self) -> int | None:
        counts = [prior.most_classes for prior, _ in self._shares()]
        return max(filter(None, counts)) if all(counts) else None

    @property
    def has_curriculum(self) -> bool:
        return self._moves or any(prior.has_curriculum for prior, share in self._shares() if share)

    def check(self) -> None:
        for prior, _ in self._shares():
            prior.check()

    def inputs(self) -> dict[str, str]:
        return all_inputs(prior for prior, _ in self._shares())

    def warnings(self, tasks: float) -> list[str]:
        return [text for prior, share in self._shares() for text in prior.warnings(share * tasks)]


def _with_each(
    parts: dict[str, Part], change: Callable[[TaskSource], TaskSource]
) -> dict[str, Part]:
    return {name: p.model_copy(update={"prior": change(p.prior)}) for name, p in parts.items()}
