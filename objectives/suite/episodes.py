"""Episodes: fixed train/test splits of held-out tables."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from dagzoo import Task
from objectives.scoring.metrics import mean_by
from objectives.tables.table import Floats, Indices, Table, TableError, digest

ATTEMPTS = 50
# Once a family has predicted each row this often, more splits of a small table add only cost.
REUSE = 5


@dataclass(frozen=True, eq=False)
class Episode:
    family: str
    table: str
    task: Task
    derived: bool = False  # the labels are another column than the table's target
    # What an interval over tables counts it under: one name for related tables, and "" for a table
    # whose other rows are on the other side. None in `uci34`, where each table counts.
    unit: str | None = None

    @cached_property
    def hash(self) -> str:
        """By content: renaming a file does not change it."""
        task = self.task
        arrays = task.x_train, task.y_train, task.x_test, task.y_test
        return digest(self.family, " ".join(task.feature_types), *arrays)


class Rows(NamedTuple):
    """The most rows that an episode takes on each side."""

    context: int
    test: int
    share: float = 2 / 3  # of a small table, the most that is context

    @property
    def total(self) -> int:
        return self.context + self.test

    def within(self, table: Table) -> Rows:
        context = min(self.context, int(self.share * len(table.y) + 1e-9))
        return Rows(context, min(self.test, len(table.y) - context))


def table_codes(episodes: Sequence[Episode]) -> Indices:
    """For each episode, a code that it shares with the others of its table in its family."""
    codes: dict[tuple[str, str], int] = {}
    return np.array([codes.setdefault((e.family, e.table), len(codes)) for e in episodes])


def episodes_hash(episodes: Sequence[Episode]) -> str:
    return digest(table_codes(episodes), *(episode.hash for episode in episodes))


def stream(seed: int, *keys: str | int) -> Generator:
    """Random numbers that depend on the keys alone, so that one family never moves another."""
    spawn_key = [zlib.crc32(str(key).encode()) for key in keys]
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=spawn_key))


def narrowed(table: Table, columns: int, rng: Generator) -> Table:
    """The table, or so many of its columns at random."""
    width = table.x.shape[1]
    return table if width <= columns else table.keep(np.sort(rng.permutation(width)[:columns]))


def cells(tasks: Iterable[Task]) -> int:
    """A task that serves several families is predicted once, and so counts once."""
    distinct = {id(task): task for task in tasks}
    return sum(task.x_train.size + task.x_test.size for task in distinct.values())


def split(table: Table, rows: Rows, rng: Generator, tilt: Floats | float = 0.0) -> Task:
    """Draw disjoint context and test rows, with every class on both sides where the table allows.

    A row's odds of being drawn are exp(tilt) for the test and exp(−tilt) for the context.
    """
    rows, y = rows.within(table), table.strata
    for _ in range(ATTEMPTS):
        # The more of the table an episode takes, the more of the tilt must come from the pools.
        train, test = _pools(table, rng, np.full(len(y), tilt) * rows.total / len(y))
        train = draw(train, y, rows.context, (rng.gumbel(size=len(y)) - tilt)[train])
        # No predictor can name a class that its context never showed.
        test = test[~np.isin(test, train) & np.isin(y[test], y[train])]
        if len(np.unique(table.y[test])) > 1 and np.ptp(table.y[train]):
            test = draw(test, y, rows.test, (rng.gumbel(size=len(y)) + tilt)[test])
            targets = table.y if table.kind == "regression" else np.unique(y[train]).searchsorted(y)
            x = table.x
            return Task(x[train], targets[train], x[test], targets[test], table.feature_types)
    values = "targets" if table.kind == "regression" else "classes"
    raise TableError(
        f"{table.name}: no split in {ATTEMPTS} draws had two {values} on both sides. Add rows, or "
        f"check that the {values} recur across the values of the group or time column."
    )


def _pools(table: Table, rng: Generator, tilt: Floats) -> tuple[Indices, Indices]:
    """The rows that may serve as context, and those that may be predicted."""
    everything = np.arange(len(table.y))
    if table.times is not None:
        later = table.times > np.quantile(table.times, rng.uniform(0.4, 0.8), method="lower")
    elif table.groups is not None:
        group = np.unique(table.groups, return_inverse=True)[1]
        lean = mean_by(group, tilt)
        ranked = np.argsort(lean - rng.gumbel(size=len(lean)))
        later = np.isin(group, ranked[2 * len(ranked) // 3 :])
    else:
        order = rng.permutation(everything)
        _, first, counts = np.unique(table.strata[order], return_index=True, return_counts=True)
        return np.delete(order, first[counts > 1]), everything  # spare one row of each class
    return everything[~later], everything[later]


def draw(pool: Indices, y: Indices, count: int, keys: Floats) -> Indices:
    """The `count` rows with the highest keys, making room for one of every class."""
    ranked = pool[np.argsort(-keys)]
    first = np.unique(y[ranked], return_index=True)[1]
    rest = np.delete(np.arange(len(ranked)), first)[: max(count - len(first), 0)]
    return ranked[np.sort(np.concatenate([first, rest]))]
