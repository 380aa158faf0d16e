"""The search space: dotted paths of φ, each with a range, a set of choices or a fixed value."""

import functools
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, Self

from pydantic import Field, JsonValue, model_validator

from dagzoo import Prior
from dagzoo.core.settings import Block, ConfigError, brief, field_paths, nearest, validate

# A field that holds a pair is searched by its ends, as in layout.nodes.max.
ENDS = ("min", "max")


class Interval(Block):
    """Numbers from low to high, both included; whole numbers if the field takes only those."""

    low: float = Field(description="The least value.")
    high: float = Field(description="The greatest value.")
    log: bool = Field(False, description="Search on a logarithmic scale.")

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.low > self.high:
            raise ValueError(
                f"the range is reversed: low = {self.low:g} is above high = {self.high:g}"
            )
        if self.log and self.low <= 0:
            raise ValueError(f"a log range must start above 0, but low = {self.low:g}")
        return self


class Choices(Block):
    """A set of values, in no order."""

    choices: list[JsonValue] = Field(min_length=1, max_length=1000, description="The values.")


Dimension = Interval | Choices
Fixed = bool | int | float | str | list[int | float] | None
Space = dict[str, Dimension | Fixed]
Point = dict[str, Any]


def value_at(prior: Prior, path: str) -> Any:
    """The value of φ at a dotted path, as plain data."""
    value: Any = prior
    for name in path.split("."):
        value = value[ENDS.index(name)] if name in ENDS else getattr(value, name)
    return list(value) if isinstance(value, tuple) else value


@functools.cache
def paths() -> tuple[str, ...]:
    """Every path that a space may name, in φ's order."""
    default = Prior()
    found = []
    for path in field_paths(Prior):
        found.append(path)
        if isinstance(value_at(default, path), list):
            found += [f"{path}.{end}" for end in ENDS]
    return tuple(found)


def field_of(path: str) -> str:
    """The path of the field itself, where `path` names an end of a pair."""
    field, _, end = path.rpartition(".")
    return field if end in ENDS else path


def describe(path: str) -> str:
    """What the field at a path means."""
    *blocks, name = field_of(path).split(".")
    block = functools.reduce(getattr, blocks, Prior())
    return type(block).model_fields[name].description or ""


def place(point: Mapping[str, Any], prior: Prior, source: str) -> Prior:
    """`prior` with a point's values in place of its own."""
    data = prior.model_dump(mode="json")
    for path, value in point.items():
        *blocks, name = field_of(path).split(".")
        block: Any = functools.reduce(lambda inner, key: inner[key], blocks, data)
        if path != field_of(path):
            held = block[name]
            pair = list(held) if isinstance(held, list | tuple) and len(held) == 2 else [held] * 2
            pair[ENDS.index(path.rpartition(".")[2])], value = value, pair
        block[name] = value
    try:
        return validate(Prior, data, source)
    except ConfigError as error:
        message = re.sub(r"\.([01]) = ", lambda end: f".{ENDS[int(end[1])]} = ", str(error))
        raise ConfigError(message.splitlines()[0]) from None


def flatten(entries: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Entries by their whole path, whether they were written dotted or nested."""
    for key, entry in entries.items():
        path = f"{prefix}{key}"
        if isinstance(entry, dict) and _holds_paths(path, entry):
            yield from flatten(entry, f"{path}.")
        else:
            yield path, entry


def by_path(entries: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    """As `flatten`, but a path that φ lacks is refused, with `prefix` before its name."""
    for path, entry in flatten(entries):
        if path not in paths():
            raise ConfigError(
                f"{prefix}{path} = {brief(entry)}: not a path in φ. "
                f"Did you mean {_nearest_path(path)}?"
            )
        yield path, entry


def _holds_paths(path: str, entry: dict[Any, Any]) -> bool:
    if path in paths():
        return False
    return any(known.startswith(f"{path}.") for known in paths()) and not (
        entry.keys() & {*Interval.model_fields, *Choices.model_fields}
    )


def read_space(entries: object) -> Space:
    """A study file's `space`, with every path and range checked."""
    if not isinstance(entries, dict):
        raise ConfigError(
            f"space = {brief(entries)}: write lines such as "
            "`layout.edge_bias: {low: -1, high: 3}` under it."
        )
    space: Space = {}
    for path, entry in by_path(entries, "space."):
        if path in space:
            raise ConfigError(f"space.{path} is given twice.")
        space[path] = _read_entry(path, entry)
    for path in space:
        if (whole := path.rpartition(".")[0]) in space:
            raise ConfigError(f"space.{path} and space.{whole} set the same value: keep one.")
    # The sampler draws in this order, so the order of a file's lines must not matter.
    return {path: space[path] for path in paths() if path in space}


def _nearest_path(path: str) -> str:
    misplaced = [known for known in paths() if known.endswith("." + path.rpartition(".")[2])]
    return nearest(path, misplaced if len(misplaced) == 1 else paths())


def _read_entry(path: str, entry: Any) -> Dimension | Fixed:
    is_pair = f"{path}.max" in paths()
    if isinstance(entry, dict):
        keys = [*Interval.model_fields, *Choices.model_fields]
        if is_pair and entry.keys() & {*ENDS}:
            raise ConfigError(
                f"space.{path} = {brief(entry)}: fix it with [low, high], "
                f"or search its ends as {path}.min and {path}.max."
            )
        for key in entry.keys() - {*keys}:
            meant = {"min": "low", "max": "high"}.get(key) or nearest(key, keys)
            raise ConfigError(
                f"space.{path}.{key} = {brief(entry[key])}: unknown key. Did you mean {meant}?"
            )
        kind = Choices if "choices" in entry else Interval
        return validate(kind, entry, f"space.{path}")  # type: ignore[return-value]
    if isinstance(entry, list) and not (is_pair and all(isinstance(x, int | float) for x in entry)):
        raise ConfigError(
            f"space.{path} = {brief(entry)}: a list could mean a range or choices. "
            "Write {low: A, high: B} or {choices: [A, B]}."
        )
    fixed: Dimension | Fixed = entry
    return fixed


def dimensions(space: Space) -> dict[str, Dimension]:
    """The entries that are searched."""
    return {path: entry for path, entry in space.items() if isinstance(entry, Dimension)}


def contains(dimension: Dimension, value: object) -> bool:
    if isinstance(dimension, Choices):
        return value in dimension.choices
    return isinstance(value, int | float) and dimension.low <= value <= dimension.high


def holds(searched: Mapping[str, Dimension], point: Point) -> bool:
    """Whether a point lies in the space. The reference's and a start's may not."""
    return all(contains(entry, point.get(path)) for path, entry in searched.items())


def to_unit(interval: Interval, value: float) -> float:
    """Where a value lies in a range, on the range's own scale: 0 at low and 1 at high."""
    low, high, at = map(math.log if interval.log else float, (interval.low, interval.high, value))
    return (at - low) / (high - low) if high > low else 0.5


def from_unit(interval: Interval, place: float, whole: bool) -> float:
    """The value at a place from 0 to 1. The ends get as wide a share as any other whole number."""
    low, high = interval.low - whole / 2, interval.high + whole / 2
    value: float = low * (high / low) ** place if interval.log else low + place * (high - low)
    value = min(max(value, interval.low), interval.high)
    return round(value) if whole else value


def extremes(space: Space, reference: Prior) -> Iterator[Point]:
    """Points that show a fault of the space: each end and choice, and the narrowest pairs."""
    options = {
        path: entry.choices if isinstance(entry, Choices) else [entry.low, entry.high]
        for path, entry in dimensions(space).items()
    }
    centre: Point = dict(space)
    narrow: Point = {}
    for path, entry in dimensions(space).items():
        value, end = value_at(reference, path), path.rpartition(".")[2]
        centre[path] = value if contains(entry, value) else options[path][-1]
        numbers = sorted(option for option in options[path] if isinstance(option, int | float))
        if end in ENDS and numbers:
            centre[path], narrow[path] = numbers[0], numbers[-1]
            if end == "max":
                centre[path], narrow[path] = narrow[path], centre[path]
    yield centre
    for path, values in options.items():
        yield from (centre | {path: value} for value in values)
    yield centre | narrow
