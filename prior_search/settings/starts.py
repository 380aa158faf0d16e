"""Starting priors, as points of a study's space."""

from collections.abc import Mapping
from typing import Any

from dagzoo.core.settings import ConfigError
from prior_search.settings.space import (
    ENDS,
    Dimension,
    Point,
    by_path,
    contains,
    dimensions,
    place,
    value_at,
)
from prior_search.settings.study import Study
from prior_search.settings.template import flow


def start_point(study: Study, values: Mapping[Any, Any], source: str) -> Point:
    """The searched ones of these values of φ. The others must be what every trial has."""
    searched, given = dimensions(study.space), dict(by_path(values, f"{source}: "))
    fixed = {path: entry for path, entry in study.space.items() if path not in searched}
    prior = place(fixed | given, study.reference, source)
    # A pair may be given whole and searched by its ends, or the other way round.
    named = {*given, *(f"{path}.{end}" for path in given for end in ENDS)}
    named |= {path.rpartition(".")[0] for path in given}
    point = {
        path: _as_searched(value_at(prior, path), entry)
        for path, entry in searched.items()
        if path in named
    }
    reached = place(fixed | point, study.reference, source)
    faults = [
        f"{path} = {flow(value)} is outside {flow(searched[path])}"
        for path, value in point.items()
        if not contains(searched[path], value)
    ] + [
        f"{path} = {flow(value)} is not searched, and is {flow(held)} in every trial"
        for path in given
        if (value := value_at(prior, path)) != (held := value_at(reached, path))
    ]
    if faults:
        raise ConfigError(
            f"{source} is outside the space:\n  " + "\n  ".join(faults) + "\n"
            "Widen the space, or write the start as a mapping of the paths that it searches."
        )
    if not point:
        raise ConfigError(f"{source} gives no value to any path that the space searches.")
    return point


def _as_searched(value: Any, entry: Dimension) -> Any:
    """In the space, one number may stand for both ends of a pair."""
    single = isinstance(value, list) and value[0] == value[1] and not contains(entry, value)
    return value[0] if single else value
