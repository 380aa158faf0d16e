"""The user's own tables, divided between validation and test."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from objectives.scoring.verdict import LEAST_TABLES
from objectives.suite import uci34
from objectives.suite.config import SuiteConfig
from objectives.suite.episodes import stream
from objectives.suite.shipped import index
from objectives.tables.entries import Entry, read_entries, share_rows
from objectives.tables.table import ROLES, Indices, Role, Table, TableError

DOZEN = 12  # fewer tables are halved, since a deal would too often leave one side nearly empty


class OwnTables(NamedTuple):
    tables: dict[Role, list[Table]]
    units: dict[str, str]  # `Episode.unit`, by name
    hashes: dict[str, str]  # by name
    notes: list[str]  # the account of what was read


def own_tables(config: SuiteConfig, frames: Mapping[str, Any]) -> OwnTables:
    shipped = [row["name"] for row in index() if config.name in row["suites"].split()]
    entries = read_entries(config, frames, reserved=shipped if config.uses_shipped else ())
    by_content = sorted(entries, key=lambda entry: entry.table.hash)
    units = _units(by_content)
    if config.name == "uci34":
        uci34.deal([entry for entry in by_content if entry.role is None], config.seed)
    else:
        _deal(by_content, units, config.seed)
    tables: dict[Role, list[Table]] = {role: [] for role in ROLES}
    for entry in by_content:
        if (columns := entry.table.x.shape[1]) > config.max_columns:
            entry.notes.append(f"an episode takes {config.max_columns} of the {columns} columns")
        if entry.role is not None:
            tables[entry.role].append(entry.table)
            entry.notes.append(f"used for {entry.role}")
            continue
        validation, test, how = _halves(entry.table, config.seed)
        tables["validation"].append(entry.table.take(validation))
        tables["test"].append(entry.table.take(test))
        units[entry.table.name] = ""
        entry.notes.append(
            f"{len(validation):,} rows for validation and {len(test):,} {how} for test"
        )
    for role in ROLES:
        if not tables[role]:
            raise TableError(f"None of your tables is left for {role}. Remove a table's `role`.")
    notes = ["\n  ".join([entry.place, *entry.notes]) for entry in entries]
    hashes = {entry.table.name: entry.table.hash for entry in entries}
    return OwnTables(tables, units, hashes, notes)


def _units(entries: Sequence[Entry]) -> dict[str, str]:
    """By name, a key that a table shares with those that are `related` or hold the same rows."""
    units = {e.table.name: f"related {e.related}" if e.related else e.table.hash for e in entries}
    for at, entry in enumerate(entries):
        for other in entries[:at]:  # only tables with one `role` may share rows
            if entry.role and entry.role == other.role and share_rows(entry, other):
                old, new = units[entry.table.name], units[other.table.name]
                units = {name: new if unit == old else unit for name, unit in units.items()}
    return units


def _deal(entries: Sequence[Entry], units: Mapping[str, str], seed: int) -> None:
    """Give the tables their roles, if they are enough."""
    roles: dict[str, Role] = {}
    for entry in entries:
        if entry.role and roles.setdefault(units[entry.table.name], entry.role) != entry.role:
            raise TableError(f"{entry.place} has another `role` than a table that is `related`.")
    if len(distinct := {*units.values()}) >= DOZEN:
        roles = sides(distinct, roles, seed)
    for entry in entries:
        entry.role = roles.get(units[entry.table.name])


def sides(units: Iterable[str], given: dict[str, Role], seed: int) -> dict[str, Role]:
    """Each unit without a `given` side tosses its own coin, so adding a table moves no other.

    Only where that would leave a side too few for an interval do the nearest tosses change sides.
    """
    tosses = {unit: stream(seed, "role", unit).random() for unit in units if unit not in given}
    free = sorted(tosses, key=tosses.__getitem__)
    lacking = {role: LEAST_TABLES - list(given.values()).count(role) for role in ROLES}
    tests = sum(toss < 0.5 for toss in tosses.values())
    tests = max(min(tests, len(free) - lacking["validation"]), lacking["test"])
    return given | {unit: "test" if at < tests else "validation" for at, unit in enumerate(free)}


def _halves(table: Table, seed: int) -> tuple[Indices, Indices, str]:
    """Disjoint rows for validation and for test, and a word for how they were chosen."""
    if table.times is not None:
        cut = np.clip(np.quantile(table.times, 0.5, method="lower"), 1, table.times.max() - 2)
        test, how = table.times > cut, "later ones"
    else:
        groups = np.arange(len(table.y)) if table.groups is None else table.groups
        first = np.unique(groups, return_index=True)[1]
        # Dealt in turn, class by class, so that both halves get their share of each.
        turn = np.lexsort((stream(seed, "halves").random(len(first)), table.y[first]))
        test = np.isin(groups, turn[1::2])
        how = "others" if table.groups is None else "from other groups"
    return np.flatnonzero(~test), np.flatnonzero(test), how
