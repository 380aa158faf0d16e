"""Every table that a study names, read and checked against the others."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from dagzoo.core.files import typed_path
from dagzoo.core.settings import nearest
from dagzoo.task import Kind
from objectives.suite.config import SuiteConfig
from objectives.tables.cells import fold
from objectives.tables.files import find_files, read_file
from objectives.tables.reading import Reading, read_table
from objectives.tables.repeats import Keys, overlap, signature
from objectives.tables.sheet import Sheet, as_pandas, from_frame
from objectives.tables.source import TableSource
from objectives.tables.table import NumericTargets, Role, Table, TableError

MAX_TABLES = 500
SAMPLE_ROWS = 20_000


@dataclass
class Entry:
    place: str
    table: Table
    role: Role | None  # None: its rows are divided
    notes: list[str]
    signatures: tuple[Keys, Keys]
    related: str | None


def read_entries(
    config: SuiteConfig, frames: Mapping[str, Any], reserved: Iterable[str] = ()
) -> list[Entry]:
    """The tables in the study's order, each with a name of its own that is not `reserved`."""
    entries: list[Entry] = []
    taken = set(reserved)

    def add(sheet: Sheet, source: TableSource) -> list[str]:
        if len(entries) == MAX_TABLES:
            raise TableError(f"{sheet.place} is past the limit of {MAX_TABLES} tables.")
        table, notes, keys, *_ = read_sheet(sheet, source, config)
        if source.openml_suite is not None and table.kind != config.task:
            raise TableError(f"{sheet.place} is for {table.kind}, and `task` is {config.task}.")
        name, copy = table.name, 1
        while name in taken:
            name = f"{table.name} ({(copy := copy + 1)})"
        table = replace(table, name=name)
        signatures = signature(table), keys
        entry = Entry(sheet.place, table, source.role, notes, signatures, source.related)
        _refuse_repeats(entry, entries)
        taken.add(name)
        entries.append(entry)
        return list(sheet.cells.columns)

    for source in config.tables:
        add_sheet = partial(add, source=source)
        if source.openml_suite is not None:
            columns = _add_suite(source, frames, entries, add_sheet)
        elif source.openml is not None:
            from objectives.tables.openml import read_openml  # scikit-learn is slow to import

            columns = add_sheet(read_openml(source.openml, source))
        elif source.frame is not None:
            columns = add_sheet(frame_sheet(source.frame, frames))
        else:
            paths, documents = find_files(typed_path(source.path or ""), config.table_rules)
            columns = [name for path in paths for name in add_sheet(read_file(path, source))]
            entries[-1].notes += [f"beside it, {path.name} is not a table" for path in documents]
        for name in source.types:  # in a folder, it is enough that one table has the column
            if fold(name) not in map(fold, columns):
                raise TableError(
                    f"{source.path or entries[-1].place} has no column {name!r}, which `types` "
                    f"names. Did you mean {nearest(name, sorted(set(columns)))!r}?"
                )
    _require_task(entries, config.task)
    return entries


def _require_task(entries: list[Entry], task: Kind) -> None:
    places = {entry.table.kind: entry.place for entry in reversed(entries)}
    if len(places) > 1:
        raise TableError(
            f"{places['regression']} has a numeric target, and {places['classification']} has "
            "classes. A study is of one kind: leave one out. If those classes are numbers, such "
            "as ratings, say `task: regression`"
            + " and give that target the type num" * (task == "regression")
            + "."
        )
    if task == "classification" and (place := places.get("regression")):
        raise NumericTargets(
            f"{place} has a continuous target, and the study's task is classification. Say "
            f"`task: regression`, as with --set task=regression. If its numbers are classes, "
            "give its target the type cat in the study file."
        )
    if task == "regression" and (place := places.get("classification")):
        raise TableError(
            f"{place} has classes as its target, and the study's task is regression. If they are "
            "numbers, give its target the type num in the study file."
        )


def read_sheet(sheet: Sheet, source: TableSource, config: SuiteConfig) -> Reading:
    most_rows = max(SAMPLE_ROWS, 12 * config.context_rows)
    return read_table(sheet, source, most_rows, config.table_rules, config.task)


def frame_sheet(name: str, frames: Mapping[str, Any]) -> Sheet:
    if name not in frames:
        raise TableError(f"No DataFrame named {name!r} was passed in from Python.")
    if (frame := as_pandas(frames[name])) is None:
        raise TableError(
            f"{name!r} is a {type(frames[name]).__name__}. Give a pandas or polars DataFrame, or "
            "an Arrow table."
        )
    absent = dict.fromkeys(frame.attrs.get("not_stored", ()), "not stored with the study")
    return replace(from_frame(name, f"DataFrame {name!r}", frame), absent=absent)


def _add_suite(
    source: TableSource,
    frames: Mapping[str, Any],
    entries: list[Entry],
    add: Callable[[Sheet], list[str]],
) -> list[str]:
    """Add a suite's usable data sets or, if `frames` holds a study's list of them, just those."""
    from rich.console import Console
    from rich.progress import track

    from objectives.tables.openml import read_openml, suite_members

    place = source.stored_as or ""
    numbers = frames[place]["id"] if place in frames else suite_members(source.openml_suite or "")
    known = {entry.place for entry in entries}
    numbers = [number for number in numbers if f"openml:{number}" not in known]
    columns, skipped, console = [], [], Console(stderr=True)
    for number in track(
        numbers,
        f"Reading {place}",
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ):
        try:
            columns += add(read_openml(number, source))
        except TableError as error:
            if place in frames:
                raise
            skipped.append(f"skipped from {place}: {error}")
    if skipped and not columns:
        raise TableError("\n  ".join([f"No data set of {place} can be used:", *skipped]))
    entries[-1].notes += skipped
    return columns


def share_rows(one: Entry, other: Entry) -> bool:
    same = one.place == other.place or one.table.hash == other.table.hash
    return same or any(map(overlap, one.signatures, other.signatures, strict=True))


def _refuse_repeats(entry: Entry, earlier: list[Entry]) -> None:
    for other in earlier:
        if (entry.role is None or entry.role != other.role) and share_rows(entry, other):
            raise TableError(
                f"{entry.place} holds some of the same rows as {other.place}, which could then be "
                "in both validation and test. Remove one, or give both the same `role`."
            )
