"""A user's columns, of any type, as the numbers and codes that a task holds."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sandwich.network.cells import CATEGORY_CODES

_FAR = 1e12  # spreads from the centre; its square still fits float32
_MISSING_MARKS = {"", "?", "-", "--", ".", "na", "n/a", "nan", "nat", "null", "none", "missing"}
_MISSING_MARKS |= {"#n/a", "#div/0!", "#value!", "#ref!", "#num!"}
# As in $1,200.50, 52,31 or 45%: taken for an identifier, such a column would be lost unseen.
_DRESSED_NUMBER = r"[-+(]?[$€£¥₹]? ?-?\d+([., ']\d{3})*([.,]\d+)? ?[$€£%)]?"
_TRUTHS = {"False": "0", "True": "1"}
# The kinds to try, by what pandas infers that a column holds. Anything else may be text.
_KINDS = {
    **dict.fromkeys(("date", "datetime", "datetime64", "period"), ("date",)),
    **dict.fromkeys(("time", "timedelta", "timedelta64"), ("duration",)),
    "boolean": (),
}
# More distinct numbers than this, and far more than other values, are not labels.
_MOST_NUMBERED_LABELS = 20


@dataclass(frozen=True)
class Categories:
    """A column of labels, the commonest first, or of ordered labels, which count as numbers."""

    labels: pd.Index
    feature_type: str

    def encode(self, column: pd.Series) -> NDArray[np.float64]:
        codes = self.labels.get_indexer(_as_labels(column))
        other = len(self.labels) if self.feature_type == "cat" else np.nan
        return np.where(column.isna(), np.nan, np.where(codes < 0, other, codes))


@dataclass(frozen=True)
class Numbers:
    """A column of numbers or times, centred in float64 so that float32 can tell them apart."""

    kind: str
    centre: float
    spread: float
    infinities: tuple[float, float]  # stand-ins well outside the training values
    feature_type: ClassVar[str] = "num"

    def encode(self, column: pd.Series) -> NDArray[np.float64]:
        values, unread = _as_numbers(column, self.kind)
        if unread.size:
            raise ValueError(
                f"Column {column.name!r} held {self.kind}s in fit, but now holds "
                f"{unread.iloc[0]!r}. If its values are labels, give it the dtype 'category'."
            )
        low, high = self.infinities
        with np.errstate(over="ignore"):
            scaled = (values - self.centre) / self.spread
        scaled = np.where(np.isinf(values), np.where(values < 0, low, high), scaled)
        return scaled.clip(-_FAR, _FAR)


def learn_encoding(column: pd.Series) -> Categories | Numbers | None:
    """How to encode a training column; None if it is constant, empty or an identifier."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        if column.dtype.ordered and column.nunique(dropna=False) > 1:
            return Categories(_as_labels(column.cat.categories.to_series()).unique(), "num")
        return _learn_categories(column)
    inferred = pd.api.types.infer_dtype(column.dropna().infer_objects())
    if inferred == "complex":
        raise ValueError(f"Complex data not supported: column {column.name!r}.")
    for kind in _KINDS.get(inferred, ("number", "date")):
        values, unread = _as_numbers(column, kind)
        if not unread.size:
            return _learn_numbers(values, kind)
        dressed = _as_labels(unread).unique().str.fullmatch(_DRESSED_NUMBER)
        if kind == "number" and dressed.all() and len(dressed) > _MOST_NUMBERED_LABELS:
            raise ValueError(
                f"Column {column.name!r} holds numbers as text, such as {unread.iloc[0]!r}. "
                "Convert them or, if they are labels, give the column the dtype 'category'."
            )
        distinct = len(np.unique(values))
        if distinct > _MOST_NUMBERED_LABELS and distinct > 4 * _as_labels(unread).nunique():
            raise ValueError(
                f"Column {column.name!r} holds {kind}s, but also {unread.iloc[0]!r}. Mend that "
                "cell or, if the values are labels, give the column the dtype 'category'."
            )
    return _learn_categories(column)


def _learn_numbers(values: NDArray[np.float64], kind: str) -> Numbers | None:
    distinct = np.unique(values)  # NaN counts once
    if len(distinct) < 2:
        return None
    finite = distinct[np.isfinite(distinct)]
    if not finite.size:
        return Numbers(kind, 0.0, 1.0, (-1.0, 1.0))
    centre = finite[len(finite) // 2]
    with np.errstate(over="ignore"):
        spread = min(np.median(np.abs(finite - centre)), np.finfo(float).max) or 1.0
        low, high = ((finite[[0, -1]] - centre) / spread).clip(-_FAR, _FAR)
    return Numbers(kind, centre, spread, (5 * low - 1, 5 * high + 1))


def _learn_categories(column: pd.Series) -> Categories | None:
    # Ties go by text, so that the order of the rows does not matter.
    counts = _as_labels(column.dropna()).value_counts().sort_index()
    counts = counts.sort_values(ascending=False, kind="stable")
    if len(counts) + column.hasnans < 2 or len(counts) > max(2, 0.9 * len(column)):
        return None
    return Categories(counts.index[: CATEGORY_CODES - 1], "cat")  # the rest share the last code


def _as_labels(column: pd.Series) -> pd.Index:
    """Text, since the same label comes as "1", 1 or 1.0 by what else a file happens to hold."""
    try:
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
    except TypeError as error:
        raise TypeError(
            f"Each cell of the X argument must be a string, a number or a time; "
            f"column {column.name!r} holds an {error}."
        ) from None
    labels = (str(value).strip().removesuffix(".0") for value in distinct)
    return pd.Index([_TRUTHS.get(label, label) for label in labels], dtype=object)[codes]


def _as_numbers(column: pd.Series, kind: str) -> tuple[NDArray[np.float64], pd.Series]:
    """The values, with NaN for the others; and the cells that are neither missing nor read."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if kind == "number" and column.dtype.kind not in "Mm":
        numbers = pd.to_numeric(column, errors="coerce")
    elif kind == "date" and column.dtype.kind in "MOU":
        # As text, since pandas would take a number among the cells for a time.
        dates = column if column.dtype.kind == "M" else column.astype(str)
        dates = pd.to_datetime(dates, errors="coerce", utc=True, format="ISO8601")
        numbers = (dates - pd.Timestamp("1970", tz="UTC")).dt.total_seconds()
    elif kind == "duration" and column.dtype.kind in "mOU":
        spans = column if column.dtype.kind == "m" else column.astype(str)  # also a time of day
        numbers = pd.to_timedelta(spans, errors="coerce").dt.total_seconds()
    else:
        numbers = pd.Series(np.nan, column.index)
    values = np.asarray(numbers.to_numpy(np.float64, na_value=np.nan))
    unread = column[np.isnan(values) & column.notna().to_numpy()]
    if unread.size:
        unread = unread[~_as_labels(unread).str.lower().isin(_MISSING_MARKS)]
    return values, unread
