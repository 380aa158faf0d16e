"""Copies of a study's DataFrames, without which it could not be resumed or rerun from a shell."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from dagzoo.core.files import atomic_write
from dagzoo.core.settings import ConfigError
from prior_search.record.files import read_json
from prior_search.record.fingerprint import Fingerprint
from prior_search.record.folder import StudyFolder
from prior_search.settings.study import Study


def write_frames(folder: StudyFolder, study: Study, frames: Mapping[str, Any]) -> list[str]:
    """Store what the study uses of its frames, and which data sets its OpenML suites gave.

    Returns a line for each frame that says so.
    """
    said = []
    for source in {table.stored_as: table for table in study.suite.tables}.values():
        if (name := source.stored_as) is None:
            continue
        path = _path(folder, name)
        if source.openml_suite is not None:
            if name not in frames:
                _write(path, _members(folder, source.openml_suite))
        elif getattr(frames[name], "attrs", {}).get("read_from") != str(path):
            from objectives.tables.storing import used_part  # the readers are slow to import

            _write(path, used_part(name, frames, study.suite))
            said.append(
                f"The rows and columns that the study uses of DataFrame {name!r} are stored in "
                f"{path}, so that it can be resumed. Remove that file before you share the folder."
            )
    return said


def read_frames(folder: StudyFolder, study: Study) -> dict[str, pd.DataFrame]:
    names = (table.stored_as for table in study.suite.tables)
    paths = {name: _path(folder, name) for name in names if name is not None}
    return {name: _read(path) for name, path in paths.items() if path.exists()}


def _members(folder: StudyFolder, suite: str) -> pd.DataFrame:
    from objectives.tables.openml import suite_members

    tables = read_json(Fingerprint, folder.fingerprint).tables  # each named "name (id)"
    used = [n for n in suite_members(suite) if any(name.endswith(f" ({n})") for name in tables)]
    return pd.DataFrame({"id": used})


def _write(path: Path, frame: pd.DataFrame) -> None:
    # In Parquet a column has one type, and a name of its own.
    about = frame.attrs | {"names": list(frame.columns)}
    frame = frame.set_axis(list(map(str, range(frame.shape[1]))), axis=1).reset_index(drop=True)
    # Parquet keeps the dtype `category` for text alone, and without it codes read as numbers.
    about["categories"] = [column for column in frame if frame[column].dtype == "category"]
    frame = pd.DataFrame({column: _storable(cells) for column, cells in frame.items()})
    frame.attrs = about
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with atomic_write(path) as draft:
        draft.write_bytes(frame.to_parquet())


def _read(path: Path) -> pd.DataFrame:
    try:
        stored = pd.read_parquet(path)
        categories = dict.fromkeys(stored.attrs["categories"], "category")
        frame = stored.astype(categories).set_axis(stored.attrs["names"], axis=1)
    except OSError, ValueError, KeyError:
        raise ConfigError(
            f"{path} is damaged. Remove it, and give the study its table again."
        ) from None
    frame.attrs = {"not_stored": stored.attrs.get("not_stored", []), "read_from": str(path)}
    return frame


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


def _path(folder: StudyFolder, name: str) -> Path:
    # A name may hold anything, and a file's name may not.
    return folder.path / "frames" / f"{hashlib.sha256(name.encode()).hexdigest()[:16]}.parquet"
