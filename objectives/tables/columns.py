"""What a column holds: numbers, categories, dates, labels, or nothing that a model should see."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from objectives.tables.cells import (
    ALSO_MISSING,
    MEASUREMENT,
    MISSING,
    Cell,
    clean,
    days,
    fold,
    is_date,
    number,
    spelt,
)
from objectives.tables.source import TableSource
from objectives.tables.table import Floats, Indices, TableError

MAX_CLASSES = 50
FEW = 20  # distinct values that still look like categories
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid)$|^id[\W_]|^(index)?$|^unnamed: \d+$)|[a-z]I[dD]$")
_WAY_OUT = (
    "Correct it or, in the study file, list it under the table's `missing` or give the column the "
    "type cat or drop."
)


@dataclass(frozen=True)
class Feature:
    kind: str  # "num", "cat" or "date"; or else the reason to leave it out
    values: Floats
    remark: str = ""


class Column:
    """A column as its distinct values, and a code for each row: −1 where the cell is missing."""

    def __init__(self, cells: pd.Series, source: TableSource, *, labels: bool = False) -> None:
        self.name, self.rows, self.source = str(cells.name), cells.index, source
        self.declared_categorical = isinstance(cells.dtype, pd.CategoricalDtype)
        try:
            codes, raw = pd.factorize(cells)
        except (TypeError, NotImplementedError):
            raise TableError(
                "it holds lists or records. Leave it out with the type drop."
            ) from None
        values = [clean(cell) for cell in raw.tolist()]
        marks = MISSING | set(map(fold, source.missing))
        words = {v for v in values if isinstance(v, str) and v.lower() not in marks | ALSO_MISSING}
        if not labels or (words and all(number(word, ".") for word in words)):
            marks |= ALSO_MISSING - ({"-"} if "+" in words else set())
        marked = {found[0] for mark in source.missing if (found := number(mark, "."))}

        def is_missing(value: Cell) -> bool:
            if isinstance(value, str) and value.casefold() in marks:
                return True
            # The mark -999 also stands for -999.0.
            readings = (number(value, mark) for mark in source.decimal or ".,")
            return bool(marked) and next(filter(None, readings), [None])[0] in marked

        distinct: dict[Cell, int] = {}
        recode = [-1 if is_missing(v) else distinct.setdefault(v, len(distinct)) for v in values]
        self.values = list(distinct)
        self.codes: Indices = np.array([*recode, -1])[codes]
        self.counts = np.bincount(self.codes[self.codes >= 0], minlength=len(distinct))

    @cached_property
    def readings(self) -> dict[str, Floats]:
        """The values as numbers under each decimal mark; NaN where one is not."""
        readings = {}
        for mark in self.source.decimal or ".,":
            found = [number(value, mark) for value in self.values]
            units: Counter[str] = Counter()
            for value, count in zip(found, self.counts, strict=True):
                if value:
                    units[value[1]] += count
            unit = max(units, key=units.__getitem__, default="")
            readings[mark] = np.array([v[0] if v and v[1] == unit else np.nan for v in found])
        return readings

    @cached_property
    def mark(self) -> str | None:
        """The decimal mark, where more of this column's cells are numbers with one of them."""
        read = {mark: self._share(values) for mark, values in self.readings.items()}
        best = max(read, key=read.__getitem__)
        return best if list(read.values()).count(read[best]) == 1 else None

    @property
    def settled_mark(self) -> str | None:
        """The decimal mark, if this is a column of numbers that can speak for the others."""
        return self.mark if self.mark and self._share(self.readings[self.mark]) > 0.5 else None

    @cached_property
    def dated(self) -> bool:
        dates = [is_date(value, self.source.date_format) for value in self.values]
        return bool(2 * (self.counts @ dates) > self.counts.sum())

    def feature(self, kind: str | None, marks: set[str]) -> Feature:
        """`kind` is the user's word for the type; `marks` are those that other columns settle."""
        if kind == "cat" or (kind is None and self.declared_categorical):
            return Feature("cat", self._spread(self._categories()[0]))
        if kind is None and len(self.values) + (self.codes < 0).any() < 2:
            return Feature("constant" if self.values else "empty", np.empty(0))
        if kind == "date" or (kind is None and self.dated):
            values = days(self.values, self.source.date_format)
            self._refuse_strays(values, f"a date. {_WAY_OUT}")
            return Feature("date", self._spread(values))
        values = self._numbers(marks)
        share, strays = self._share(values), int(np.isnan(values).sum())
        # A few numbers among words may be categories (2, 4, "5more"), and so may a mass of codes.
        measured = len(values) - strays > FEW and (strays <= FEW or share > 0.9)
        seldom_repeats = len(values) > max(FEW, self.counts.sum() / 2)
        if not measured and (seldom_repeats or (share > 0 and len(values) > FEW)):
            dressed = [bool(MEASUREMENT.fullmatch(spelt(value))) for value in self.values]
            measured = self._share(np.where(dressed, 0, values)) > 0.9
        if kind == "num" or measured or share >= 0.97:
            self._refuse_strays(values, f"a number in one form for the whole column. {_WAY_OUT}")
            if kind is None and self._counts_rows(self._spread(values)):
                return Feature("identifier", np.empty(0))
            finite = np.abs(values) <= np.finfo(np.float32).max
            remark = "" if finite.all() else "infinite values are read as missing"
            return Feature("num", self._spread(np.where(finite, values, np.nan)), remark)
        if seldom_repeats:
            words = np.mean([str(value).count(" ") + 1 for value in self.values])
            return Feature("free text" if words > 3 else "identifier", np.empty(0))
        remark = ""
        if share > 0:
            remark = f"holds numbers, but is read as categories because of {self._stray(values)!r}"
        elif twins := self._twins():
            remark = f"{twins[0]!r} and {twins[1]!r} are read as different categories"
        return Feature("cat", self._spread(self._categories()[0]), remark)

    def labels(self, declared: bool) -> tuple[Indices, list[str]]:
        """Each row's class, −1 where it has none, and the classes' names."""
        if not declared and len(self.values) > FEW // 2:
            values = self._numbers(set(), sure=False)
            whole = (values[np.isfinite(values)] % 1 == 0).all()
            if self._share(values) > 0.5 and (not whole or len(np.unique(values)) > FEW):
                raise TableError(
                    f"it looks continuous, with {len(values):,} different numbers, and only "
                    "classes can be predicted. Name another target or cut this one into bands. "
                    "If the numbers are classes, give the column the type cat in the study file."
                )
        if (
            len(self.values) > 2 * MAX_CLASSES
            or len((coded := self._categories())[1]) > MAX_CLASSES
        ):
            raise TableError(
                f"its {len(self.values):,} different values are past the limit of {MAX_CLASSES} "
                "classes. Name another target, or merge the rare classes."
            )
        if not declared and (twins := self._twins()):
            raise TableError(
                f"{twins[0]!r} and {twins[1]!r} may be one class or two. Spell them alike or, if "
                "they are two, give the column the type cat in the study file."
            )
        return np.append(coded[0], -1).astype(np.int64)[self.codes], coded[1]

    def groups(self) -> Floats:
        """Codes that ignore letter case, since to part one group is worse than to join two."""
        codes, names = self._categories()
        return self._spread(pd.factorize(np.array(list(map(fold, names))))[0][codes.astype(int)])

    def times(self, marks: set[str]) -> Floats:
        values = days(self.values, self.source.date_format) if self.dated else self._numbers(marks)
        self._refuse_strays(
            values, "a date or a number. Write it as 2024-01-31, or give the table a `date_format`."
        )
        return self._spread(values)

    def _numbers(self, marks: set[str], sure: bool = True) -> Floats:
        if mark := self.mark or self.source.decimal or (min(marks) if len(marks) == 1 else None):
            return self.readings[mark]
        point, comma = self.readings["."], self.readings[","]
        differ = ~np.isnan(point) & ~np.isnan(comma) & (point != comma)
        # 1.234 alone is taken at its word, unless it sits among numbers such as 987.
        doubt = [self.values[at] for at in np.flatnonzero(differ)]
        reordered = (np.argsort(point) != np.argsort(comma)).any()
        if sure and doubt and self._share(point) > 0.5 and ("," in str(doubt[0]) or reordered):
            raise TableError(
                f"{doubt[0]!r} could have decimals or thousands. Write the numbers without "
                "thousands marks, or give the table `decimal: '.'` or `decimal: ','` in the study "
                "file."
            )
        return point

    def _categories(self) -> tuple[Floats, list[str]]:
        """Codes in sorted order, so that they do not depend on the order of rows or on spelling."""
        numbers = self.readings[self.mark or min(self.readings, key=".,".index)]
        keys: Sequence[tuple[float, str, str]] = [(0, fold(v), spelt(v)) for v in self.values]
        fractions = numbers[np.round(numbers) != numbers]
        are_codes = len(np.unique(fractions)) < len(fractions)  # such as 1.1 and 1.10
        if not np.isnan(numbers).any() and np.abs(numbers).max(initial=0) < 2**53 and not are_codes:
            keys = [(value, "", f"{value:.15g}") for value in numbers]  # 1 and 1.0 are one
        place = {key: at for at, key in enumerate(sorted(set(keys)))}
        return np.array([place[key] for key in keys], float), [key[2] for key in place]

    def _counts_rows(self, numbers: Floats) -> bool:
        """Whether whole numbers name the rows: by the column's name, or by counting them."""
        numbers = numbers[~np.isnan(numbers)]
        if (
            len(self.values) <= FEW
            or (np.round(numbers) != numbers).any()
            or np.isinf(numbers).any()
        ):
            return False
        unique = len(self.values) == len(numbers)
        # Measurements this close together would repeat. Rows may be a sample, so count their span.
        span = (self.rows[-1] - self.rows[0]) * len(numbers) / len(self.rows)
        counting = np.ptp(numbers) < 2 * span
        return bool(_ID_NAME.search(self.name) or (unique and counting))

    def _twins(self) -> tuple[str, str] | None:
        """Two values that differ only in letter case or a final full stop."""
        seen: dict[str, str] = {}
        for value in map(str, self.values):
            if (first := seen.setdefault(value.casefold().rstrip("."), value)) != value:
                return first, value
        return None

    def _refuse_strays(self, values: Floats, expected: str) -> None:
        if np.isnan(values).any():
            row = self.rows[np.argmax(self.codes == np.argmax(np.isnan(values)))]
            raise TableError(f"{self._stray(values)!r} on row {row} is not {expected}")

    def _stray(self, values: Floats) -> str:
        return spelt(self.values[np.argmax(np.isnan(values))])[:60]

    def _share(self, values: Floats) -> float:
        return float(self.counts[~np.isnan(values)].sum() / max(self.counts.sum(), 1))

    def _spread(self, values: Floats) -> Floats:
        spread: Floats = np.append(values, np.nan)[self.codes]
        return spread
