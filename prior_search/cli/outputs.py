"""Output paths, checked before the work that fills them."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from dagzoo.core.files import typed_path
from dagzoo.core.settings import ConfigError


def writable(path: Path, replaceable: Callable[[Path], object], kind: str) -> Path:
    """`path` with links followed and its folder made, unless it holds another kind of file."""
    path = typed_path(path)
    if path.exists() and not path.is_file():
        raise ConfigError(f"{path} is not a file. Give -o a file's name.")
    if path.exists() and path.stat().st_size and not _accepts(replaceable, path):
        raise ConfigError(f"{path} exists and is not {kind}. Delete it, or give -o another name.")
    try:
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}.") from None
    return path


def _accepts(replaceable: Callable[[Path], object], path: Path) -> bool:
    try:
        return bool(replaceable(path))
    except ConfigError:
        return False
