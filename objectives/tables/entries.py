"""Every table that a study names, read and checked against the others."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from dagzoo.core.settings import nearest
from objectives.suite.config import SuiteConfig
from objectives.tables.cells import fold
from objectives.tables.files import read_source
from objectives.tables.reading import read_table
from objectives.tables.repeats import Keys, overlap, signature
from objectives.tables.table import Role, Table, TableError

MAX_TABLES = 500
SAMPLE_ROWS = 20_000


@dataclass
class Entry:
    place: str
    table: Table
    role: Role | None  # None: its rows are divided
    notes: list[str]
    signature: Keys
    related: str | None


def read_entries(
    config: SuiteConfig, frames: Mapping[str, Any], reserved: Iterable[str] = ()
) -> list[Entry]:
    """The tables in the study's order, each with a name of its own that is not `reserved`."""
    entries: list[Entry] = []
    taken = set(reserved)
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
            table = replace(table, name=name)
            entry = Entry(sheet.place, table, source.role, notes, signature(table), source.related)
            _refuse_repeats(entry, entries)
            entries.append(entry)
        for name in source.types:  # in a folder, it is enough that one table has the column
            if fold(name) not in map(fold, columns):
                raise TableError(
                    f"{source.path or sheet.place} has no column {name!r}, which `types` names. "
                    f"Did you mean {nearest(name, sorted(columns))!r}?"
                )
    return entries


def share_rows(one: Entry, other: Entry) -> bool:
    same = one.place == other.place or one.table.hash == other.table.hash
    return same or overlap(one.signature, other.signature)


def _refuse_repeats(entry: Entry, earlier: list[Entry]) -> None:
    for other in earlier:
        if (entry.role is None or entry.role != other.role) and share_rows(entry, other):
            raise TableError(
                f"{entry.place} holds some of the same rows as {other.place}, which could then be "
                "in both validation and test. Remove one, or give both the same `role`."
            )
