"""The records of a study folder: written whole, and read only if known and undamaged."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

import objectives
from dagzoo.core.files import atomic_write
from dagzoo.core.settings import ConfigError, validate
from prior_search.record.marks import checksum

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1


class Damaged(ConfigError):
    """A file of a study folder is not as it was written. The message gives the way out."""

    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(f"{path} is damaged: {str(cause).rstrip('.')}.\n{_way_out(path)}")
        self.path = path


def _way_out(path: Path) -> str:
    start, again = "Restore it from a copy, or", "and `prior-search run` on the study folder"
    if path.name == "prior-search.json":
        return f"{start} run the folder's study.yaml with --out and a new folder."
    if path.parent.parent.name == "trials":
        return f"{start} delete {path.parent}, {again} runs that trial again."
    if path.name in ("confirmation.json", "baselines.parquet"):
        return f"{start} delete it, {again} makes it again when it is needed."
    whole = path.name in ("model.json", "weights.safetensors", "validation.parquet")
    lost = path.parent if whole else path
    return f"{start} delete {lost}, and any confirmation.json, {again} makes them again."


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(
    path: Path, record: BaseModel, files: Iterable[Path] = (), indent: int | None = None
) -> None:
    """The record with its own checksum, and with those of the `files` that it describes."""
    data = json.loads(record.model_dump_json())
    if checksums := {file.name: checksum(file.read_bytes()) for file in files}:
        data["files"] = checksums
    data["checksum"] = _checksum_of(data)
    write_text(path, json.dumps(data, indent=indent, separators=None if indent else (",", ":")))


def read_json[Model: BaseModel](model: type[Model], path: Path) -> Model:
    return read_record(model, path)[0]


def read_record[Model: BaseModel](
    model: type[Model], path: Path
) -> tuple[Model, dict[str, str] | None]:
    """The record and its files' checksums, or None for these if it was written without."""
    content = read_checked(path, None)
    try:
        data = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise Damaged(path, error) from None
    if not isinstance(data, dict) or "format" not in data:
        raise Damaged(path, "it names no format")
    if data["format"] != FORMAT:
        raise ConfigError(
            f"{path} has format {data['format']!r}, and this release reads format {FORMAT}."
        )
    files = None
    if "checksum" in data:
        if data.pop("checksum") != _checksum_of(data):
            raise Damaged(path, "its values are not those that were written")
        files = data.pop("files", {})
    try:
        return validate(model, data, path.name), files
    except ConfigError as error:
        raise Damaged(path, str(error).partition("\n")[0].partition(": ")[2]) from None


def read_checked(path: Path, expected: str | None) -> bytes:
    """A file that a record describes, held to the checksum there if it has one."""
    if not path.is_file():
        raise Damaged(path, "it is missing")
    content = path.read_bytes()
    if expected not in (None, checksum(content)):
        raise Damaged(path, "it was cut short or changed after it was written")
    return content


def read_scores(path: Path) -> pd.DataFrame:
    try:
        return objectives.read_scores(path)
    except ConfigError as error:
        if error.__cause__ is None:  # whole, but of another format
            raise
        raise Damaged(path, error.__cause__) from None


def _checksum_of(data: dict[str, Any]) -> str:
    """Of the values, so that a file which was only laid out anew is still whole."""
    return checksum(json.dumps(data, sort_keys=True).encode())
