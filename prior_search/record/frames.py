"""Copies of a study's DataFrames, without which it could not be resumed or rerun from a shell."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from dagzoo.core.files import atomic_write
from prior_search.record.folder import StudyFolder
from prior_search.settings.study import Study


def write_frames(folder: StudyFolder, study: Study, frames: Mapping[str, pd.DataFrame]) -> None:
    for name, path in _paths(folder, study).items():
        frame = frames[name]
        frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
        # In Parquet a column has one type, and a name of its own.
        names = list(map(str, frame.columns))
        frame = frame.set_axis(list(map(str, range(len(names)))), axis=1)
        # Parquet keeps the dtype `category` for text alone, and without it codes read as numbers.
        categories = [column for column in frame if frame[column].dtype == "category"]
        frame = pd.DataFrame({column: _storable(cells) for column, cells in frame.items()})
        frame.attrs = {"names": names, "categories": categories}
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with atomic_write(path) as draft:
            draft.write_bytes(frame.to_parquet())


def read_frames(folder: StudyFolder, study: Study) -> dict[str, pd.DataFrame]:
    paths = _paths(folder, study)
    return {name: _read(path) for name, path in paths.items() if path.exists()}


def _read(path: Path) -> pd.DataFrame:
    frame = pd.read_parquet(path)
    categories = dict.fromkeys(frame.attrs["categories"], "category")
    return frame.astype(categories).set_axis(frame.attrs["names"], axis=1)


def _storable(column: pd.Series) -> pd.Series:
    """Dense, and as text if Parquet has no type for its values; Python's integers may be huge."""
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    values = column.cat.categories if column.dtype == "category" else column
    kind = pd.api.types.infer_dtype(values)
    untyped = kind in ("mixed", "mixed-integer", "interval", "complex")
    if untyped or (kind == "integer" and values.dtype == object):
        return column.astype("string")
    return column


def _paths(folder: StudyFolder, study: Study) -> dict[str, Path]:
    names = [table.frame for table in study.suite.tables if table.frame is not None]
    # A name may hold anything, and a file's name may not.
    return {
        name: folder.path / "frames" / f"{hashlib.sha256(name.encode()).hexdigest()[:16]}.parquet"
        for name in names
    }
