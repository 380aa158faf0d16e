"""The user's own tables, divided between validation and test."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dagzoo.core.settings import nearest
from objectives.suite.config import SuiteConfig
from objectives.suite.episodes import stream
from objectives.suite.shipped import shipped_tables
from objectives.tables.cells import fold
from objectives.tables.files import read_source
from objectives.tables.reading import read_table
from objectives.tables.repeats import Keys, overlap, signature
from objectives.tables.table import ROLES, Indices, Role, Table, TableError

MAX_TABLES = 500
ENOUGH_TABLES = 6  # with fewer, the test would rest on a single table
SAMPLE_ROWS = 20_000


@dataclass
class Entry:
    place: str
    table: Table
    role: Role | None  # None: its rows are divided
    notes: list[str]
    signature: Keys


def own_tables(
    config: SuiteConfig, frames: Mapping[str, Any]
) -> tuple[dict[Role, list[Table]], dict[str, str], list[str]]:
    """The tables of each role, each table's hash by name, and the account of what was read."""
    entries = _read(config, frames)
    by_content = sorted(entries, key=lambda entry: entry.table.hash)
    free = [entry for entry in by_content if entry.role is None]
    if len(free) >= ENOUGH_TABLES:
        for turn, at in enumerate(stream(config.seed, "roles").permutation(len(free))):
            free[at].role = "test" if turn % 3 == 2 else "validation"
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
        entry.notes.append(
            f"{len(validation):,} rows for validation and {len(test):,} {how} for test"
        )
    for role in ROLES:
        if not tables[role]:
            raise TableError(f"None of your tables is left for {role}. Remove a table's `role`.")
    notes = ["\n  ".join([entry.place, *entry.notes]) for entry in entries]
    return tables, {entry.table.name: entry.table.hash for entry in entries}, notes


def _read(config: SuiteConfig, frames: Mapping[str, Any]) -> list[Entry]:
    entries: list[Entry] = []
    taken = {table.name for role in ROLES if config.uses_shipped for table in shipped_tables(role)}
    most_rows = max(SAMPLE_ROWS, 12 * config.context_rows)
    for source in config.tables:
        columns: set[str] = set()
        for sheet in read_source(source, frames):
            if len(entries) == MAX_TABLES:
                raise TableError(f"{sheet.place} is past the limit of {MAX_TABLES} tables.")
            table, notes = read_table(sheet, source, most_rows)
            columns.update(sheet.cells.columns)
            name, copy = table.name, 1
            while name in taken:
                name = f"{table.name} ({(copy := copy + 1)})"
            taken.add(name)
            entry = Entry(
                sheet.place, replace(table, name=name), source.role, notes, signature(table)
            )
            _refuse_repeats(entry, entries)
            entries.append(entry)
        for name in source.types:  # in a folder, it is enough that one table has the column
            if fold(name) not in map(fold, columns):
                raise TableError(
                    f"{source.path or sheet.place} has no column {name!r}, which `types` names. "
                    f"Did you mean {nearest(name, sorted(columns))!r}?"
                )
    return entries


def _refuse_repeats(entry: Entry, earlier: list[Entry]) -> None:
    for other in earlier:
        if (entry.role is None or entry.role != other.role) and (
            other.place == entry.place
            or other.table.hash == entry.table.hash
            or overlap(entry.signature, other.signature)
        ):
            raise TableError(
                f"{entry.place} holds some of the same rows as {other.place}, which could then be "
                "in both validation and test. Remove one, or give both the same `role`."
            )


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
