"""What a column holds: numbers, dates or categories. Studies and estimators both ask here."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from objectives.tables import cells
from objectives.tables.cells import Spelling, Unreadable, matches
from objectives.tables.table import Floats, Indices

FEW = 20  # distinct values that still look like categories
# A decimal with any dressing, a bound, or a count of something: a measurement, never a name.
_MEASUREMENT = (
    r"(?:\D*\W)?\d+(?:[ ',.]\d{3})*[.,]\d+(?: ?[^\d.,\s]\S*)?|[<>≤≥~]=? ?\d+|\d+(?: \D\S*)?"
)
_UNTIDY = r"(?s:.*(?:[^ -~]|  ).*| .*|.* )|" + "|".join(cells.KEYWORDS)
_ONLY_POINT = re.compile(r"-?\d+\.(\d\d?|\d{4,})")
_REMEDY = (
    "Correct it or, in the study file, list it under the table's `missing` or give the column the "
    "type cat or drop."
)


@dataclass(frozen=True)
class Feature:
    kind: str  # "num", "date" or "cat"; or else the reason to leave it out
    values: Floats = field(default_factory=lambda: np.empty(0))  # of numbers and dates, by row
    spelling: Spelling = field(default_factory=Spelling)  # reads more rows in the same way
    remark: str = ""
    leak: str = ""  # how it gives the target away


class Column:
    """A column as its distinct values, and a code for each row: −1 where the cell is missing."""

    def __init__(self, column: pd.Series, spelling: Spelling, *, labels: bool = False) -> None:
        self.name, self.rows, self.spelling = str(column.name), column.index, spelling
        self.declared_categorical = isinstance(column.dtype, pd.CategoricalDtype)
        codes, values, text, typed = _distinct(column)
        self.values, self.text, self.typed = values, text, typed
        if not (kept := ~self._missing(labels)).all():
            self.values, self.text, self.typed = values[kept], text.filter(kept), typed[kept]
            codes = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)[codes]
        self.codes: Indices = codes
        self.counts = np.bincount(codes + 1, minlength=len(self.values) + 1)[1:]
        self._readings: dict[str, tuple[Floats, str]] = {}

    def feature(self, kind: str | None = None, marks: frozenset[str] = frozenset()) -> Feature:
        """`kind` is the type, if it is known; `marks` are those that other columns settle."""
        if kind == "cat" or (kind is None and self.declared_categorical):
            return Feature("cat")
        if kind is None and len(self.values) + (self.codes < 0).any() < 2:
            return Feature("constant" if len(self.values) else "empty")
        if kind == "date" or (kind is None and self.dated):
            values, orders = cells.days(pa.array(self.names, pa.string()), self.spelling)
            return self._measured("date", values, "a date", date_orders=orders)
        mark = self.decimal_mark(marks)
        values, unit = self.reading(mark or ".")
        if kind == "num" or self._is_numeric(values):
            expected = "a number in one form for the whole column"
            return self._measured("num", values, expected, decimal=mark, unit=unit)
        remark = ""
        if self.share(values) > 0:
            remark = f"holds numbers, but is read as categories because of {self._stray(values)!r}"
        return Feature("cat", remark=remark)

    @cached_property
    def names(self) -> list[str]:
        return list(map(cells.spelt, self.values.tolist()))

    @cached_property
    def dated(self) -> bool:
        dates = matches(self.text, cells.DATE)
        if form := self.spelling.date_format:
            dates = dates | ~np.isnat(cells.moments(self.text.to_pylist(), form))
        return bool(2 * (self.counts @ dates) > self.counts.sum())

    def reading(self, mark: str) -> tuple[Floats, str]:
        """The values in the column's main unit under this decimal mark, else NaN; and that unit."""
        if mark not in self._readings:
            values, units = self._numbers(mark)
            unit, read = self.spelling.unit, ~np.isnan(values)
            if unit is None and units[read].any():
                which, found = pd.factorize(units[read])
                unit = found[np.bincount(which, self.counts[read]).argmax()]
            self._readings[mark] = np.where(units == (unit or ""), values, np.nan), unit or ""
        return self._readings[mark]

    @cached_property
    def mark(self) -> str | None:
        """The decimal mark, where more of this column's cells are numbers with one of them."""
        if self.spelling.decimal or self.text.null_count == len(self.text):
            return self.spelling.decimal
        point = self.share(self.reading(".")[0])
        if point == 1 and any(_ONLY_POINT.fullmatch(str(text)) for text in self.text[:20]):
            return "."  # a short cut for nearly every column of decimals
        comma = self.share(self.reading(",")[0])
        return None if point == comma else ".,"[comma > point]

    def decimal_mark(self, others: frozenset[str]) -> str | None:
        """The mark to read with; None if it makes no difference."""
        if mark := self.mark or (min(others) if len(others) == 1 else None):
            return mark
        if self.text.null_count == len(self.text):
            return None
        point, comma = self.reading(".")[0], self.reading(",")[0]
        doubt = self.values[~np.isnan(point) & ~np.isnan(comma) & (point != comma)]
        # 1.234 alone is taken at its word, unless it sits among numbers such as 987.
        among = len(doubt) and ("," in doubt[0] or (np.argsort(point) != np.argsort(comma)).any())
        if among and self.share(point) > 0.5:
            raise Unreadable(
                f"{doubt[0]!r} could have decimals or thousands",
                "Write the numbers without thousands marks, or give the table `decimal: '.'` or "
                "`decimal: ','` in the study file.",
            )
        return "." if len(doubt) else None

    def share(self, values: Floats) -> float:
        """Of the cells that are not missing, those that have a value."""
        return int(self.counts[~np.isnan(values)].sum()) / max(int(self.counts.sum()), 1)

    def spread(self, values: Floats) -> Floats:
        by_row: Floats = np.append(values, np.nan)[self.codes]
        return by_row

    def _is_numeric(self, values: Floats) -> bool:
        share, strays = self.share(values), np.isnan(values)
        # A few numbers among words may be categories (2, 4, "5more"), and so may a mass of codes.
        if share == 1 or ((~strays).sum() > FEW and (strays.sum() <= FEW or share > 0.9)):
            return True
        if len(values) > FEW and (share > 0 or len(values) > self.counts.sum() / 2):
            dressed = matches(self.text, _MEASUREMENT)
            if self.share(np.where(dressed, 0, values)) > 0.9:
                return True
        return share >= 0.97 and not matches(self.text, "[a-z]")[strays].all()  # 1, 2, X are codes

    def _measured(self, kind: str, values: Floats, expected: str, **settled: Any) -> Feature:
        if np.isnan(values).any():
            row = self.rows[np.argmax(self.codes == np.isnan(values).argmax())]
            stray = self._stray(values)
            raise Unreadable(f"{stray!r} on row {row} is not {expected}", _REMEDY, stray)
        return Feature(kind, self.spread(values), replace(self.spelling, **settled))

    def _stray(self, values: Floats) -> str:
        return cells.spelt(self.values[np.isnan(values).argmax()])[:60]

    def _numbers(self, mark: str) -> tuple[Floats, NDArray[Any]]:
        if self.text.null_count == len(self.text):
            return self.typed, np.zeros(len(self.typed), "U1")
        values, units = cells.numbers(self.text, mark)
        return np.where(np.isnan(self.typed), values, self.typed), units

    def _missing(self, labels: bool) -> NDArray[np.bool_]:
        told = [cells.spelt(cells.clean(mark)).lower() for mark in self.spelling.missing]
        missing = np.zeros(len(self.values), bool)
        if self.text.null_count < len(self.text):
            lower, marks = pc.utf8_lower(self.text), cells.MISSING | set(told)
            if (missing := _among(lower, marks | cells.ALSO_MISSING)).any():
                words = lower.filter(~missing).drop_null()
                if not labels or (len(words) and not np.isnan(cells.numbers(words, ".")[0]).any()):
                    marks |= cells.ALSO_MISSING - ({"-"} if _among(words, {"+"}).any() else set())
                missing = _among(lower, marks - self.spelling.not_missing)
        if told:  # the mark -999 also stands for -999.0
            first, last = (self._numbers(m)[0] for m in (self.spelling.decimal or "") * 2 or ".,")
            marked = cells.numbers(pa.array(told), ".")[0]
            missing = missing | np.isin(np.where(np.isnan(first), last, first), marked)
        return missing


def settled_marks(columns: Iterable[Column]) -> frozenset[str]:
    """The decimal marks of the columns of numbers, which can speak for the others."""
    marked = ((column, column.mark) for column in columns if not column.dated)
    return frozenset(m for column, m in marked if m and column.share(column.reading(m)[0]) > 0.5)


def _distinct(column: pd.Series) -> tuple[Indices, NDArray[Any], pa.Array, Floats]:
    """Each row's code, and the tidy values: all, those that are text, and the numbers."""
    if column.dtype.kind in "iuf":
        codes, values = pd.factorize(column.to_numpy(float, na_value=np.nan))
        if column.dtype.kind == "f" or (abs(values) < 2**53).all():
            return codes, values, pa.nulls(len(values), pa.string()), values
    try:
        codes, raw = column.array.factorize()
    except TypeError, NotImplementedError:
        raise Unreadable("it holds lists or records", "Leave it out with the type drop.") from None
    values = np.array(raw.astype(str if raw.dtype.kind == "M" else object), object)
    untidy = np.ones(len(values), bool)
    if pd.api.types.infer_dtype(values) == "string":
        untidy = matches(text := pa.array(values), _UNTIDY)
        if not untidy.any():
            return codes, values, text, np.full(len(values), np.nan)
    values[untidy] = np.array(list(map(cells.clean, values[untidy])), object)
    merged, values = pd.factorize(values)
    typed = np.array([type(value) is float for value in values], bool)
    text, numbers = pa.array(values, pa.string(), mask=typed), np.where(typed, values, np.nan)
    return np.append(merged, -1)[codes], values, text, numbers.astype(float)


def _among(text: pa.Array, words: set[str]) -> NDArray[np.bool_]:
    return np.asarray(pc.is_in(text, pa.array(list(words), pa.string())))
