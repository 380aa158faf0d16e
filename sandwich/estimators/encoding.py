"""A user's typed columns as the numbers and codes that a task holds."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from objectives.tables import identifiers
from objectives.tables.cells import Spelling, Unreadable, day_numbers, moments
from objectives.tables.columns import Column, Feature, settled_marks
from objectives.tables.repeats import chance_of_twins, distinct_rows
from objectives.tables.table import Cells, Floats, Indices
from sandwich.network.cells import CATEGORY_CODES

_FAR = 1e12  # spreads from the centre; its square still fits float32
_UNREPEATED = 0.9  # a column with a new value in more of its cells names the rows
_TRUTHS = {"false": "0", "true": "1"}
_HOLDS = {"num": "numbers", "date": "dates"}
_IF_LABELS = "If its values are labels, give it the dtype 'category'."
_FEWEST_COPIED = 5
_CHANCE_TWINS = 0.05  # for each row; above this, the columns are coarse enough to repeat


@dataclass(frozen=True)
class Categories:
    """A column of labels, the commonest first, or of ordered labels, which count as numbers."""

    labels: pd.Index
    feature_type: str

    def encode(self, cells: pd.Series) -> Floats:
        codes, labels = _labels(cells, ordered=self.feature_type == "num")
        known = self.labels.get_indexer(labels)
        other = len(self.labels) if self.feature_type == "cat" else np.nan
        return np.asarray(np.append(np.where(known < 0, other, known), np.nan)[codes])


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
        if cells.dtype.kind in "biuf" and self.kind == "num" and not self.spelling.unit:
            return self.scaled(cells.to_numpy(float, na_value=np.nan))
        if cells.dtype.kind == "M" and self.kind == "date":
            return self.scaled(day_numbers(moments(cells)))
        try:
            return self.scaled(_column(cells, self.spelling).feature(self.kind).values)
        except Unreadable as error:
            unit = f" in {self.spelling.unit}" * bool(self.spelling.unit)
            held = f"held {_HOLDS[self.kind]}{unit} in fit, but now holds"
            raise _refusal(cells, error, held) from None

    def scaled(self, values: Floats) -> Floats:
        low, high = self.infinities
        with np.errstate(over="ignore"):
            scaled = (values - self.centre) / self.spread
        scaled = np.where(np.isinf(values), np.where(values < 0, low, high), scaled)
        return scaled.clip(-_FAR, _FAR)


Encodings = dict[int, Categories | Numbers]  # by the column's place


def learn_encodings(table: pd.DataFrame) -> tuple[Encodings, Cells, dict[int, str]]:
    """How to encode training columns, the encoded rows, and why the others are left out."""
    series = [cells for _, cells in table.items()]
    columns = [_column(cells, Spelling()) for cells in series]
    marks = settled_marks(columns)
    encodings: Encodings = {}
    x, left_out = np.empty(table.shape, np.float32), {}
    for place, (cells, column) in enumerate(zip(series, columns, strict=True)):
        feature = _feature(cells, column, marks)
        if feature.kind == "cat":
            encodings[place] = categories = _learn_categories(cells)
            x[:, place] = categories.encode(cells)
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


def without_copies(x: Cells, y: Indices) -> Indices:
    """The rows to keep: all, but for copies such as resampling makes.

    A copy shows a training row its own label, and so breeds overconfidence.
    """
    first, places = distinct_rows(np.column_stack([x, y.astype(np.float32)]))
    counts = np.bincount(places)
    repeated = counts[counts > 1]
    if len(repeated) < _FEWEST_COPIED or len(x) * chance_of_twins(x) > _CHANCE_TWINS:
        return np.arange(len(x))
    # A row far commoner than the other repeats, such as one of zeros, is a fact of the data.
    kept = (counts > 4 * np.median(repeated))[places]
    kept[first] = True
    return np.flatnonzero(kept)


def _column(cells: pd.Series, spelling: Spelling, labels: bool = False) -> Column:
    if cells.dtype == object:
        cells = cells.infer_objects()
    if cells.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {cells.name!r}.")
    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.start_time
    try:
        return Column(cells, spelling, labels=labels)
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
        ordered, most = getattr(cells.dtype, "ordered", False), _UNREPEATED * len(cells)
        if not ordered and (reason := identifiers.unrepeated_text(column, max(2, most))):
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


def _learn_categories(cells: pd.Series) -> Categories:
    if getattr(cells.dtype, "ordered", False):
        return Categories(_labels(cells.cat.categories.to_series(), True)[1].unique(), "num")
    codes, labels = _labels(cells)
    # Ties go by text, so that the order of the rows does not matter.
    counts = pd.Series(np.bincount(codes + 1)[1:], labels).groupby(level=0).sum()
    counts = counts.sort_values(ascending=False, kind="stable")
    return Categories(counts.index[: CATEGORY_CODES - 1], "cat")  # the rest share the last code


def _labels(cells: pd.Series, ordered: bool = False) -> tuple[Indices, pd.Index]:
    """Each row's place among the labels. As text, since one label may come as "1", 1 or 1.0."""
    column = _column(cells, Spelling(), labels=ordered)  # on a scale, "none" is the lowest step
    labels = (name.removesuffix(".0") for name in column.names)
    return column.codes, pd.Index([_TRUTHS.get(label, label) for label in labels], dtype=object)


def _refusal(cells: pd.Series, error: Unreadable, holds: str) -> ValueError:
    if error.stray is not None:
        return ValueError(
            f"Column {cells.name!r} {holds} {error.stray!r}. Mend that cell. {_IF_LABELS}"
        )
    return ValueError(
        f"Column {cells.name!r}: {error.cause}. Convert the column first, as with "
        f"pandas.to_datetime or pandas.to_numeric. {_IF_LABELS}"
    )
