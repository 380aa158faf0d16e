"""A sheet of cells → a table, and an account of what was read."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from dagzoo.core.settings import nearest
from objectives.suite.episodes import draw, stream
from objectives.tables.cells import fold
from objectives.tables.columns import Column, Feature
from objectives.tables.files import Sheet
from objectives.tables.repeats import copies
from objectives.tables.source import TableSource
from objectives.tables.table import Cells, Floats, Indices, Table, TableError, digest

MIN_ROWS = 60
MIN_CLASS_ROWS = 4  # one for each side of a split, in validation and in test
KINDS = {"num": "numeric", "cat": "categorical", "date": "date"}


def read_table(sheet: Sheet, source: TableSource, most_rows: int) -> tuple[Table, list[str]]:
    """The table, of at most `most_rows` rows, and lines that account for every row and column."""
    names = list(sheet.cells.columns)
    target = _find(sheet, source.target or _default_target(sheet))
    kinds = {at: kind for name, kind in source.types.items() for at in _matches(sheet, name)}
    with _blame(sheet, target):
        labels = Column(sheet.cells.iloc[:, target], source, labels=True)
        y, classes = labels.labels(declared=kinds.get(target) == "cat")
        rows = np.flatnonzero(y >= 0)
        _check_classes(y[rows], classes)
    counts = np.bincount(y[rows])
    notes = [
        f"{len(rows):,} rows; target {names[target]!r} has {len(classes)} classes: "
        + _some([f"{name!r} ({count:,})" for name, count in zip(classes, counts, strict=True)])
    ]
    if sheet.rows_above:
        notes.append(f"skipped above the header: {sheet.rows_above} row(s)")
    if len(blank := sheet.cells.iloc[y < 0, target]):
        written = sorted({repr(str(cell).strip()) for cell in blank.dropna().unique()} - {"''"})
        notes.append(
            f"left out for want of a label: {len(blank):,} row(s): "
            + _some(list(map(str, blank.index)))
            + f" ({_some(written)} is read as missing)" * bool(written)
        )
    if len(rows) > most_rows:
        rows = np.sort(draw(rows, y, most_rows, stream(0, "sample").random(len(rows))))
        notes.append(f"episodes are drawn from a random {most_rows:,} of the rows")

    order = None if (name := source.group or source.time) is None else _find(sheet, name)
    if order == target:
        raise TableError(f"{sheet.place}: the target cannot also be the group or time column.")
    columns = {}
    for at in range(len(names)):
        if at != target and (kinds.get(at) != "drop" or at == order):
            with _blame(sheet, at):
                columns[at] = Column(sheet.cells.iloc[rows, at], source)
    marks = {mark for column in columns.values() if (mark := column.settled_mark)}
    codes = None
    if order is not None:
        with _blame(sheet, order):
            codes = _order(columns.pop(order), marks)
    features = {at: Feature("as asked", np.empty(0)) for at in kinds if at not in (target, order)}
    for at, column in columns.items():
        with _blame(sheet, at):
            features[at] = column.feature(kinds.get(at), marks)
    notes += _account(names, features)
    for at, feature in features.items():
        if feature.kind in KINDS and _same_partition(columns[at].codes, y[rows]):
            notes.append(f"{names[at]!r} gives the target away; if it is a copy, type it as drop")

    # In an order of their own, so that moving or renaming a column changes no episode.
    kept = [(_narrowed(f.values), f.kind) for f in features.values() if f.kind in KINDS]
    kept.sort(key=lambda feature: digest(feature[0], str(feature[1] == "cat")))
    if not kept:
        left = "".join(f"; {line}" for line in _account(names, features))
        raise TableError(
            f"{sheet.place} has no column to predict from{left}. Add one, or keep one by giving "
            "it a type in the study file."
        )
    table = Table(
        sheet.name,
        np.column_stack([values for values, _ in kept]),
        y[rows],
        tuple("cat" if kind == "cat" else "num" for _, kind in kept),
        groups=codes if source.group else None,
        times=codes if source.time else None,
    )
    if order is None and (groups := copies(table)) is not None:
        table = replace(table, groups=groups)
        repeated = len(groups) - groups.max() - 1
        notes.append(f"{repeated:,} row(s) repeat another; no split parts them")
    return table, notes


def _narrowed(values: Floats) -> Cells:
    """As float32. Values that it would merge, such as a day's timestamps, are moved towards 0."""
    distinct = np.unique(values[np.isfinite(values)])
    if 2 * len(np.unique(distinct.astype(np.float32))) < len(distinct):
        # By a round amount, so that a copy of some of the rows is still found.
        fraction, exponent = np.frexp(np.median(distinct))
        values = values - np.ldexp(np.round(fraction * 4096), exponent - 12)
    return values.astype(np.float32)


@contextmanager
def _blame(sheet: Sheet, at: int) -> Iterator[None]:
    try:
        yield
    except TableError as error:
        raise TableError(f"{sheet.place}, column {sheet.cells.columns[at]!r}: {error}") from None


def _matches(sheet: Sheet, name: str) -> list[int]:
    names = list(sheet.cells.columns)
    exact = [at for at, other in enumerate(names) if other == name]
    return exact or [at for at, other in enumerate(names) if fold(other) == fold(name)]


def _find(sheet: Sheet, name: str) -> int:
    found, names = _matches(sheet, name), list(sheet.cells.columns)
    if not found:
        hint = f"Did you mean {nearest(name, names)[:80]!r}? " if names else ""
        raise TableError(
            f"{sheet.place} has no column {name!r}. {hint}Its header holds "
            f"{_some([repr(other[:80]) for other in names])}."
        )
    if len(found) > 1:
        raise TableError(f"{sheet.place} has {len(found)} columns named {name!r}. Rename one.")
    return found[0]


def _default_target(sheet: Sheet) -> str:
    if len(targets := sheet.cells.attrs["targets"]) != 1:
        raise TableError(f"{sheet.place} has no single default target. Name one: openml:ID:TARGET")
    return str(targets[0])


def _check_classes(y: Indices, classes: list[str]) -> None:
    if len(y) < MIN_ROWS:
        raise TableError(f"too few rows have a label: {len(y)}. Give at least {MIN_ROWS}.")
    if len(classes) == 1:
        raise TableError(f"it has a single class, {classes[0]!r}. Name a target with two or more.")
    if np.sort(np.bincount(y))[-2] < MIN_CLASS_ROWS:
        raise TableError(
            f"fewer than two classes have {MIN_CLASS_ROWS} rows. Add rows, or merge rare classes."
        )


def _order(column: Column, marks: set[str]) -> Indices:
    """The codes of a group column, or the ranks of a time column."""
    if (blank := column.codes < 0).any():
        raise TableError(
            f"row {column.rows[blank.argmax()]} has no value, so no side of a split is safe for "
            "it. Fill it in or remove the row."
        )
    values = column.groups() if column.source.group else column.times(marks)
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) < 4:
        raise TableError(f"splits need at least 4 different values, and it has {len(distinct)}.")
    return codes


def _same_partition(codes: Indices, y: Indices) -> bool:
    return len(np.unique(codes)) == len(np.unique(y)) == len(np.unique(codes * (y.max() + 1) + y))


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
    return lines + [f"left out ({why}): {', '.join(left)}" for why, left in by_kind.items()]


def _some(items: list[str], most: int = 12) -> str:
    return ", ".join(items[:most]) + f" and {len(items) - most:,} more" * (len(items) > most)
