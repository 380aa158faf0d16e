"""The suite `wide`: every table as it is, and as many stressed copies as the budget buys.

An episode depends only on its table, its family and how often the two have met. So a larger budget
adds to the episodes of a smaller one, and one family never moves another.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, cycle, islice
from math import ceil, inf

from numpy.random import Generator

from objectives.suite.config import SuiteConfig
from objectives.suite.derived import derive
from objectives.suite.episodes import REUSE, Episode, Rows, cells, narrowed, split, stream
from objectives.suite.numeric_stresses import NUMERIC_STRESSES
from objectives.suite.regimes import REGIMES
from objectives.suite.shipped import shipped_tables
from objectives.suite.stresses import LONG_CONTEXT, STRESSES
from objectives.suite.synthetic import PROBLEMS, synthetic_table
from objectives.tables.table import Role, Table

LEAST_ROUNDS = 2
ROUNDS_A_PASS = 12  # in this many rounds, every table is split once more as it is
COSTLY = ("large_context", "long_context")  # they take part in every second round
# One split of every table may take this share of the budget, and always so many cells.
PLAIN_SHARE, PLAIN_CELLS = 2 / 3, 50_000
LEAST_ROWS = 32


class Side:
    """The tables of one role, and the families that they can serve in."""

    def __init__(
        self, role: Role, own: Sequence[Table], units: Mapping[str, str], config: SuiteConfig
    ) -> None:
        self.role, self.units, self.config = role, units, config
        self.shipped = shipped_tables(role, config.name, config.task) if config.uses_shipped else ()
        self.tables = sorted(
            [*own, *self.shipped], key=lambda table: stream(config.seed, table.hash).random()
        )
        self.stresses = STRESSES | (NUMERIC_STRESSES if config.task == "regression" else {})
        self.rows = self._affordable_rows()
        self.members = {
            family: list(own) if family == "own" else self._fitting(family)
            for family in config.family_names
        }

    def episodes(self, families: Sequence[str]) -> tuple[Episode, ...]:
        """A split of every table, then rounds of one for each stress until the cells are spent."""
        regimes = [family for family in families if family == "own" or family in REGIMES]
        served = {t: [name for name in regimes if t in self.members[name]] for t in self.tables}
        plain = [table for table in self.tables if served[table]]
        splits = (self._plain(table, served[table], lap) for lap in count() for table in plain)
        stresses = {name: self._stressed(name) for name in families if name not in regimes}
        found = [episode for _ in plain for episode in next(splits)]
        spent, taken, most = (
            cells(episode.task for episode in found),
            len(plain),
            self._most_rounds(),
        )
        for done in count(1):
            due = done * ceil(len(plain) / ROUNDS_A_PASS)
            added = [episode for group in islice(splits, max(due - taken, 0)) for episode in group]
            for family, source in stresses.items():
                if family not in COSTLY or done <= LEAST_ROUNDS or done % 2 == 0:
                    added.append(next(source))
            cost = cells(episode.task for episode in added)
            if done > LEAST_ROUNDS and (spent + cost / 2 > self.config.cells or done > most):
                break
            found += added
            spent, taken = spent + cost, max(taken, due)
        found += self._unscored(found, [name for name in stresses if name != "synthetic"])
        return tuple(sorted(found, key=lambda episode: families.index(episode.family)))

    def _unscored(self, found: Sequence[Episode], stresses: Sequence[str]) -> Iterator[Episode]:
        """Where the regimes that a study names leave tables out, its stresses take them."""
        scored = {episode.table for episode in found}
        for turn, table in enumerate(t for t in self.tables if t.name not in scored):
            if fitting := [family for family in stresses if table in self.members[family]]:
                yield self._episode(fitting[turn % len(fitting)], table, 0)

    def _plain(self, table: Table, regimes: Sequence[str], lap: int) -> list[Episode]:
        """One task for all the regimes that the table is in."""
        episode = self._episode("plain", table, lap)
        return [replace(episode, family=family) for family in regimes]

    def _stressed(self, family: str) -> Iterator[Episode]:
        if family == "synthetic":
            rng = stream(self.config.seed, self.role, family)
            for problem in cycle(PROBLEMS[self.config.task]):
                table = synthetic_table(problem, self.role, 3 * self.rows.total, rng)
                yield Episode(family, table.name, split(table, self.rows, rng), unit=table.name)
        # The stresses start evenly spaced along the tables, so that all tables weigh about alike.
        tables = self.members[family]
        start = len(tables) * list(self.stresses).index(family) // len(self.stresses)
        for lap in count():
            for table in tables[start:] + tables[:start]:
                yield self._episode(family, table, lap)

    def _episode(self, family: str, source: Table, lap: int) -> Episode:
        rng = stream(self.config.seed, family, source.hash, lap)
        derived = self._derived(family, source, rng)
        table = narrowed(derived or source, self.config.max_columns, rng)
        task = self.stresses.get(family, split)(table, self.rows, rng)
        return Episode(family, table.name, task, derived is not None, self.units[table.name])

    def _derived(self, family: str, table: Table, rng: Generator) -> Table | None:
        # Test tables keep their real labels, and users want a prior for the target that they named.
        due = rng.random() < self.config.derived
        if not (due and self.role == "validation" and table in self.shipped):
            return None
        tests = [fits for fits in REGIMES.values() if family == "plain" and fits(table)]
        return derive(table, lambda derived: all(fits(derived) for fits in tests), rng)

    def _fitting(self, family: str) -> list[Table]:
        if family == "long_context":
            return [table for table in self.tables if _gives_long_context(table)]
        if family == "extrapolation":
            return [table for table in self.tables if "num" in table.feature_types]
        if family == "large_context":
            return [t for t in self.tables if len(t.y) >= 3 * self.rows.context] or self.tables
        return list(filter(REGIMES.get(family), self.tables))

    def _affordable_rows(self) -> Rows:
        """The study's rows or, where the tables are too many for them, fewer: test rows first."""
        config = self.config
        columns = sum(min(table.x.shape[1], config.max_columns) for table in self.tables)
        total = int(max(PLAIN_SHARE * config.cells, PLAIN_CELLS) / columns)
        test = min(config.test_rows, max(total - config.context_rows, LEAST_ROWS))
        return Rows(min(config.context_rows, max(total - test, LEAST_ROWS)), test)

    def _most_rounds(self) -> float:
        if self.shipped:
            return inf
        return sum(REUSE * len(table.y) // self.rows.within(table).test for table in self.tables)


def _gives_long_context(table: Table) -> bool:
    """A split by group leaves about two thirds of the rows for the context, one by time 40%."""
    share = 0.4 if table.times is not None else 0.9 if table.groups is None else 0.55
    return share * len(table.y) >= LONG_CONTEXT
