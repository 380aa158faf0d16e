"""A user's columns, of any type, as the numbers and codes that a task holds."""

from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_FAR = 1e12  # spreads from the centre; its square still fits float32
_TIMES = ("date", "datetime", "datetime64")
_SPANS = ("timedelta", "timedelta64")


@dataclass(frozen=True)
class Categories:
    """A column of labels, the commonest first, or of ordered labels, which count as numbers."""

    labels: pd.Index
    feature_type: str

    def encode(self, column: pd.Series) -> NDArray[np.float64]:
        codes = self.labels.get_indexer(pd.Index(column, dtype=object))
        unseen = len(self.labels) if self.feature_type == "cat" else np.nan
        return np.where(column.isna(), np.nan, np.where(codes < 0, unseen, codes))


@dataclass(frozen=True)
class Numbers:
    """A column of numbers or times, centred in float64 so that float32 can tell them apart."""

    kind: str
    centre: float
    spread: float
    infinities: tuple[float, float]  # stand-ins well outside the training values
    feature_type: ClassVar[str] = "num"

    def encode(self, column: pd.Series) -> NDArray[np.float64]:
        values = _as_numbers(column, self.kind)
        if (wrong := column[np.isnan(values) & column.notna().to_numpy()]).size:
            raise ValueError(
                f"Column {column.name!r} held {self.kind}s in fit, but now holds "
                f"{wrong.iloc[0]!r}. If its values are labels, give it the dtype 'category'."
            )
        low, high = self.infinities
        with np.errstate(over="ignore"):
            scaled = (values - self.centre) / self.spread
        scaled = np.where(np.isinf(values), np.where(values < 0, low, high), scaled)
        return scaled.clip(-_FAR, _FAR)


def learn_encoding(column: pd.Series) -> Categories | Numbers | None:
    """How to encode a training column; None if it is constant, empty or an identifier."""
    present = column.dropna()
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    inferred = pd.api.types.infer_dtype(present.infer_objects())
    if inferred == "complex":
        raise ValueError(f"Complex data not supported: column {column.name!r}.")
    if declared and column.dtype.ordered:
        ordered = Categories(pd.Index(column.cat.categories, dtype=object), "num")
        return ordered if column.nunique(dropna=False) > 1 else None
    kind = "time" if inferred in (*_TIMES, "period") else "span" if inferred in _SPANS else "number"
    values = _as_numbers(present, kind)
    if declared or inferred == "boolean" or np.isnan(values).any():
        return _learn_categories(column, present)
    distinct = np.unique(values)
    if len(distinct) + (len(present) < len(column)) < 2:
        return None
    finite = distinct[np.isfinite(distinct)]
    if not finite.size:
        return Numbers(kind, 0.0, 1.0, (-1.0, 1.0))
    centre = finite[len(finite) // 2]
    with np.errstate(over="ignore"):
        spread = min(np.median(np.abs(finite - centre)), np.finfo(float).max) or 1.0
        low, high = ((finite[[0, -1]] - centre) / spread).clip(-_FAR, _FAR)
    return Numbers(kind, centre, spread, (5 * low - 1, 5 * high + 1))


def _learn_categories(column: pd.Series, present: pd.Series) -> Categories | None:
    try:
        counts = Counter(present)
    except TypeError as error:
        raise TypeError(
            f"Each cell of the X argument must be a string, a number or a time; "
            f"column {column.name!r} holds an {error}."
        ) from None
    if len(counts) + (len(present) < len(column)) < 2 or len(counts) == len(column) > 2:
        return None
    # Ties go by text, so that the order of the rows does not matter.
    labels = sorted(counts, key=lambda label: (-counts[label], str(label)))
    return Categories(pd.Index(labels, dtype=object, tupleize_cols=False), "cat")


def _as_numbers(column: pd.Series, kind: str) -> NDArray[np.float64]:
    """NaN where a cell is missing or is not of this kind."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if kind == "number" and column.dtype.kind not in "Mm":
        numbers = pd.to_numeric(column, errors="coerce")
    elif kind == "time" and column.dtype.kind in "MO":
        times = pd.to_datetime(column, errors="coerce", utc=True, format="ISO8601")
        numbers = (times - pd.Timestamp("1970", tz="UTC")).dt.total_seconds()
    elif kind == "span" and column.dtype.kind in "mO":
        numbers = pd.to_timedelta(column, errors="coerce").dt.total_seconds()
    else:
        return np.full(len(column), np.nan)
    return np.asarray(numbers.to_numpy(np.float64, na_value=np.nan))
