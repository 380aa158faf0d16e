"""Dotted paths into the settings of any prior, as spaces, `--set` and prior files write them."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel

from dagzoo.core.settings import ConfigError, brief, nearest, validate
from dagzoo.sources.base import LOCATION, TaskSource

# A field that holds a pair has a path for each end, as in layout.nodes.max.
ENDS = ("min", "max")
NAME = re.compile(r"[\w-]+")
# What a mapping of these keys describes is a range or choices, and not a block of settings.
SEARCHED = {"low", "high", "log", "choices"}


class Setting(NamedTuple):
    keys: tuple[str, ...]  # from the top of the prior's file
    value: Any  # plain data
    description: str
    is_option: bool = False  # another's function takes it, so it has no declared type
    is_location: bool = False
    also: tuple[Setting, ...] = ()  # the same setting of a mixture's other parts

    @property
    def is_pair(self) -> bool:
        pair = isinstance(self.value, list) and len(self.value) == 2
        return pair and all(isinstance(end, int | float) for end in self.value)


class Paths:
    """The settings of one prior, by path and in the order of its file; then any other blocks'."""

    def __init__(self, prior: TaskSource, **blocks: BaseModel) -> None:
        self._open: dict[str, tuple[str, ...]] = {}  # blocks of options, which take any name
        self._parts: dict[str, list[str]] = {}  # the start of each mixture's paths, and its parts'
        self.settings = dict(self._walk(prior, Setting((), None, "")))
        for name, block in blocks.items():
            self.settings.update(self._walk(block, Setting((name,), None, ""), name))
        self._spelt_out = {".".join(each.keys): path for path, each in self.settings.items()}

    def __iter__(self) -> Iterator[str]:
        for path, setting in self.settings.items():
            yield path
            yield from (f"{path}.{end}" for end in ENDS if setting.is_pair)

    def __contains__(self, path: str) -> bool:
        return self.find(path) is not None

    def values(self, *, locations: bool = True) -> dict[str, Any]:
        return {p: s.value for p, s in self.settings.items() if locations or not s.is_location}

    def find(self, path: str) -> tuple[Setting, int | None] | None:
        """The setting that a path names, and which end of it if the path names one."""
        if setting := self.settings.get(self._spelt_out.get(path, path)):
            return setting, None
        parent, _, last = path.rpartition(".")
        whole = self.settings.get(self._spelt_out.get(parent, parent))
        if whole and whole.is_pair and last in ENDS:
            return whole, ENDS.index(last)
        if parent in self._open and last.isidentifier() and not self._is_block(path):
            return Setting((*self._open[parent], last), None, "", is_option=True), None
        return self._at_the_start(path) or self._in_every_part(path)

    def _at_the_start(self, path: str) -> tuple[Setting, int | None] | None:
        """A field that the curriculum does not move yet starts at its own value."""
        above, start, field = path.partition("curriculum.start.")
        ramp = self.settings.get(f"{above}curriculum.ramp")
        if not (start and ramp and above + field in self):
            return None
        (setting, end), depth = self[above + field], len(ramp.keys) - 2
        keys = (*ramp.keys[:-1], "start", *setting.keys[depth:])
        return setting._replace(keys=keys, description=f"At the start: {setting.description}"), end

    def _in_every_part(self, path: str) -> tuple[Setting, int | None] | None:
        for above, parts in self._parts.items():
            if path.startswith(above) and not (inner := path[len(above) :]).startswith("mixture."):
                found = [each for part in parts if (each := self.find(part + inner))]
                if len(found) == len(parts):
                    first, *others = (s for setting, _ in found for s in (setting, *setting.also))
                    return first._replace(also=tuple(others)), found[0][1]
        return None

    def value(self, path: str) -> Any:
        """None for an option that the prior leaves to its function."""
        setting, end = self[path]
        return setting.value if end is None else setting.value[end]

    def __getitem__(self, path: str) -> tuple[Setting, int | None]:
        if found := self.find(path):
            return found
        raise KeyError(path)

    def place_of(self, path: str) -> tuple[int, tuple[str, ...], int]:
        """Sorts paths in the prior's order; equal for two spellings of one path."""
        setting, end = self[path]
        known = [each.keys for each in self.settings.values()]
        at = known.index(setting.keys) if setting.keys in known else len(known)
        return -1 if setting.also else at, setting.keys, -1 if end is None else end

    def flatten(self, entries: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
        """Entries by whole path, whether dotted or nested. `prefix` starts an error's message."""
        for path, entry in flatten(entries, self.__contains__):
            last = path.rpartition(".")[2]
            if path not in self:
                misplaced = [known for known in self if known.endswith(f".{last}")]
                meant = nearest(path, misplaced if len(misplaced) == 1 else list(self))
                raise ConfigError(
                    f"{prefix}{path} = {brief(entry)}: not a path in the prior. "
                    f"Did you mean {meant}?"
                )
            yield path, entry

    def _is_block(self, path: str) -> bool:
        return any(known.startswith(f"{path}.") for known in self.settings)

    def _walk(self, node: Any, at: Setting, path: str = "") -> Iterator[tuple[str, Setting]]:
        if isinstance(node, BaseModel):
            for name, info in type(node).model_fields.items():
                child, keys = getattr(node, name), (*at.keys, name)
                # A part's path leads straight to its prior's settings.
                inner = path if isinstance(child, TaskSource) else f"{path}.{name}".lstrip(".")
                if name == "options":
                    self._open[inner] = self._open[".".join(keys)] = keys
                if name == "mixture":
                    self._parts[inner.removesuffix(name)] = [f"{inner}.{part}." for part in child]
                located = info.json_schema_extra == LOCATION
                about = Setting(keys, None, info.description or "", name == "options", located)
                yield from self._walk(child, about, inner)
        elif isinstance(node, dict) and all(NAME.fullmatch(name) for name in node):
            for name, child in node.items():
                yield from self._walk(child, at._replace(keys=(*at.keys, name)), f"{path}.{name}")
        else:
            yield path, at._replace(value=list(node) if isinstance(node, tuple) else node)


def flatten(
    entries: Mapping[Any, Any], is_whole: Callable[[str], bool], prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    """Entries by their whole path, whether they were written dotted or nested."""
    for key, entry in entries.items():
        path = f"{prefix}{key}"
        if isinstance(entry, dict) and entry and not (entry.keys() & SEARCHED or is_whole(path)):
            yield from flatten(entry, is_whole, f"{path}.")
        else:
            yield path, entry


def value_at(prior: TaskSource, path: str) -> Any:
    return Paths(prior).value(path)


def place[Source: TaskSource](values: Mapping[str, Any], prior: Source, source: str) -> Source:
    """`prior` with these values at their paths. What it left unset stays so."""
    # One end of a pair's start takes the other from the changed prior.
    starts = {path: x for path, x in values.items() if "curriculum.start." in path}
    if starts and len(starts) < len(values):
        others = {path: x for path, x in values.items() if path not in starts}
        return place(starts, place(others, prior, source), source)
    known, data = Paths(prior), prior.model_dump(mode="json", exclude_unset=True)
    # What sets all parts of a mixture comes first, so that one part's own value stands.
    for path in sorted(values, key=lambda path: not known[path][0].also):
        setting, end = known[path]
        for each in (setting, *setting.also):
            _put(values[path], data, each, end)
    try:
        return validate(type(prior), data, source)
    except ConfigError as error:
        message = re.sub(r"\.([01]) = ", lambda end: f".{ENDS[int(end[1])]} = ", str(error))
        raise ConfigError(message.splitlines()[0]) from None


def _put(value: Any, block: dict[str, Any], setting: Setting, end: int | None) -> None:
    *above, name = setting.keys
    for key in above:
        block = block.setdefault(key, {})
    if end is not None:
        held = block.get(name, setting.value)
        pair = list(held) if isinstance(held, list | tuple) and len(held) == 2 else [held] * 2
        pair[end], value = value, pair
    block[name] = value


def differences(prior: TaskSource, other: TaskSource) -> dict[str, tuple[Any, Any]]:
    """Where a prior differs from another: its own value, and the other's or None."""
    own, theirs = (Paths(each).values(locations=False) for each in (prior, other))
    return {p: (x, theirs.get(p)) for p, x in own.items() if p not in theirs or x != theirs[p]}
