"""Cells as people type them: missing-value marks, numbers and dates, a column at a time."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from objectives.tables.table import Floats

MISSING = {"", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "\\n"} | {
    f"#{error}" for error in ("n/a", "na", "div/0!", "value!", "ref!", "name?", "num!", "null!")
}
# As a label these may name a class ("None", or "-" beside "+"), so there they are kept.
ALSO_MISSING = {"none", "missing", "-", "--", "–", "—", "."}
KEYWORDS = ("true", "false", "yes", "no")
LAST_YEAR = 2076  # that two digits mean by default
DOUBTFUL_YEARS = range(36, 77)  # as likely a birth in the 1900s as a due date in the 2000s

_UNIT = r"[^\W\d]{1,8}(?:(?<=m)[23])?"
_NUMBER = {
    mark: re.compile(
        rf"""(?P<sign>[-+(]?)\ ?(?P<currency>[a-z]{{0,2}}\$|[€£¥₹]|chf|eur|gbp|usd|)\ ?(?P<inner>-?)
        (?P<whole>[1-9]\d{{0,2}}(?:[{other}\ '’]\d{{2,3}})*[{other}\ '’]\d{{3}}|\d*)
        (?:[{mark}](?P<part>\d*))?(?P<power>e[-+]?\d+)?
        \ ?(?P<unit>[$€£¥₹%]|°?{_UNIT}(?:/{_UNIT})?|)(?P<end>[-)]?)""",
        re.VERBOSE,
    )
    for mark, other in (".,", ",.")
}
_TIME = re.compile(r"(\d{1,4}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([ap])m)?")
_MONTH = (
    r"(?:january|february|march|april|may|june|july|august|september|october|november|december"
    r"|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\.?"
)
_WEEKDAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day,? |(?:mon|tue|wed|thu|fri|sat|sun),? )?"
_CLOCK = r"(?:,?[ t]\d\d?:\d\d.*)?"
_EITHER = rf"\d\d?(?:-\d\d?-|/\d\d?/|\.\d\d?\.)(?:\d\d|\d{{4}}){_CLOCK}"
DATE = (
    rf"{_EITHER}|{_WEEKDAY}(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?\.?[- ]{_MONTH}[- ]\d{{2,4}}"
    rf"|(?:19|20)\d\d-(?:0[1-9]|1[0-2])|{_MONTH} (?:\d\d?,? )?\d{{4}}){_CLOCK}"
)


@dataclass(frozen=True)
class Spelling:
    """What is known of how a column is written. Its cells settle the rest."""

    missing: tuple[str, ...] = ()
    not_missing: frozenset[str] = frozenset()  # of ALSO_MISSING
    decimal: str | None = None
    unit: str | None = None
    date_format: str | None = None
    date_orders: tuple[str, ...] = ("dmy", "mdy", "ymd")
    last_year: int | None = None


class Unreadable(Exception):
    """A column has no one meaning. `remedy` is in a study's terms; `stray` is the cell at fault."""

    def __init__(self, cause: str, remedy: str, stray: str | None = None) -> None:
        self.cause, self.remedy, self.stray = cause, remedy, stray


def fold(name: Any) -> str:
    """A name without its letter case and stray spaces."""
    return spelt(clean(spelt(name))).casefold()


def spelt(cell: Any) -> str:
    """A cell as a spreadsheet shows it: a workbook keeps 2024 as 2024.0."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def clean(cell: Any) -> str | float:
    """A number that the file typed stays one, if a float can hold it; all else is tidy text."""
    if isinstance(cell, timedelta):
        return cell / timedelta(days=1)
    whole = isinstance(cell, int | np.integer) and not isinstance(cell, bool)
    if (whole and abs(int(cell)) < 2**53) or isinstance(cell, float | np.floating | Decimal):
        return float(cell)
    text = " ".join(unicodedata.normalize("NFKC", str(cell)).strip("\0\ufeff\u200b").split())
    return text.lower() if text.lower() in KEYWORDS else text


def matches(text: pa.Array, pattern: str) -> NDArray[np.bool_]:
    if text.null_count == len(text):
        return np.zeros(len(text), bool)
    if len(text) < 100:  # Arrow compiles the pattern on every call, which takes longer than these
        match = re.compile(pattern, re.IGNORECASE | re.ASCII).fullmatch
        return np.array([cell is not None and bool(match(cell)) for cell in text.to_pylist()])
    found = pc.match_substring_regex(text, f"^(?:{pattern})$", ignore_case=True)
    return np.asarray(found.fill_null(False))


def numbers(text: pa.Array, mark: str) -> tuple[Floats, NDArray[Any]]:
    """Each cell's value under this decimal mark, NaN if it has none, and its unit."""
    other = ".,".replace(mark, "")
    values, units = np.full(len(text), np.nan), np.full(len(text), "", object)
    bare = matches(text, rf"-?(?:\d{{1,30}}(?:[{mark}]\d+)?|[1-9]\d?\d?[{other}]\d\d\d)")
    if bare.any():
        digits = pc.replace_substring(text if bare.all() else text.filter(bare), other, "")
        digits = pc.replace_substring(digits, ",", ".") if mark == "," else digits
        values[bare] = digits.cast(pa.float64())
    if not bare.all():
        rest = matches(text, r".*(?:\d|[^ -~]|inf).*") & ~bare
        rest &= ~matches(text, rf"-?\d+[{other}]\d+")
        for at, cell in zip(np.flatnonzero(rest), text.filter(rest).to_pylist(), strict=True):
            values[at], units[at] = _dressed(cell.replace("−", "-").lower(), mark)
    return values, units


def _dressed(text: str, mark: str) -> tuple[float, str]:
    """Times of day are in days and percentages are shares, as spreadsheets keep them."""
    if text.lstrip("+-") in ("inf", "infinity"):
        return -np.inf if text[0] == "-" else np.inf, ""
    if found := _TIME.fullmatch(text):
        hour = int(found[1]) % 12 + 12 * (found[4] == "p") if found[4] else int(found[1])
        return (hour * 3600 + int(found[2]) * 60 + float(found[3] or 0)) / 86_400, ""
    found = _NUMBER[mark].fullmatch(text)
    if not found or not (found["whole"] or found["part"]):
        return np.nan, ""
    sign = {"": 1, "+": 1, "-": -1, "()": -1}.get(found["sign"] + found["inner"] + found["end"])
    whole = "".join(filter(str.isdecimal, found["whole"]))
    value = (sign or np.nan) * float(f"{whole}.{found['part'] or 0}{found['power'] or ''}")
    return value / 100 if found["unit"] == "%" else value, found["currency"] + found["unit"]


def moments(text: Any, form: str = "mixed") -> NDArray[np.datetime64]:
    """In UTC; NaT where a cell is no date."""
    found = pd.to_datetime(text, format=form, errors="coerce", utc=True, cache=False)
    return np.array(pd.DatetimeIndex(found).tz_localize(None), "datetime64[us]")


def day_numbers(times: NDArray[np.datetime64]) -> Floats:
    """As spreadsheets count them."""
    return np.asarray((times - np.datetime64("1899-12-30")) / np.timedelta64(1, "D"), float)


def days(text: pa.Array, spelling: Spelling) -> tuple[Floats, tuple[str, ...]]:
    """Each cell's day number, NaN if it is no date, and the orders of day and month that fit."""
    cells, orders = text.to_numpy(zero_copy_only=False, writable=True), spelling.date_orders
    either, dated = matches(text, _EITHER), matches(text, DATE)
    short = dated & ~matches(text, r"[^:]*\d{4}.*")  # its year has two digits
    if spelling.date_format is not None:
        dated &= ~either
    elif either.any():
        parts = pd.Series(cells[either]).str.extract(r"(\d+).(\d+).(\d+)(.*)")
        orders = (_order(parts[[0, 1, 2]].to_numpy(int), orders, cells[either][0]),)
        year, month, day = (parts[orders[0].index(field)] for field in "ymd")
        year = year.where(year.str.len() == 4, "20" + year.str.zfill(2))
        cells[either] = year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + parts[3]
    times = moments(np.where(dated, cells, None))
    for at in np.flatnonzero(dated & np.isnat(times)):  # pandas 2 stops at the years 1677 and 2262
        with suppress(ValueError):
            times[at] = pd.Timestamp(cells[at]).asm8
    if spelling.date_format is not None:
        told = ~np.isnat(formatted := moments(cells, spelling.date_format))
        times[told], short[told] = formatted[told], "%y" in spelling.date_format
    short &= ~np.isnat(times)
    months = times[short].astype("datetime64[M]")
    years, last = months.astype(int) // 12 + 1970, spelling.last_year or LAST_YEAR
    if spelling.last_year is None and (doubt := np.isin(years % 100, DOUBTFUL_YEARS)).any():
        raise Unreadable(
            f"{text.filter(short)[doubt.argmax()].as_py()!r} could be in either century",
            "Write years with four digits, or give the table the last year that two digits can "
            "mean in the study file: `last_year: 2025`.",
        )
    times[short] = months + (last - years) // 100 * 1200 + (times[short] - months)
    return day_numbers(times), orders


def _order(fields: NDArray[np.int64], orders: tuple[str, ...], example: str) -> str:
    fit = [
        order
        for order in orders
        if fields[:, order.index("m")].max() <= 12 and fields[:, order.index("d")].max() <= 31
    ]
    firsts, lasts = (len(np.unique(fields[:, at])) for at in (0, 2))
    if "dmy" in fit and "ymd" in fit and firsts > max(lasts, 6):  # only days vary so much
        fit.remove("ymd")
    if len(fit) != 1 and len(orders) > 1:
        first = "the day or the year" if fit == ["dmy", "ymd"] else "the day or the month"
        raise Unreadable(
            f"dates such as {example!r} could have {first} first",
            "Write them as 2024-01-31, or give the table a format in the study file, such as "
            "`date_format: '%d/%m/%Y'` or `'%y-%m-%d'`. If they are not dates, give the column "
            "the type cat.",
        )
    return (fit or orders)[0]
