"""The files that a path names, each read by its kind."""

import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from dagzoo.core.settings import nearest
from objectives.tables.cells import fold
from objectives.tables.layout import HEAD_ROWS, from_rows
from objectives.tables.sheet import Sheet, check_bytes, check_size, from_frame
from objectives.tables.source import TableSource
from objectives.tables.table import TableError
from objectives.tables.text import UNPACKERS, read_text

_DOCUMENT = re.compile(r"read[\W_]?me|licen[cs]e|copying|changelog|citation|codebook")
_SHORT_TEXT = 60  # lines: too few for a table
# Under `table_rules: 1` a folder's files of these kinds are not its tables.
_LATER_KINDS = (".tab", ".data", ".dat", ".arff", *UNPACKERS)


def find_files(path: Path, rules: int) -> tuple[list[Path], list[Path]]:
    """The tables that a path names, and the documents that lie among them."""
    kinds = ", ".join(READERS)
    if path.is_dir():
        found = [
            file
            for file in sorted(path.iterdir())
            if _reader(file) and file.is_file() and not file.name.startswith((".", "~$"))
            if rules > 1 or file.suffix.lower() not in _LATER_KINDS
        ]
        documents = list(filter(_is_document, found))
        if len(documents) == len(found):
            raise TableError(f"The folder {path} holds no table ({kinds}).")
        return [file for file in found if file not in documents], documents
    if not path.is_file():
        others = [file.name for file in path.parent.glob("*") if _reader(file)]
        hint = f" Did you mean {nearest(path.name, others)}?" if others else ""
        raise TableError(f"There is no file {path}.{hint}")
    return [path], []


def read_file(path: Path, source: TableSource) -> Sheet:
    if (reader := _reader(path)) is None:
        kinds = ", ".join(READERS)
        raise TableError(f"{path} is not a kind of table that can be read. Save it as {kinds}.")
    try:
        check_bytes(path, path.stat().st_size)
        return reader(path, source)
    except OSError as error:
        raise TableError(f"Cannot read {path}: {error}.") from None


def _reader(path: Path) -> Callable[[Path, TableSource], Sheet] | None:
    if path.suffix.lower() in UNPACKERS:
        return read_text if _reader(Path(path.stem)) is read_text else None
    return READERS.get(path.suffix.lower())


def _is_document(path: Path) -> bool:
    if path.suffix.lower() != ".txt":
        return False
    with path.open(encoding="latin-1") as file:  # lines end alike in every encoding
        lines = sum(1 for _ in islice(file, _SHORT_TEXT))
    return lines < _SHORT_TEXT or bool(_DOCUMENT.fullmatch(path.stem.lower()))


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
    rows = enumerate(sheet.iter_rows(), 1)
    return from_rows(name, f"{path}{which}", rows, source.target or "", "object")


def _parquet(path: Path, source: TableSource) -> Sheet:
    try:
        with path.open("rb") as file:
            parquet = pq.ParquetFile(file)
            check_size(path, parquet.metadata.num_rows, parquet.metadata.num_columns)
            return from_frame(path.stem, str(path), parquet.read().to_pandas())
    except pa.ArrowException as error:
        raise TableError(f"{path} cannot be read as Parquet: {error}") from None


READERS = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".tab", ".data", ".dat", ".arff"], read_text),
    **dict.fromkeys([".parquet", ".pq"], _parquet),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], _workbook),
}
