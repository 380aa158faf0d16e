"""Telling a text file that we wrote, and that nobody has changed, from any other.

Such a file holds a comment with its kind and the checksum of the rest. Only it may be replaced.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Literal

Kind = Literal["prior", "study", "report", "inspection"]

_MARK = re.compile(
    rb"(?:#|<!--) Written by prior-search: (\w+), checksum ([0-9a-f]+)(?: -->)?\r?\n"
)
_HEAD = 256  # bytes within which the mark lies


def checksum(content: bytes) -> str:
    """The same with either kind of line end, which Windows and git exchange unasked."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


def marked(text: str, kind: Kind) -> str:
    """YAML with the mark as its first line, or a page with the mark after its doctype."""
    mark = f"Written by prior-search: {kind}, checksum {checksum(text.encode(errors='replace'))}"
    if text.startswith("<!doctype"):
        return text.replace("\n", f"\n<!-- {mark} -->\n", 1)
    return f"# {mark}\n{text}"


def is_ours(path: Path, kind: Kind, copies: Iterable[Path] = ()) -> bool:
    """Whether this is our file of that kind, unchanged.

    A file without a mark, as release 0.1.0 wrote them, counts if one of `copies` is the same.
    """
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(_HEAD)
        if mark := _MARK.search(head):
            rest = head[: mark.start()] + head[mark.end() :] + file.read()
            return mark.groups() == (kind.encode(), checksum(rest).encode())
    size = path.stat().st_size
    alike = (copy for copy in copies if copy.is_file() and copy.stat().st_size == size)
    return any(copy.read_bytes() == path.read_bytes() for copy in alike)


def place_for(path: Path, kind: Kind, copies: str) -> Path:
    """`path`, or a name beside it where that holds the user's work. `copies` is a glob."""
    if not os.path.lexists(path) or is_ours(path, kind, path.parent.glob(copies)):
        return path
    return next(n for n in _beside(path, "new") if not os.path.lexists(n) or is_ours(n, kind))


def unused_name(path: Path) -> Path:
    """Where to keep what `path` holds, when `path` itself is needed."""
    return next(name for name in _beside(path, "old") if not os.path.lexists(name))


def _beside(path: Path, word: str) -> Iterator[Path]:
    for number in count(1):
        yield path.with_name(f"{path.stem}.{word}{number if number > 1 else ''}{path.suffix}")
