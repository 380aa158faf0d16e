"""One cell as people type it: missing-value marks, numbers and dates."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from objectives.tables.table import Floats, TableError

Cell = str | float | date

MISSING = {"", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "\\n"} | {
    f"#{error}" for error in ("n/a", "na", "div/0!", "value!", "ref!", "name?", "num!", "null!")
}
# As a label these may name a class ("None", or "-" beside "+"), so there they are kept.
ALSO_MISSING = {"none", "missing", "-", "--", "–", "—", "."}
KEYWORDS = {"true", "false", "yes", "no"}

_BARE = {mark: re.compile(rf"-?[0-9]+(?:[{mark}][0-9]+)?") for mark in ".,"}
_NO_DIGIT = re.compile(r"\D")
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
# A decimal with any dressing, a bound, or a count of something: a measurement, never a name.
MEASUREMENT = re.compile(
    r"(?:\D*\W)?\d+(?:[ ',.]\d{3})*[.,]\d+(?: ?[^\d.,\s]\S*)?|[<>≤≥~]=? ?\d+|\d+(?: \D\S*)?"
)
_TIME = re.compile(r"(\d{1,4}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([ap])m)?")
_MONTH = (
    r"(?:january|february|march|april|may|june|july|august|september|october|november|december"
    r"|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\.?"
)
_WEEKDAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day,? |(?:mon|tue|wed|thu|fri|sat|sun),? )?"
_CLOCK = r"(?:,?[ t]\d{1,2}:\d\d.*)?"
_PLAIN_DATE = re.compile(
    rf"{_WEEKDAY}(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?\.?[- ]{_MONTH}[- ]\d{{2,4}}"
    rf"|(?:19|20)\d\d-(?:0[1-9]|1[0-2])|{_MONTH} (?:\d\d?,? )?\d{{4}}){_CLOCK}",
    re.IGNORECASE,
)
_EITHER_DATE = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(?:\d\d|\d{{4}}){_CLOCK}", re.IGNORECASE)


def fold(name: Any) -> str:
    """A name without its letter case and stray spaces."""
    return _tidy(spelt(name)).casefold()


def spelt(cell: Any) -> str:
    """A cell as a spreadsheet shows it: a workbook keeps 2024 as 2024.0."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).strip("\0\ufeff\u200b").split())


def clean(cell: Any) -> Cell:
    """Numbers and dates that the file typed stay so; all else is tidy text."""
    if isinstance(cell, Real | Decimal) and not isinstance(cell, bool):
        return float(cell)
    if isinstance(cell, timedelta):
        return cell / timedelta(days=1)
    if isinstance(cell, date):
        return cell
    text = _tidy(str(cell))
    return text.lower() if text.lower() in KEYWORDS else text


def number(cell: Cell, mark: str) -> tuple[float, str] | None:
    """The value and its unit, if the cell is a number with this decimal mark."""
    if not isinstance(cell, str):
        return (cell, "") if isinstance(cell, float) else None
    if _BARE[mark].fullmatch(cell):  # a short cut for nearly every number
        return float(cell.replace(",", ".")), ""
    text = cell.replace("−", "-").lower()
    if text.lstrip("+-") in ("inf", "infinity"):
        return np.inf, ""
    if found := _TIME.fullmatch(text):  # in days, as spreadsheets keep it
        hour = int(found[1]) % 12 + 12 * (found[4] == "p") if found[4] else int(found[1])
        return (hour * 3600 + int(found[2]) * 60 + float(found[3] or 0)) / 86_400, ""
    found = _NUMBER[mark].fullmatch(text)
    if not found or not (found["whole"] or found["part"]):
        return None
    sign = found["sign"] + found["inner"] + found["end"]
    if sign not in ("", "+", "-", "()"):
        return None
    value = float(
        f"{re.sub(_NO_DIGIT, '', found['whole'])}.{found['part'] or 0}{found['power'] or ''}"
    )
    if found["unit"] == "%":  # as spreadsheets keep it
        value /= 100
    return -value if sign in ("-", "()") else value, found["currency"] + found["unit"]


def is_date(cell: Cell, date_format: str | None = None) -> bool:
    if isinstance(cell, str):
        if date_format is not None:
            with suppress(ValueError):
                return bool(datetime.strptime(cell, date_format))
        return bool(_PLAIN_DATE.fullmatch(cell) or _EITHER_DATE.fullmatch(cell))
    return isinstance(cell, date)


def days(cells: Sequence[Cell], date_format: str | None) -> Floats:
    """Dates as the day numbers of spreadsheets; NaN where a cell is no date."""
    texts = pd.Series(list(map(spelt, cells)), dtype=object)
    options = {"errors": "coerce", "utc": True}
    either = {at: found for at, text in texts.items() if (found := _EITHER_DATE.fullmatch(text))}
    plain = texts[[at not in either and is_date(cell) for at, cell in enumerate(cells)]]
    parts = [pd.to_datetime(plain, format="mixed", **options)]
    if date_format is not None:
        parts.insert(0, pd.to_datetime(texts, format=date_format, **options))
    elif either:
        dayfirst = _day_first(list(either.values()))
        parts.append(
            pd.to_datetime(texts[list(either)], format="mixed", dayfirst=dayfirst, **options)
        )
    result = np.full(len(cells), np.nan)
    for part in map(pd.Series.dropna, reversed(parts)):
        since = part.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64("1899-12-30")
        result[part.index] = since / np.timedelta64(1, "D")
    return result


def _day_first(dates: list[re.Match[str]]) -> bool:
    day_first = any(int(found[1]) > 12 for found in dates)
    if day_first == any(int(found[3]) > 12 for found in dates):
        raise TableError(
            f"dates such as {dates[0][0]!r} could have the day or the month first. Write them as "
            "2024-01-31, or give the table a format in the study file: `date_format: '%d/%m/%Y'`. "
            "If they are not dates, give the column the type cat."
        )
    return day_first
