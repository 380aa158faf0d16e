"""The small files of a study folder: written whole, and read only in a format that is known."""

import json
from pathlib import Path

from dagzoo.core.files import atomic_write
from dagzoo.core.settings import ConfigError, Model, validate

FORMAT = 1


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as draft:
        draft.write_text(text, encoding="utf-8")


def read_json(model: type[Model], path: Path) -> Model:
    try:
        data = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is damaged: {error}.") from None
    if isinstance(data, dict) and data.get("format") != FORMAT:
        raise ConfigError(
            f"{path} has format {data.get('format')!r}, and this release reads format {FORMAT}."
        )
    return validate(model, data, str(path))
