"""Text files: separated values and ARFF, in any encoding, compressed or not."""

import bz2
import csv
import gzip
import io
import lzma
import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, islice
from pathlib import Path
from typing import IO, Any

import chardet
import duckdb

from objectives.tables.cells import fold
from objectives.tables.layout import HEAD_ROWS, Row, find_header, from_rows, packed
from objectives.tables.sheet import MAX_BYTES, Sheet, check_bytes
from objectives.tables.source import TableSource
from objectives.tables.table import TableError

_ARFF_TYPE = re.compile(r"""(?i)^(\s*@attribute\s+(?:'.*?'|".*?"|\S+)\s+)(date\b.*|integer\s*)$""")


def _unzip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search("^__MACOSX/|/$", name)]
        if len(names) != 1:
            raise TableError(f"{path} holds {len(names)} files. Unpack it, and give the table.")
        return archive.open(names[0])


UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _unzip,
}


def read_text(path: Path, source: TableSource) -> Sheet:
    unpack = UNPACKERS.get(path.suffix.lower())
    name, target = Path(path.stem).stem if unpack else path.stem, source.target or ""
    try:
        with unpack(path) if unpack else path.open("rb") as stream:
            encoding = _encoding(path, stream.read(MAX_BYTES + 1), source.encoding)
            stream.seek(0)
            file = io.TextIOWrapper(stream, encoding)
            head = list(islice(filter(str.strip, file), 2 * HEAD_ROWS))
            file.seek(0)
            first = next((line for line in filter(str.strip, file) if line[0] != "%"), "")
            file.seek(0)
            if first.lower().lstrip().startswith("@relation"):
                sheet = _arff(name, str(path), file)
            else:
                separator = _separator(head, target)
                # Among commas, one field too many may be a decimal comma; R quotes its row names.
                row_names = separator != "," or "".join(head[-1:]).startswith('"')
                records = _records(path, file, separator)
                sheet = from_rows(name, str(path), records, target, "string[pyarrow]", row_names)
    except UnicodeError:
        raise TableError(
            f"{path} is not {encoding.removesuffix('-sig')} text. Save it as CSV UTF-8, or name "
            "its encoding in the study file, such as `encoding: cp1252`."
        ) from None
    except (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError) as error:
        raise TableError(f"{path} cannot be unpacked: {error}.") from None
    except duckdb.Error:
        raise TableError(f"{path} is not text with a separator. Save it as CSV UTF-8.") from None
    if source.encoding is None and not re.match("ascii|utf", encoding, re.IGNORECASE):
        sheet.notes.insert(
            0, f"read as {encoding} text; if it is not, give the table an `encoding`"
        )
    return sheet


def _encoding(path: Path, content: bytes, given: str | None) -> str:
    check_bytes(path, len(content))
    era = chardet.EncodingEra.MODERN_WEB  # Unicode, and what Windows writes in each country
    found = given or chardet.detect(content, encoding_era=era, max_bytes=MAX_BYTES)["encoding"]
    if not found:
        raise TableError(f"{path} is not text. Save it as CSV UTF-8.")
    return found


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


def _separator(head: list[str], target: str) -> str:
    rough = [re.split('[,;\t|"]', line) for line in head]
    # A title would mislead the detection, so it starts from the likely header.
    lines = head[find_header(rough, target) :]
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
    # R writes two things that DuckDB misses: spaces, and a header with a field fewer than the rows.
    naming = "".join([line for line in head if fold(target) in fold(line)] or head)
    return next((found for found in [separator, *"\t;,| "] if found in naming), ",")


def _arff(name: str, place: str, lines: Iterable[str]) -> Sheet:
    from sklearn.externals import _arff as liac

    # That reader knows no dates, and cuts the fractions off what a header calls integers.
    lines = (
        _ARFF_TYPE.sub(lambda found: found[1] + ("string" if found[2][0] in "dD" else "real"), line)
        for line in lines
    )
    try:
        found = liac.load(lines, return_type=liac.DENSE_GEN)
        names = [column for column, _ in found["attributes"]]
        cells = packed(place, enumerate(found["data"], 1), names, "object").infer_objects()
    except liac.ArffException as error:
        said = re.sub(r",? (at|in) line -1", "", str(error))  # it counts lines in the header only
        raise TableError(f"{place} cannot be read as ARFF: {said}") from None
    nominal = {column: "category" for column, kind in found["attributes"] if isinstance(kind, list)}
    return Sheet(name, place, cells.astype(nominal))
