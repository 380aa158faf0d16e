"""The suite: every family's episodes, for validation and for test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from math import inf
from statistics import median_low
from typing import Any

from objectives.suite.config import SuiteConfig
from objectives.suite.episodes import Episode, Rows, episodes_hash
from objectives.suite.families import family_episodes
from objectives.suite.shipped import shipped_tables
from objectives.tables.table import ROLES, Role, Table, digest

# A forest costs the same on a narrow table as on this many columns, so count no fewer.
LEAST_COLUMNS = 18
# Once a family has predicted each row this often, more splits of a small table add only cost.
REUSE = 5


@dataclass(frozen=True, eq=False)
class Suite:
    validation: tuple[Episode, ...]  # steers the search and chooses the winner
    test: tuple[Episode, ...]  # only judges the winner
    hash: str
    table_hashes: dict[str, str]  # of the user's own tables, by name
    notes: tuple[str, ...]  # what was read from them
    test_rows: dict[str, int]  # that each table has for its test episodes to draw on

    def pieces(self, role: Role) -> list[tuple[Episode, ...]]:
        """The role's episodes by family; each piece's baselines can be scored on its own."""
        return [tuple(piece) for _, piece in groupby(getattr(self, role), lambda e: e.family)]

    def describe(self) -> str:
        """What was read and what will be scored, as plain text."""
        families = ", ".join(piece[0].family for piece in self.pieces("test"))
        lines = [*self.notes, f"Families: {families}."]
        for role in ROLES:
            episodes = getattr(self, role)
            context = median_low(len(episode.task.y_train) for episode in episodes)
            lines.append(
                f"{role.capitalize()}: {len(episodes):,} episodes, {_cells(episodes):,} cells, "
                f"typically {context:,} context rows."
            )
        return "\n".join(lines)


def build_suite(config: SuiteConfig, frames: Mapping[str, Any] | None = None) -> Suite:
    """Read the tables and fix every episode. `frames` holds the DataFrames that `config` names."""
    own: dict[Role, list[Table]] = {role: [] for role in ROLES}
    hashes: dict[str, str] = {}
    notes: list[str] = []
    if config.tables:
        from objectives.suite.own import own_tables  # the readers are slow to import

        own, hashes, notes = own_tables(config, frames or {})
    validation, test = (_episodes(role, own[role], config) for role in ROLES)
    content = digest(episodes_hash(validation), episodes_hash(test))
    tables = [*own["test"], *(shipped_tables("test") if config.uses_shipped else ())]
    rows = {table.name: len(table.y) for table in tables}
    return Suite(validation, test, content, hashes, tuple(notes), rows)


def _episodes(role: Role, own: Sequence[Table], config: SuiteConfig) -> tuple[Episode, ...]:
    """Rounds of one episode for each family until the cells are spent, and at least two."""
    sources = [family_episodes(family, role, own, config) for family in config.family_names]
    least = len(sources) * (config.context_rows + config.test_rows) * LEAST_COLUMNS
    rows = Rows(config.context_rows, config.test_rows)
    most = inf if config.uses_shipped else sum(REUSE * len(t.y) // rows.within(t).test for t in own)
    rounds: list[list[Episode]] = []
    spent = 0
    while len(rounds) < 2 or (
        spent * (1 + 0.5 / len(rounds)) < config.cells and len(rounds) < most
    ):
        rounds.append([next(source) for source in sources])
        spent += max(_cells(rounds[-1]), least)
    families = [list(episodes) for episodes in zip(*rounds, strict=True)]
    if config.family_names[0] == "own":  # none of the user's tables goes unscored
        families[0] += islice(sources[0], max(len(own) - len(rounds), 0))
    return tuple(episode for episodes in families for episode in episodes)


def _cells(episodes: Sequence[Episode]) -> int:
    return sum(episode.task.x_train.size + episode.task.x_test.size for episode in episodes)
