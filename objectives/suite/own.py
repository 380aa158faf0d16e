"""The user's own tables, divided between validation and test."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from objectives.suite.config import SuiteConfig
from objectives.suite.episodes import stream
from objectives.suite.shipped import shipped_tables
from objectives.tables.entries import read_entries
from objectives.tables.table import ROLES, Indices, Role, Table, TableError

ENOUGH_TABLES = 6  # with fewer, the test would rest on a single table


def own_tables(
    config: SuiteConfig, frames: Mapping[str, Any]
) -> tuple[dict[Role, list[Table]], dict[str, str], list[str]]:
    """The tables of each role, each table's hash by name, and the account of what was read."""
    shipped = (t.name for role in ROLES if config.uses_shipped for t in shipped_tables(role))
    entries = read_entries(config, frames, reserved=shipped)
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
