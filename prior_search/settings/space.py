"""The search space: paths of a prior, each with a range, a set of choices or a fixed value."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, Self, cast

from pydantic import Field, JsonValue, model_validator

from dagzoo.core.settings import Block, ConfigError, brief, nearest, validate
from dagzoo.sources.paths import ENDS, Paths


class Interval(Block):
    """Numbers from low to high, both included; whole numbers if the field takes only those."""

    low: int | float = Field(description="The least value.")
    high: int | float = Field(description="The greatest value.")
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
Fixed = bool | int | float | str | list[JsonValue] | None
Space = dict[str, Dimension | Fixed]
Point = dict[str, Any]


def read_space(entries: object, known: Paths) -> Space:
    """A study file's `space`, with every path and range checked."""
    if not isinstance(entries, dict):
        raise ConfigError(
            f"space = {brief(entries)}: write lines such as "
            "`layout.edge_bias: {low: -1, high: 3}` under it."
        )
    spellings = {}
    space: Space = {}
    for path, entry in known.flatten(entries, "space."):
        if (place := known.place_of(path)) in spellings:
            raise ConfigError(f"space.{path} is given twice.")
        spellings[place], space[path] = path, _read_entry(path, entry, known)
    for (at, keys, end), path in spellings.items():
        if end >= 0 and (whole := spellings.get((at, keys, -1))):
            raise ConfigError(f"space.{path} and space.{whole} set the same value: keep one.")
    # The sampler draws in this order, so the order of a file's lines must not matter.
    return {path: space[path] for _, path in sorted(spellings.items())}


def _read_entry(path: str, entry: Any, known: Paths) -> Dimension | Fixed:
    is_pair = f"{path}.max" in known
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
    is_list = isinstance(known.value(path), list) and not is_pair  # an option may be any list
    if (
        isinstance(entry, list)
        and not is_list
        and not (is_pair and all(isinstance(x, int | float) for x in entry))
    ):
        raise ConfigError(
            f"space.{path} = {brief(entry)}: a list could mean a range or choices. "
            "Write {low: A, high: B} or {choices: [A, B]}."
        )
    return cast(Fixed, entry)


def dimensions(space: Space) -> dict[str, Dimension]:
    """The entries that are searched."""
    return {path: entry for path, entry in space.items() if isinstance(entry, Dimension)}


def fixed_values(space: Space) -> Point:
    return {path: entry for path, entry in space.items() if not isinstance(entry, Dimension)}


def contains(dimension: Dimension, value: object) -> bool:
    if isinstance(dimension, Choices):
        return value in dimension.choices
    return isinstance(value, int | float) and dimension.low <= value <= dimension.high


def holds(searched: Mapping[str, Dimension], point: Point) -> bool:
    """Whether a point lies in the space. The baseline's and a start's may not."""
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
    return round(value) if whole else float(value)


def extremes(space: Space, known: Paths) -> Iterator[Point]:
    """Points that show a fault of the space: each end and choice, and the narrowest pairs."""
    options = {
        path: entry.choices if isinstance(entry, Choices) else [entry.low, entry.high]
        for path, entry in dimensions(space).items()
    }
    centre: Point = dict(space)
    narrow: Point = {}
    for path, entry in dimensions(space).items():
        value, end = known.value(path), path.rpartition(".")[2]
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
