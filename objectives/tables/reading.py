"""A sheet of cells → a table, and an account of what was read."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dagzoo.core.settings import nearest
from dagzoo.task import Kind
from objectives.suite.episodes import draw, stream
from objectives.tables.cells import LAST_YEAR, Spelling, Unreadable, fold
from objectives.tables.columns import Column, Feature, settled_marks
from objectives.tables.features import KINDS, comparable, stacked, study_feature, unless_leak
from objectives.tables.labels import classes, groups, is_numeric_target
from objectives.tables.layout import NO_HEADER
from objectives.tables.repeats import Keys, copies, named_signature
from objectives.tables.sheet import Sheet
from objectives.tables.source import TableSource
from objectives.tables.table import LARGEST_TARGET, Floats, Indices, Table, TableError

MIN_ROWS = 60
SETTLING_ROWS = 1000
MIN_CLASS_ROWS = 4  # one for each side of a split, in validation and in test


class Reading(NamedTuple):
    table: Table
    notes: list[str]  # they account for every row and column
    keys: Keys  # by which its rows are known in another table with the same columns
    labelled: Indices  # the sheet's rows that have a label
    used: set[int]  # the sheet's columns whose values count: the target, the time and the features
    group: int | None  # the column of which only equality counts


def read_table(
    sheet: Sheet, source: TableSource, most_rows: int, rules: int = 2, task: Kind = "classification"
) -> Reading:
    """The table, of at most `most_rows` rows. Its target may be of another kind than `task`.

    `rules` is the suite's `table_rules`.
    """
    names, spelling = list(sheet.cells.columns), _spelling(source, rules)
    if not (target_name := source.target or sheet.target):
        raise TableError(f"{sheet.place} has no single default target. Name one: openml:ID:TARGET")
    target = find_column(sheet, target_name)
    kinds = {at: kind for name, kind in source.types.items() for at in _matches(sheet, name)}
    order = None if (name := source.group or source.time) is None else find_column(sheet, name)
    if order == target:
        raise TableError(f"{sheet.place}: the target cannot also be the group or time column.")
    for at in (target, order, *(at for at in kinds if kinds[at] != "drop")):
        if at is not None and (why := sheet.absent.get(names[at])):
            raise TableError(f"{sheet.place}: {names[at]!r} was left out ({why}). Pass it again.")

    y, known, notes = _targets(sheet, target, spelling, kinds.get(target), task)
    rows = labelled = np.flatnonzero(known)
    if len(rows) > most_rows:
        strata = y if y.dtype.kind == "i" else known.astype(np.int64)
        rows = np.sort(draw(rows, strata, most_rows, stream(0, "sample").random(len(rows))))
        notes.append(f"episodes are drawn from a random {most_rows:,} of the rows")

    columns, features = {}, {}
    for at, name in enumerate(names):
        if at not in (target, order) and (kinds.get(at) == "drop" or name in sheet.absent):
            features[at] = Feature("as asked" if at in kinds else sheet.absent[name])
        elif at != target:
            with blame(sheet, at):
                columns[at] = Column(sheet.cells.iloc[rows, at], spelling)
    marks, codes = settled_marks(columns.values()), None
    if order is not None:
        with blame(sheet, order):
            codes = _order(columns.pop(order), bool(source.group), marks)
    for at, column in columns.items():
        with blame(sheet, at):
            features[at] = study_feature(column, kinds.get(at), marks, rules)

    def assemble() -> Table:
        if not any(feature.kind in KINDS for feature in features.values()):
            left = "".join(f"; {line}" for line in _account(names, features))
            raise TableError(
                f"{sheet.place} has no column to predict from{left}. Add one, or keep one by "
                "giving it a type in the study file."
            )
        x, types = stacked(list(features.values()))
        if source.time:
            return Table(sheet.name, x, y[rows], types, times=codes)
        units = codes if source.group else copies(x, by_chance=rules > 1)
        return Table(sheet.name, x, y[rows], types, groups=units)

    table = assemble()
    for at in (at for at in columns if features[at].kind in KINDS):
        features[at] = unless_leak(features[at], table, at in kinds or rules == 1)
    if any(feature.kind == "leak" for feature in features.values()):
        table = assemble()
    notes += _account(names, features)
    if order is None and table.groups is not None:
        repeated = len(table.groups) - table.groups.max() - 1
        notes.append(f"{repeated:,} row(s) repeat another; no split parts them")
    kept = [at for at, feature in features.items() if feature.kind in KINDS]
    shared = ((fold(names[at]), comparable(columns[at], features[at])) for at in kept)
    keys = named_signature(table.x, shared) if rules > 1 else np.empty(0, np.uint64)
    used = {target, *kept}
    if source.time and order is not None:
        used.add(order)
    return Reading(table, notes, keys, labelled, used, order if source.group else None)


def _targets(
    sheet: Sheet, target: int, spelling: Spelling, kind: str | None, task: Kind
) -> tuple[NDArray[Any], NDArray[np.bool_], list[str]]:
    """Each row's class or number, whether it has one, and the account's first lines."""
    with blame(sheet, target):
        y: NDArray[Any]
        column = Column(sheet.cells.iloc[:, target], spelling, labels=True)
        if is_numeric_target(column, kind, task):
            y = numeric_target(sheet, target, spelling)
            _check_numbers(y[known := ~np.isnan(y)])
            said = f"is numeric, from {np.nanmin(y):,.6g} to {np.nanmax(y):,.6g}"
        else:
            y, names = classes(column, kind == "cat")
            _check_classes(y[known := y >= 0], names)
            counts = zip(names, np.bincount(y[known]), strict=True)
            said = f"has {len(names)} classes: {_some([f'{n!r} ({c:,})' for n, c in counts])}"
    notes = [f"{known.sum():,} rows; target {sheet.cells.columns[target]!r} {said}", *sheet.notes]
    if len(blank := sheet.cells.iloc[~known, target]):
        written = sorted({repr(str(cell).strip()) for cell in blank.dropna().unique()} - {"''"})
        notes.append(
            f"left out for want of a label: {len(blank):,} row(s): "
            + _some(list(map(str, blank.index)))
            + f" ({_some(written)} is read as missing)" * bool(written)
        )
    return y, known, notes


def numeric_target(sheet: Sheet, target: int, spelling: Spelling) -> Floats:
    """If its own cells settle no decimal mark, the sheet's first rows may."""
    column, others = Column(sheet.cells.iloc[:, target], spelling), []
    for _, cells in () if column.mark else sheet.cells.head(SETTLING_ROWS).items():
        with suppress(Unreadable):
            others.append(Column(cells, spelling))
    return column.feature("num", settled_marks(others)).values


@contextmanager
def blame(sheet: Sheet, at: int) -> Iterator[None]:
    try:
        yield
    except (TableError, Unreadable) as error:
        said = f"{error.cause}. {error.remedy}" if isinstance(error, Unreadable) else error
        raise TableError(f"{sheet.place}, column {sheet.cells.columns[at]!r}: {said}") from None


def _spelling(source: TableSource, rules: int) -> Spelling:
    spelling = Spelling(
        source.missing,
        decimal=source.decimal,
        date_format=source.date_format,
        last_year=source.last_year,
    )
    if rules > 1:
        return spelling
    last_year = source.last_year or (2068 if source.date_format else LAST_YEAR)  # strptime's
    return replace(spelling, date_orders=("dmy", "mdy"), last_year=last_year)


def _matches(sheet: Sheet, name: str) -> list[int]:
    names = list(sheet.cells.columns)
    exact = [at for at, other in enumerate(names) if other == name]
    return exact or [at for at, other in enumerate(names) if fold(other) == fold(name)]


def find_column(sheet: Sheet, name: str) -> int:
    found, names = _matches(sheet, name), list(sheet.cells.columns)
    if not found:
        hint = f"Did you mean {nearest(name, names)[:80]!r}? " if names else ""
        raise TableError(
            f"{sheet.place} has no column {name!r}. {hint}Its header holds "
            f"{_some([repr(other[:80]) for other in names])}." + NO_HEADER * _look_like_data(names)
        )
    if len(found) > 1:
        raise TableError(f"{sheet.place} has {len(found)} columns named {name!r}. Rename one.")
    return found[0]


def _look_like_data(names: list[str]) -> bool:
    return any(re.fullmatch(r"-?[\d.]+|\?", name) for name in names) or len(set(names)) < len(names)


def _check_rows(count: int) -> None:
    if count < MIN_ROWS:
        raise TableError(f"too few rows have a label: {count}. Give at least {MIN_ROWS}.")


def _check_numbers(y: Floats) -> None:
    _check_rows(len(y))
    if np.abs(y).max() > LARGEST_TARGET:
        raise TableError(f"it holds {y[np.abs(y).argmax()]:g}. Correct that cell, or empty it.")
    if len(y) - np.unique(y, return_counts=True)[1].max() < MIN_CLASS_ROWS:
        raise TableError(
            f"fewer than {MIN_CLASS_ROWS} rows differ from {np.median(y):g}. Name another target."
        )


def _check_classes(y: Indices, names: list[str]) -> None:
    _check_rows(len(y))
    if len(names) == 1:
        raise TableError(f"it has a single class, {names[0]!r}. Name a target with two or more.")
    if np.sort(np.bincount(y))[-2] < MIN_CLASS_ROWS:
        raise TableError(
            f"fewer than two classes have {MIN_CLASS_ROWS} rows. Add rows, or merge rare classes."
        )


def _order(column: Column, grouped: bool, marks: frozenset[str]) -> Indices:
    """The codes of a group column, or the ranks of a time column."""
    if (blank := column.codes < 0).any():
        raise TableError(
            f"row {column.rows[blank.argmax()]} has no value, so no side of a split is safe for "
            "it. Fill it in or remove the row."
        )
    values = groups(column) if grouped else _times(column, marks)
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) < 4:
        raise TableError(f"splits need at least 4 different values, and it has {len(distinct)}.")
    return codes


def _times(column: Column, marks: frozenset[str]) -> Floats:
    try:
        return column.feature("date" if column.dated else "num", marks).values
    except Unreadable as error:
        if error.stray is None:
            raise
        cause = f"{error.cause.rpartition(' is not ')[0]} is not a date or a number"
        remedy = "Write it as 2024-01-31, or give the table a `date_format`."
        raise Unreadable(cause, remedy) from None


def _account(names: list[str], features: dict[int, Feature]) -> list[str]:
    by_kind: dict[str, list[str]] = {}
    for at, feature in sorted(features.items()):
        if names[at] or feature.kind != "empty":  # a trailing separator is no column
            by_kind.setdefault(feature.kind, []).append(repr(names[at]))
    lines = [
        f"{len(by_kind[kind])} {word}: {_some(by_kind.pop(kind))}"
        for kind, word in KINDS.items()
        if kind in by_kind
    ]
    blanks = Counter({names[at]: int(np.isnan(f.values).sum()) for at, f in features.items()})
    if blanks := +blanks:
        lines.append("missing cells: " + _some([f"{n!r} ({c:,})" for n, c in blanks.most_common()]))
    lines += [f"{names[at]!r}: {f.remark}" for at, f in features.items() if f.remark]
    lines += [f"{names[at]!r} {f.leak}" for at, f in features.items() if f.leak]
    return lines + [f"left out ({why}): {', '.join(left)}" for why, left in by_kind.items()]


def _some(items: list[str], most: int = 12) -> str:
    return ", ".join(items[:most]) + f" and {len(items) - most:,} more" * (len(items) > most)
