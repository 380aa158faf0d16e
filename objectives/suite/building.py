"""The suite: every family's episodes, for validation and for test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import median_low
from typing import Any

from objectives.suite import uci34, wide
from objectives.suite.config import SuiteConfig
from objectives.suite.episodes import Episode, cells, episodes_hash
from objectives.suite.shipped import shipped_tables, shipped_units
from objectives.tables.table import ROLES, Role, Table, digest


@dataclass(frozen=True, eq=False)
class Suite:
    validation: tuple[Episode, ...]  # steers the search and chooses the winner
    test: tuple[Episode, ...]  # only judges the winner
    hash: str
    table_hashes: dict[str, str]  # of the user's own tables, by name
    notes: tuple[str, ...]  # what was read from them, and what had to be left out
    test_rows: dict[str, int]  # that each table has for its test episodes to draw on

    @property
    def families(self) -> list[str]:
        return [piece[0].family for piece in self.pieces("test")]

    def pieces(self, role: Role) -> list[tuple[Episode, ...]]:
        """The role's episodes by family; each piece's baselines can be scored on its own."""
        return [tuple(piece) for _, piece in groupby(getattr(self, role), lambda e: e.family)]

    def describe(self) -> str:
        """What was read and what will be scored, as plain text."""
        lines = [*self.notes, f"Families: {', '.join(self.families)}."]
        for role in ROLES:
            episodes = getattr(self, role)
            tables = len({e.table for e in episodes if e.family != "synthetic"})
            context = median_low(len(episode.task.y_train) for episode in episodes)
            lines.append(
                f"{role.capitalize()}: {len(episodes):,} episodes of {tables} "
                f"table{'s' * (tables != 1)}, {cells(e.task for e in episodes):,} cells, "
                f"typically {context:,} context rows."
            )
        return "\n".join(lines)


def build_suite(config: SuiteConfig, frames: Mapping[str, Any] | None = None) -> Suite:
    """Read the tables and fix every episode. `frames` holds the DataFrames that `config` names."""
    own: dict[Role, list[Table]] = {role: [] for role in ROLES}
    units: dict[str, str] = {}
    hashes: dict[str, str] = {}
    notes: list[str] = []
    if config.tables:
        from objectives.suite.own import own_tables  # the readers are slow to import

        own, units, hashes, notes = own_tables(config, frames or {})
    if config.name == "uci34":
        validation, test = (uci34.episodes(role, own[role], config) for role in ROLES)
    else:
        units = shipped_units() | units
        sides = [wide.Side(role, own[role], units, config) for role in ROLES]
        families = [name for name in config.family_names if all(s.members[name] for s in sides)]
        validation, test = (side.episodes(families) for side in sides)
        notes += _shortfalls(config, sides, families)
    content = digest(episodes_hash(validation), episodes_hash(test))
    shipped = shipped_tables("test", config.name, config.task) if config.uses_shipped else ()
    rows = {table.name: len(table.y) for table in [*own["test"], *shipped]}
    return Suite(validation, test, content, hashes, tuple(notes), rows)


def _shortfalls(
    config: SuiteConfig, sides: Sequence[wide.Side], families: Sequence[str]
) -> list[str]:
    """Where the suite is less than its settings ask for."""
    notes = [
        f"So that every {side.role} table is scored within suite.cells, an episode has "
        f"{side.rows.context} context rows and {side.rows.test} test rows."
        for side in sides
        if side.rows.total < config.context_rows + config.test_rows
    ]
    if absent := [name for name in config.family_names if name not in families]:
        notes.append(f"Left out, for want of a fitting table on each side: {', '.join(absent)}.")
    return notes
