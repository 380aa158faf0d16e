"""Cells under their column names, not yet typed: what every kind of source gives."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from objectives.tables.table import TableError

MAX_BYTES = 200_000_000
MAX_CELLS = 20_000_000
MAX_COLUMNS = 2_000


@dataclass(frozen=True)
class Sheet:
    name: str
    place: str  # how messages refer to it
    cells: pd.DataFrame  # the index holds the row numbers that the user sees
    notes: list[str] = field(default_factory=list)  # on how it was read
    target: str | None = None  # the source's own choice
    absent: dict[str, str] = field(default_factory=dict)  # why these columns came without values


def as_pandas(table: Any) -> pd.DataFrame | None:
    """A pandas, polars or Arrow table with its categories and times; None for anything else."""
    if isinstance(table, pd.DataFrame):
        dtypes = table.dtypes.tolist()
        if places := [at for at, dtype in enumerate(dtypes) if isinstance(dtype, pd.ArrowDtype)]:
            table = table.copy(deep=False)
            for at in places:
                table.isetitem(
                    at, pa.array(table.iloc[:, at]).to_pandas(date_as_object=False).array
                )
        return table
    if hasattr(table, "__arrow_c_stream__") and hasattr(table, "schema"):
        # Polars' own export gives the types that older releases of pyarrow can convert.
        arrow = table.to_arrow() if hasattr(table, "to_arrow") else pa.table(table)
        schema = pa.schema(map(_signed, arrow.schema), arrow.schema.metadata)
        return arrow.cast(schema).to_pandas(date_as_object=False)
    return None


def from_frame(name: str, place: str, frame: pd.DataFrame) -> Sheet:
    check_size(place, *frame.shape)
    # A named index is data that `set_index` moved, such as the time or the group.
    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    frame.index += 1
    return Sheet(name, place, frame.set_axis(list(map(str, frame.columns)), axis=1))


def check_size(place: Path | str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise _too_large(place, f"{MAX_COLUMNS:,} columns")
    if rows * columns > MAX_CELLS:
        raise _too_large(place, f"{MAX_CELLS:,} cells")


def check_bytes(place: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise _too_large(place, f"{MAX_BYTES // 10**6} MB")


def _signed(column: pa.Field) -> pa.Field:
    """Polars numbers its categories without a sign, which pyarrow 17 cannot give to pandas."""
    if not pa.types.is_dictionary(kind := column.type):
        return column
    return column.with_type(pa.dictionary(pa.int32(), kind.value_type, kind.ordered))


def _too_large(place: Path | str, limit: str) -> TableError:
    return TableError(
        f"{place} is past the limit of {limit}. Give a sample of it: episodes need only a few "
        "thousand rows and a hundred columns."
    )
