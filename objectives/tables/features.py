"""Which of a table's columns a study predicts from, and their values."""

import zlib
from dataclasses import replace

import numpy as np

from objectives.tables import identifiers, leaks
from objectives.tables.columns import FEW, Column, Feature
from objectives.tables.labels import categories, twins
from objectives.tables.table import Cells, Floats, Table, digest

KINDS = {"num": "numeric", "cat": "categorical", "date": "date"}


def study_feature(column: Column, kind: str | None, marks: frozenset[str], rules: int) -> Feature:
    """`kind` is the user's word for the type. Without it, a column that names rows is left out."""
    feature = column.feature(kind, marks)
    guessed = kind is None and not column.declared_categorical
    if feature.kind == "cat":
        most = max(FEW, column.counts.sum() / 2)
        if guessed and (reason := identifiers.unrepeated_text(column, most)):
            return Feature(reason)
        remark = feature.remark
        if guessed and not remark and (pair := twins(column.names)):
            remark = f"{pair[0]!r} and {pair[1]!r} are read as different categories"
        return Feature("cat", column.spread(categories(column)[0]), remark=remark)
    if feature.kind != "num":
        return feature
    seen = feature.values[column.codes >= 0]
    if guessed and identifiers.are_whole(column, seen):
        named = identifiers.is_called_id(column) or (
            rules > 1 and identifiers.is_serial(column, seen)
        )
        if named or identifiers.counts_rows(column, seen):
            return Feature("identifier")
    if not (infinite := np.abs(feature.values) > np.finfo(np.float32).max).any():
        return feature
    values = np.where(infinite, np.nan, feature.values)
    return Feature("num", values, remark="infinite values are read as missing")


def unless_leak(feature: Feature, table: Table, keep: bool) -> Feature:
    """A code that determines the class is left out; a measurement that does may be its cause.

    For a numeric target, a number is also left out if it has the target's very order.
    """
    mistakes = None
    if table.kind == "regression" and feature.kind != "cat":
        mistakes, keep = leaks.disorder(feature.values, table.y), keep or feature.kind == "date"
    targets = np.unique(table.y, return_inverse=True)[1] if table.kind == "regression" else table.y
    if mistakes is None and targets.max() < (FEW if table.kind == "regression" else np.inf):
        distinct, codes = np.unique(feature.values, return_inverse=True)
        codes[np.isnan(feature.values)] = -1
        mistakes = leaks.mistakes(codes, targets, table.groups)
        keep = keep or (feature.kind != "cat" and len(distinct) > FEW)
    if mistakes is None:
        return feature
    if keep or mistakes:
        how = "all but gives" if mistakes else "gives"
        return replace(feature, leak=f"{how} the target away; if it is a copy, type it as drop")
    return Feature("leak", leak="gives the target away; to keep it, give it a type")


def comparable(column: Column, feature: Feature) -> Floats:
    """Each row's value as a number that does not depend on the other rows, as a code does."""
    values = feature.values
    if feature.kind == "cat":
        values = column.spread(np.array([zlib.crc32(name.encode()) for name in column.names]))
    return np.where(np.isnan(values), np.inf, values + 0)


def stacked(features: list[Feature]) -> tuple[Cells, tuple[str, ...]]:
    """In an order of their own, so that moving or renaming a column changes no episode."""
    kept = [(_narrowed(f.values), f.kind == "cat") for f in features if f.kind in KINDS]
    kept.sort(key=lambda feature: digest(feature[0], str(feature[1])))
    types = tuple("cat" if categorical else "num" for _, categorical in kept)
    return np.column_stack([values for values, _ in kept]), types


def _narrowed(values: Floats) -> Cells:
    """As float32. Values that it would merge, such as a day's timestamps, are moved towards 0."""
    distinct = np.unique(values[np.isfinite(values)])
    if 2 * len(np.unique(distinct.astype(np.float32))) < len(distinct):
        # By a round amount, so that a copy of some of the rows is still found.
        fraction, exponent = np.frexp(np.median(distinct))
        values = values - np.ldexp(np.round(fraction * 4096), exponent - 12)
    return values.astype(np.float32)
