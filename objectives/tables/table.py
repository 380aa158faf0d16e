"""A labelled table, ready to be cut into episodes."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray

from dagzoo.core.settings import ConfigError
from dagzoo.task import Kind

Cells = NDArray[np.float32]
Indices = NDArray[np.int64]
Floats = NDArray[np.float64]
Role = Literal["validation", "test"]
ROLES: tuple[Role, ...] = get_args(Role)
LARGEST_TARGET = 1e100  # so that sums of squares stay finite


class TableError(ConfigError):
    """A table cannot be read, or cannot give episodes."""


class NumericTargets(TableError):
    """Every table of a classification study has a continuous target."""


def digest(*parts: NDArray[Any] | str | None) -> str:
    """A short hash of arrays and names, by content."""
    state = hashlib.sha256()
    for part in parts:
        array = np.asarray(part if part is not None else ())
        if array.dtype.kind == "f":  # NaN has many bit patterns, and zero has two
            array = np.where(np.isnan(array), np.nan, array + 0)
        state.update(f"{array.dtype.str}{array.shape}".encode() + array.tobytes())
    return state.hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    x: Cells  # (rows, columns); NaN is missing, categories are codes
    y: NDArray[Any]  # (rows,): int64 class codes, or float64 numbers
    feature_types: tuple[str, ...]
    groups: Indices | None = None  # rows with one code stay on one side of a split
    times: Indices | None = None  # ranks; a split's test rows come after its training rows

    @cached_property
    def hash(self) -> str:
        return digest(self.x, self.y, " ".join(self.feature_types), self.groups, self.times)

    @property
    def kind(self) -> Kind:
        return "regression" if self.y.dtype.kind == "f" else "classification"

    @property
    def strata(self) -> Indices:
        """What a split keeps on both sides: the classes. All numeric targets are one stratum."""
        return self.y if self.kind == "classification" else np.zeros(len(self.y), np.int64)

    @property
    def target_ranks(self) -> Floats:
        return ranks(self.y[:, None])[:, 0]

    def take(self, rows: Indices) -> Self:
        return replace(
            self,
            x=self.x[rows],
            y=self.y[rows],
            groups=None if self.groups is None else self.groups[rows],
            times=None if self.times is None else self.times[rows],
        )

    def keep(self, columns: Indices) -> Self:
        types = tuple(self.feature_types[column] for column in columns)
        return replace(self, x=self.x[:, columns], feature_types=types)


def ranks(x: NDArray[Any]) -> Floats:
    """Each cell's middle rank in its column, between 0 and 1; one half where it is missing."""
    placed = np.full(x.shape, 0.5)
    for column, out in zip(x.T, placed.T, strict=True):
        seen = ~np.isnan(column)
        _, value, counts = np.unique(column[seen], return_inverse=True, return_counts=True)
        out[seen] = (np.cumsum(counts) - counts / 2)[value] / seen.sum()
    return placed
