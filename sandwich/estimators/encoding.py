"""A user's typed columns as the numbers and codes that a task holds."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from objectives.tables import identifiers
from objectives.tables.cells import ALSO_MISSING, Spelling, Unreadable, day_numbers, moments
from objectives.tables.columns import Column, Feature, settled_marks
from objectives.tables.labels import bare
from objectives.tables.table import Cells, Floats

_FAR = 1e12  # spreads from the centre; its square still fits float32
_UNREPEATED = 0.9  # a column with a new value in more of its cells names the rows
_DECLARED = Spelling(not_missing=frozenset(ALSO_MISSING))  # a category "none" is meant as one
_TRUTHS = {"false": "0", "true": "1"}
_HOLDS = {"num": "numbers", "date": "dates"}
_IF_LABELS = "If its values are labels, give it the dtype 'category'."


@dataclass(frozen=True)
class Categories:
    """A column of labels, the commonest first, or of ordered labels, which count as numbers."""

    codes: dict[str, int]
    feature_type: str

    def encode(self, cells: pd.Series) -> Floats:
        known = frozenset(ALSO_MISSING.intersection(map(str.lower, self.codes)))
        return self.coded(_column(cells, Spelling(not_missing=known)))

    def coded(self, column: Column) -> Floats:
        other = len(self.codes) if self.feature_type == "cat" else np.nan
        labels = _labels(column)
        codes: Mapping[str, float] = self.codes
        if new := set(labels) - codes.keys():
            # "ULM" is the known "Ulm", unless the training rows tell such spellings apart.
            loose: dict[str, float] = {}
            for label, code in codes.items():
                key = bare(label)
                loose[key] = other if key in loose else code
            codes = self.codes | {label: loose.get(bare(label), other) for label in new}
        return column.spread(np.array([codes[label] for label in labels]))


@dataclass(frozen=True)
class Numbers:
    """A column of numbers or dates, centred in float64 so that float32 can tell them apart."""

    kind: str
    spelling: Spelling
    centre: float
    spread: float
    infinities: tuple[float, float]  # stand-ins well outside the training values
    feature_type: ClassVar[str] = "num"

    def encode(self, cells: pd.Series) -> Floats:
        values = self._plain(cells)
        if (unread := np.isnan(values)).any():
            unread &= pd.notna(cells.array)
        try:
            if unread.any():
                values[unread] = _column(cells[unread], self.spelling).feature(self.kind).values
        except Unreadable as error:
            unit = f" in {self.spelling.unit}" * bool(self.spelling.unit)
            held = f"held {_HOLDS[self.kind]}{unit} in fit, but now holds"
            raise _refusal(cells, error, held) from None
        return self.scaled(values)

    def _plain(self, cells: pd.Series) -> Floats:
        """The cells that pandas reads as the typing would, and faster; NaN for the others."""
        kind, spelling = cells.dtype.kind, self.spelling
        if self.kind == "date" and kind == "M":
            return day_numbers(moments(cells))
        if self.kind == "date" and isinstance(cells.dtype, pd.StringDtype):
            return day_numbers(moments(cells.where(cells.str.match(r"\d{4}-")), "ISO8601"))
        if self.kind == "num" and not spelling.unit:
            if kind in "biuf":
                return np.array(cells.to_numpy(float, na_value=np.nan))
            if kind == "O" and spelling.decimal != ",":
                with suppress(TypeError, ValueError):
                    return np.array(pd.to_numeric(cells.to_numpy(object), errors="coerce"), float)
        return np.full(len(cells), np.nan)

    def scaled(self, values: Floats) -> Floats:
        low, high = self.infinities
        with np.errstate(over="ignore"):
            scaled = (values - self.centre) / self.spread
        scaled = np.where(np.isinf(values), np.where(values < 0, low, high), scaled)
        return scaled.clip(-_FAR, _FAR)


Encodings = dict[int, Categories | Numbers]  # by the column's place


def learn_encodings(
    table: pd.DataFrame, most_categories: int | None
) -> tuple[Encodings, Cells, dict[int, str]]:
    """How to encode training columns, the encoded rows, and why the others are left out."""
    series = [cells for _, cells in table.items()]
    columns = [
        _column(cells, _DECLARED if cells.dtype == "category" else Spelling()) for cells in series
    ]
    marks = settled_marks(columns)
    encodings: Encodings = {}
    x, left_out = np.empty(table.shape, np.float32), {}
    for place, (cells, column) in enumerate(zip(series, columns, strict=True)):
        feature = _feature(cells, column, marks)
        if feature.kind == "cat":
            encodings[place] = categories = _learn_categories(cells, column, most_categories)
            x[:, place] = categories.coded(column)
        elif feature.kind in _HOLDS:
            encodings[place] = numbers = _learn_numbers(feature)
            x[:, place] = numbers.scaled(feature.values)
        else:
            left_out[place] = feature.kind
    return encodings, x.take(list(encodings), axis=1), left_out


def encode(table: pd.DataFrame, encodings: Encodings) -> Cells:
    x = np.empty((len(table), len(encodings)), np.float32)
    for column, (place, encoding) in zip(x.T, encodings.items(), strict=True):
        column[:] = encoding.encode(table.iloc[:, place])
    return x


def _column(cells: pd.Series, spelling: Spelling) -> Column:
    if cells.dtype == object:
        cells = cells.infer_objects()
    if cells.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {cells.name!r}.")
    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.start_time
    try:
        return Column(cells, spelling)
    except Unreadable:
        raise TypeError(
            "Each cell of the X argument must be a string, a number or a time; "
            f"column {cells.name!r} holds lists or records."
        ) from None


def _feature(cells: pd.Series, column: Column, marks: frozenset[str]) -> Feature:
    try:
        feature = column.feature(None, marks)
    except Unreadable as error:
        holds = f"holds {_HOLDS['date' if column.dated else 'num']}, but also"
        raise _refusal(cells, error, holds) from None
    if feature.kind == "cat":
        if len(column.values) + (column.codes < 0).any() < 2:
            return Feature("constant")
        most = max(2, _UNREPEATED * len(cells))
        if not _is_ordered(cells) and (reason := identifiers.unrepeated_text(column, most)):
            return Feature(reason)
    elif feature.kind == "num" and isinstance(cells.name, str):
        # An id that recurs says something of its rows, and a count of them may be a year or a dose.
        seen = feature.values[column.codes >= 0]
        if len(column.values) > _UNREPEATED * len(seen) and (
            identifiers.is_called_id(column) or identifiers.is_serial(column, seen)
        ):
            return Feature("identifier") if identifiers.are_whole(column, seen) else feature
    return feature


def _learn_numbers(feature: Feature) -> Numbers:
    finite = np.unique(feature.values[np.isfinite(feature.values)])
    if not finite.size:
        return Numbers(feature.kind, feature.spelling, 0.0, 1.0, (-1.0, 1.0))
    centre = finite[len(finite) // 2]
    with np.errstate(over="ignore"):
        spread = min(np.median(np.abs(finite - centre)), np.finfo(float).max) or 1.0
        low, high = ((finite[[0, -1]] - centre) / spread).clip(-_FAR, _FAR)
    return Numbers(feature.kind, feature.spelling, centre, spread, (5 * low - 1, 5 * high + 1))


def _learn_categories(cells: pd.Series, column: Column, most: int | None) -> Categories:
    if _is_ordered(cells):
        steps = _labels(_column(cells.cat.categories.to_series(), _DECLARED))
        return Categories({label: code for code, label in enumerate(steps)}, "num")
    counts: Counter[str] = Counter()
    for label, count in zip(_labels(column), column.counts.tolist(), strict=True):
        counts[label] += count
    # Ties go by text, so that the order of the rows does not matter. The rarest share a code.
    commonest = sorted(counts, key=lambda label: (-counts[label], label))[:most]
    return Categories({label: code for code, label in enumerate(commonest)}, "cat")


def _labels(column: Column) -> list[str]:
    """As text, since one label may come as "1", 1 or 1.0, by what else a file happens to hold."""
    return [_TRUTHS.get(name) or name.removesuffix(".0") for name in column.names]


def _is_ordered(cells: pd.Series) -> bool:
    return bool(getattr(cells.dtype, "ordered", False))


def _refusal(cells: pd.Series, error: Unreadable, holds: str) -> ValueError:
    if error.stray is not None:
        return ValueError(
            f"Column {cells.name!r} {holds} {error.stray!r}. Mend that cell. {_IF_LABELS}"
        )
    return ValueError(
        f"Column {cells.name!r}: {error.cause}. Convert the column first, as with "
        f"pandas.to_datetime or pandas.to_numeric. {_IF_LABELS}"
    )
