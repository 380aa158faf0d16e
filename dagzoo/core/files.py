"""Paths as users type them, and writing so that a kill never leaves half a file."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """A name beside `path` to write a file or a folder under; it becomes `path` on success."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        yield draft
        if draft.is_file():
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
        elif draft.is_dir() and path.is_dir():
            path.rmdir()  # Windows replaces no folder, not even an empty one
        draft.replace(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        draft.unlink(missing_ok=True)


def typed_path(path: str | os.PathLike[str]) -> Path:
    """With ~ expanded. Path.expanduser would raise on a file named like ~draft.csv."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
