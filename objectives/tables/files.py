"""A file, an OpenML id or a DataFrame → cells under their column names, not yet typed."""

import csv
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, islice
from pathlib import Path
from statistics import median
from typing import Any

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from dagzoo.core.files import typed_path
from dagzoo.core.settings import nearest
from objectives.scoring.baselines import cache_folder
from objectives.tables.cells import fold, spelt
from objectives.tables.source import TableSource
from objectives.tables.table import TableError

MAX_BYTES = 200_000_000
MAX_CELLS = 20_000_000
MAX_COLUMNS = 2_000
BLOCK_CELLS = 200_000
HEAD_ROWS = 100  # the header is looked for in these

Row = tuple[int, Sequence[Any]]  # a row's number in the file, and its cells


@dataclass(frozen=True)
class Sheet:
    name: str
    place: str  # how messages refer to it
    cells: pd.DataFrame  # the index holds the row numbers that the user sees
    rows_above: int = 0  # rows with content above the header


def read_source(source: TableSource, frames: Mapping[str, Any]) -> Iterator[Sheet]:
    """Each table that the source names. Its errors say which."""
    if source.openml is not None:
        yield _openml(source.openml)
    elif source.frame is not None:
        if not isinstance(frame := frames.get(source.frame), pd.DataFrame):
            raise TableError(f"No DataFrame named {source.frame!r} was passed in from Python.")
        yield _typed(source.frame, f"DataFrame {source.frame!r}", frame)
    else:
        try:
            for path in _files(typed_path(source.path or "")):
                if path.stat().st_size > MAX_BYTES:
                    raise _too_large(path, f"{MAX_BYTES // 10**6} MB")
                yield READERS[path.suffix.lower()](path, source)
        except OSError as error:
            raise TableError(f"Cannot read {source.path}: {error}.") from None


def _files(path: Path) -> list[Path]:
    kinds = ", ".join(READERS)
    if path.is_dir():
        found = [
            file
            for file in sorted(path.iterdir())
            if file.suffix.lower() in READERS and not file.name.startswith((".", "~$"))
        ]
        if not found:
            raise TableError(f"The folder {path} holds no table ({kinds}).")
        return found
    if not path.is_file():
        others = [file.name for file in path.parent.glob("*") if file.suffix.lower() in READERS]
        hint = f" Did you mean {nearest(path.name, others)}?" if others else ""
        raise TableError(f"There is no file {path}.{hint}")
    if path.suffix.lower() not in READERS:
        raise TableError(f"{path} is not a kind of table that can be read. Save it as {kinds}.")
    return [path]


def _text(path: Path, source: TableSource) -> Sheet:
    try:
        with path.open(encoding=source.encoding) as file:
            head = list(islice(filter(str.strip, file), 2 * HEAD_ROWS))
            # A title would mislead the detection, so it starts from the likely header.
            start = _header([re.split('[,;\t|"]', line) for line in head], source)
            file.seek(0)
            records = _records(path, file, _separator(head[start:]))
            return _untyped(path.stem, str(path), records, source, "string[pyarrow]")
    except UnicodeError:
        raise TableError(
            f"{path} is not {source.encoding.removesuffix('-sig')} text. Save it as CSV UTF-8, or "
            "name its encoding in the study file, such as `encoding: cp1252` or `encoding: utf-16`."
        ) from None
    except duckdb.Error:
        raise TableError(f"{path} is not text with a separator. Save it as CSV UTF-8.") from None


def _records(path: Path, lines: Iterable[str], separator: str) -> Iterator[Row]:
    # Strict, or a quotation mark that is never closed would swallow the rows after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise TableError(
            f"{path}, row {number}: {error}. Look there for a quotation mark that is not closed, "
            "or that should be doubled."
        ) from None


def _separator(lines: list[str]) -> str:
    # A sample that ends inside a quoted value fits only the wrong separators.
    quotes = accumulate(line.count('"') for line in lines)
    lines = lines[: max((at for at, n in enumerate(quotes, 1) if n % 2 == 0), default=None)]
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as connection:
        sample = Path(folder, "sample.csv")
        sample.write_text("".join(lines) or "\n", "utf-8")
        [(separator,)] = connection.execute(
            """SELECT Delimiter FROM sniff_csv(?, skip=0, comment='', quote='"', escape='"',
                all_varchar=true, ignore_errors=true, strict_mode=false)""",
            [str(sample)],
        ).fetchall()
    return str(separator)


def _workbook(path: Path, source: TableSource) -> Sheet:
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = book.sheet_names
        if source.sheet is not None:
            if source.sheet not in names:
                hint = nearest(source.sheet, names)
                raise TableError(f"{path} has no sheet {source.sheet!r}. Did you mean {hint!r}?")
            names = [source.sheet]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
        sheets = [sheet for sheet in sheets if sheet.height]
    except CalamineError as error:
        raise TableError(f"{path} cannot be read as a workbook: {error}.") from None
    target = fold(source.target)
    holders = [
        sheet
        for sheet in sheets
        if any(target in map(fold, row) for row in islice(sheet.iter_rows(), HEAD_ROWS))
    ]
    if len(holders) > 1:
        raise TableError(
            f"{path}: the sheets {', '.join(repr(sheet.name) for sheet in holders)} all mention "
            f"{source.target!r}. Choose one in the study file with `sheet`."
        )
    if not sheets:
        raise TableError(f"{path} is empty.")
    sheet = (holders or sheets)[0]
    which = f" (sheet {sheet.name!r})" * (len(book.sheet_names) > 1)
    name = path.stem if source.sheet is None else f"{path.stem} ({sheet.name})"
    return _untyped(name, f"{path}{which}", enumerate(sheet.iter_rows(), 1), source, "object")


def _parquet(path: Path, source: TableSource) -> Sheet:
    try:
        with path.open("rb") as file:
            parquet = pq.ParquetFile(file)
            _check_size(path, parquet.metadata.num_rows, parquet.metadata.num_columns)
            return _typed(path.stem, str(path), parquet.read().to_pandas())
    except pa.ArrowException as error:
        raise TableError(f"{path} cannot be read as Parquet: {error}") from None


def _openml(number: int) -> Sheet:
    from sklearn.datasets import fetch_openml

    place = f"openml:{number}"
    try:
        found = fetch_openml(data_id=number, as_frame=True, data_home=cache_folder() / "openml")
    except (OSError, ValueError) as error:
        raise TableError(
            f"{place} cannot be fetched: {error}. Check the id and the network, or download the "
            "table and give its file."
        ) from None
    sheet = _typed(f"{found.details['name']} ({number})", place, found.frame)
    sheet.cells.attrs["targets"] = found.target_names
    return sheet


def _typed(name: str, place: str, frame: pd.DataFrame) -> Sheet:
    _check_size(place, *frame.shape)
    # A named index is data that `set_index` moved, such as the time or the group.
    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    frame.index += 1
    return Sheet(name, place, frame.set_axis(list(map(str, frame.columns)), axis=1))


def _untyped(name: str, place: str, rows: Iterable[Row], source: TableSource, dtype: str) -> Sheet:
    rows = (row for row in rows if any(map(_filled, row[1])))
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        raise TableError(f"{place} is empty.")
    start = _header([cells for _, cells in head], source)
    header = head[start][1]
    names = [spelt(cell).strip() for cell in header]
    # Exports that were joined end to end repeat their header.
    body = _fitted(place, (row for row in chain(head[start:], rows) if row[1] != header), names)
    # In blocks, since a cell takes five times the memory until it is packed into a column.
    blocks, count = [pd.DataFrame(columns=range(len(names)), index=range(0), dtype=dtype)], 0
    while block := dict(islice(body, BLOCK_CELLS // len(names) + 1)):
        _check_size(place, count := count + len(block), len(names))
        blocks.append(pd.DataFrame(list(block.values()), list(block), dtype=object).astype(dtype))
    return Sheet(name, place, pd.concat(blocks).set_axis(names, axis=1), start)


def _fitted(place: str, rows: Iterable[Row], names: list[str]) -> Iterator[Row]:
    """The rows at the header's width. Only blank cells past the last name may come or go."""
    named = max(at for at, name in enumerate(names) if name) + 1
    for number, cells in rows:
        if len(cells) == len(names):
            yield number, cells
        elif len(cells) >= named and not any(map(_filled, cells[len(names) :])):
            yield number, [*cells, *[""] * len(names)][: len(names)]
        else:
            raise TableError(
                f"{place}, row {number}: {len(cells)} fields, starting with {cells[0][:40]!r}, "
                f"where the header has {named}. Remove the row, give it every field, or put "
                "quotation marks around a value that holds the separator."
            )


def _header(rows: Sequence[Sequence[Any]], source: TableSource) -> int:
    """The first row that names the target and is wider than a title; else the first wide row."""
    widths = [sum(map(_filled, row)) for row in rows]
    usual = median(widths or [0])
    least = max(3 if usual >= 4 else 2, 0.4 * usual)  # "Target,outcome" is a note, not a header
    wide = [at for at, width in enumerate(widths) if width >= least]
    naming = (at for at in wide if fold(source.target) in map(fold, rows[at]))
    return next(chain(naming, wide), 0)


def _filled(cell: Any) -> bool:
    return bool(str(cell).strip())


def _check_size(place: Path | str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise _too_large(place, f"{MAX_COLUMNS:,} columns")
    if rows * columns > MAX_CELLS:
        raise _too_large(place, f"{MAX_CELLS:,} cells")


def _too_large(place: Path | str, limit: str) -> TableError:
    return TableError(
        f"{place} is past the limit of {limit}. Give a sample of it: episodes need only a few "
        "thousand rows and a hundred columns."
    )


READERS = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], _text),
    **dict.fromkeys([".parquet", ".pq"], _parquet),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], _workbook),
}
