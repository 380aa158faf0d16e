"""Finding the table among a file's rows: titles above it, its header, and footnotes below."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from statistics import median
from typing import Any

import pandas as pd

from objectives.tables.cells import fold, spelt
from objectives.tables.sheet import Sheet, check_size
from objectives.tables.table import TableError

BLOCK_CELLS = 200_000
HEAD_ROWS = 100  # the header is looked for in these
MAX_FOOTNOTES = 20
BY_POSITION = re.compile(r"column [1-9]\d*")
NO_HEADER = " If the file has no header, name columns by their place, as in 'column 5'."
_NOTE = re.compile(r"[#*†©`]|(data )?(sources?|notes?)\b|\w[\w ]*:( |$)", re.IGNORECASE)

Row = tuple[int, Sequence[Any]]  # a row's number in the file, and its cells


def from_rows(
    name: str, place: str, rows: Iterable[Row], target: str, dtype: str, row_names: bool = False
) -> Sheet:
    """`row_names`: whether rows may have a first field that the header lacks, as R writes them."""
    rows = (row for row in rows if any(map(_filled, row[1])))
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        raise TableError(f"{place} is empty.")
    start = find_header([cells for _, cells in head], target)
    header = head[start][1]
    if place.endswith(".data") and target.isdecimal():  # it would be found among the cells
        raise TableError(f"{place} has no column {target!r}.{NO_HEADER}")
    names = [spelt(cell).strip() for cell in header]
    notes = [f"skipped above the header: {start} row(s)"] if start else []
    if BY_POSITION.fullmatch(fold(target)) and fold(target) not in map(fold, names):
        header, names = [], [f"column {at + 1}" for at in range(len(names))]
        notes.append("read as having no header")
    elif row_names and _has_row_names([cells for _, cells in head[start + 1 :]], len(names)):
        names.insert(0, "")
    # Exports that were joined end to end repeat their header.
    body = (row for row in chain(head[start:], rows) if row[1] != header)
    cells = packed(place, _fitted(place, body, names, notes), names, dtype)
    # A spreadsheet pads its footnotes to the table's width.
    while len(cells) and fold(names[0]) == fold(target) and _is_padded_note(cells.iloc[-1]):
        notes.append(f"skipped below the table: row {cells.index[-1]}")
        cells = cells.iloc[:-1]
    return Sheet(name, place, cells, notes)


def packed(place: str, rows: Iterator[Row], names: list[str], dtype: str) -> pd.DataFrame:
    """In blocks, since a cell takes five times the memory until it is packed into a column."""
    blocks, count = [pd.DataFrame(columns=range(len(names)), index=range(0), dtype=dtype)], 0
    while block := dict(islice(rows, BLOCK_CELLS // len(names) + 1)):
        check_size(place, count := count + len(block), len(names))
        blocks.append(pd.DataFrame(list(block.values()), list(block), dtype=object).astype(dtype))
    return pd.concat(blocks).set_axis(names, axis=1)


def find_header(rows: Sequence[Sequence[Any]], target: str) -> int:
    """The first row that names the target and is wider than a title; else the first wide row."""
    widths = [sum(map(_filled, row)) for row in rows]
    usual = median(widths or [0])
    least = max(3 if usual >= 4 else 2, 0.4 * usual)  # "Target,outcome" is a note, not a header
    wide = [at for at, width in enumerate(widths) if width >= least]
    naming = (at for at in wide if fold(target) in map(fold, rows[at]))
    return next(chain(naming, wide), 0)


def _has_row_names(rows: list[Sequence[Any]], width: int) -> bool:
    longer = [cells for cells in rows if len(cells) == width + 1]
    distinct = len({cells[0] for cells in longer}) == len(longer)
    return len(longer) > 0.9 * len(rows) and distinct and any(_filled(c[-1]) for c in longer)


def _fitted(place: str, rows: Iterator[Row], names: list[str], notes: list[str]) -> Iterator[Row]:
    """The rows at the header's width. Only blank cells past the last name may come or go."""
    width, named, last = len(names), max(at for at, name in enumerate(names) if name) + 1, 0

    def fits(cells: Sequence[Any]) -> bool:
        return len(cells) >= named and not any(map(_filled, cells[width:]))

    for number, cells in rows:
        if len(cells) == width:
            yield number, cells
        elif fits(cells):
            yield number, [*cells, *[""] * width][:width]
        else:
            below = [cells, *(rest for _, rest in islice(rows, MAX_FOOTNOTES))]
            # A file that was cut short also ends in a short row, but not in words that stand apart.
            apart = len(cells) == 1 or number > last + 1 or cells[0].count(" ") > 2
            words = apart and re.search(r"[^\W\d]{2}|^[nN] ?=", cells[0])
            last_rows = len(below) <= MAX_FOOTNOTES and not any(map(fits, below[1:]))
            if not (last_rows and (words or _NOTE.match(cells[0]))):
                raise TableError(
                    f"{place}, row {number}: {len(cells)} fields, starting with {cells[0][:40]!r}, "
                    f"where the header has {named}. Remove the row, give it every field, or put "
                    "quotation marks around a value that holds the separator."
                )
            notes.append(f"skipped below the table: {len(below)} row(s), from {cells[0][:40]!r}")
        last = number


def _is_padded_note(row: pd.Series) -> bool:
    first = str(row.iloc[0])
    return not any(map(_filled, row.iloc[1:])) and bool(_NOTE.match(first) or first.count(" ") > 2)


def _filled(cell: Any) -> bool:
    return bool(str(cell).strip())
