"""The priors that a study or a comparison names, and the table sizes that they share."""

import os
from collections.abc import Container, Iterable, Sequence
from typing import Self

from pydantic import Field

from dagzoo import TaskSource
from dagzoo.core.fields import Columns, Range, Rows
from dagzoo.core.settings import Block, ConfigError, brief, validate
from dagzoo.sources import base
from dagzoo.sources.loading import AnySource, find_prior, read_settings
from dagzoo.sources.reading import Reading

# These shipped priors mean the same in every release, so a study folder keeps only their names.
UNCHANGING = ("reference", "filtered", "tabicl", "tabicl-v1")
PRETRAINED_NAME = "pretrained"  # where a checkpoint may stand, the shipped one


class Sizes(base.Sizes):
    """The sizes of generated tables, each as [least, most]."""

    train_rows: Range[Rows] = Field((32, 224), description="Training rows of a task.")
    test_rows: Range[Rows] = Field((64, 64), description="Test rows of a task.")
    features: Range[Columns] = Field((3, 24), description="Columns of a task.")

    def fill(self, prior: TaskSource, forced: Container[str] = ()) -> TaskSource:
        """`prior` with these sizes, except where it has its own and they are not forced."""
        asked = {name: ends for name, ends in self if name in forced}
        return prior.with_sizes(dict(self), keep_own=True).with_sizes(asked)


class NamedPrior(Block):
    """A prior as a study folder keeps it: whole, so that the study no longer needs its file."""

    name: str = Field(min_length=1, max_length=1000)
    prior: AnySource

    @classmethod
    def read(cls, entry: object, key: str, reading: Reading) -> Self:
        """From a PRIOR's name or path, its settings, or the form that a study folder keeps."""
        if isinstance(entry, cls):
            return entry
        if isinstance(entry, TaskSource):
            return cls(name=f"the {key}", prior=entry)
        if isinstance(entry, str | os.PathLike):
            return cls(name=os.fspath(entry), prior=find_prior(entry, reading))
        if not isinstance(entry, dict):
            raise ConfigError(f"{key} = {brief(entry)}: give a prior's name or its file's path.")
        if is_stored(entry):
            return validate(cls, entry, key, reading)
        return cls(name=f"the {key}", prior=read_settings(entry, key, reading))

    @property
    def title(self) -> str:
        """Its name inside a sentence."""
        return "the reference" if self.name == "reference" else self.name

    def written(self) -> object:
        """What a study file says for it."""
        if self.name in UNCHANGING and self.prior == find_prior(self.name, Reading()):
            return self.name
        return {"name": self.name, "prior": self.prior.model_dump(exclude_defaults=True)}


def is_stored(entry: object) -> bool:
    return isinstance(entry, dict) and entry.keys() == NamedPrior.model_fields.keys()


def shared_sizes(priors: Sequence[TaskSource]) -> base.Ranges:
    """Those of the stored tasks among these priors, or else the sizes that they all set alike."""
    if fixed := next(filter(None, (prior.fixed_sizes for prior in priors)), None):
        return dict(fixed)
    first, *others = (prior.table_sizes.given for prior in priors)
    return {name: ends for name, ends in first.items() if all(o.get(name) == ends for o in others)}


def budget_warnings(priors: Iterable[TaskSource], cells: float) -> list[str]:
    """What to tell a user before models train on these priors."""
    found = (text for prior in priors for text in prior.warnings(cells / prior.mean_cells))
    return list(dict.fromkeys(found))


def is_checkpoint(given: object) -> bool:
    named = isinstance(given, str | os.PathLike) and os.fspath(given).endswith(".safetensors")
    return named or given == PRETRAINED_NAME
