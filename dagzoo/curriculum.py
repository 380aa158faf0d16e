"""Settings that move linearly from a value of their own at the start of training."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from dagzoo.core.settings import ConfigError, brief
from dagzoo.sources.base import TaskSource
from dagzoo.sources.paths import Paths, flatten, place

# A prior's sizes are the user's to give, so these move only by a factor.
FIXED = ("task.train_rows", "task.test_rows", "observation.features", "curriculum")


def nested(start: Mapping[Any, Any]) -> dict[str, Any]:
    """In one form and order, whether its keys were dotted or nested."""
    found: dict[str, Any] = {}
    for path, value in sorted(flatten(start, lambda _: False), key=lambda entry: entry[0]):
        *blocks, name = path.split(".")
        block = found
        for key in blocks:
            if not isinstance(block := block.setdefault(key, {}), dict):
                raise ValueError(f"{path} is given twice")
        block[name] = list(value) if isinstance(value, tuple) else value
    return found


def check_start(start: Mapping[str, Any], prior: TaskSource) -> None:
    """Every bound is linear, so all priors between two valid ones are valid."""
    known = Paths(prior)
    values = dict(known.flatten(start, "curriculum.start."))
    for path, value in values.items():
        named = f"curriculum.start.{path} = {brief(value)}"
        if path.startswith(FIXED):
            raise ConfigError(
                f"{named}: this cannot move. Sizes do by curriculum.start_rows and start_features"
            )
        if path not in known.settings or isinstance(value, dict):
            raise ConfigError(f"{named}: give both ends, as [low, high]")
        if not all(map(_is_numeric, (value, known.value(path)))):
            raise ConfigError(f"{named}: a field can move only from a number to a number")
    place(values, prior, "curriculum.start")


def moved[Settings: BaseModel](block: Settings, start: Mapping[str, Any], early: float) -> Settings:
    """`early` is 1 at the start, and 0 where the block's own values hold."""
    update: dict[str, Any] = {}
    for name, first in start.items():
        last = getattr(block, name)
        if isinstance(last, BaseModel):
            update[name] = moved(last, first, early)
        elif isinstance(last, tuple):
            ends = first if isinstance(first, list) else [first, first]
            update[name] = tuple(_between(a, b, early) for a, b in zip(ends, last, strict=True))
        else:
            update[name] = _between(first, last, early)
    return block.model_copy(update=update)


def _between(first: float, last: float, early: float) -> float:
    value = early * first + (1 - early) * last
    return round(value) if isinstance(last, int) else value


def _is_numeric(value: object) -> bool:
    return all(type(x) in (int, float) for x in (value if isinstance(value, list) else [value]))
