"""A study's space as Optuna's distributions, and as a unit cube for the samplers that need one."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from prior_search.search.additive import Floats, range_terms
from prior_search.settings.space import (
    Choices,
    Dimension,
    Interval,
    Point,
    contains,
    dimensions,
    from_unit,
    to_unit,
)
from prior_search.settings.study import Study

Params = dict[str, Any]  # a point as Optuna holds it


class SpaceTransform:
    """A range is one axis. A set has an axis for each choice, and the highest is chosen."""

    def __init__(self, study: Study) -> None:
        self.dimensions = dimensions(study.space)
        self.distributions = {name: _distribution(study, name) for name in self.dimensions}
        self._axes: dict[str, slice] = {}
        ranges: list[bool] = []
        for name, entry in self.dimensions.items():
            axes = [False] * len(entry.choices) if isinstance(entry, Choices) else [True]
            self._axes[name] = slice(len(ranges), len(ranges) + len(axes))
            ranges += axes
        self.is_range = np.array(ranges)

    def params(self, point: Point) -> Params:
        """Those of a point's values that lie in the space."""
        return {
            name: _param(self.dimensions[name], value)
            for name, value in point.items()
            if contains(self.dimensions[name], value)
        }

    def point(self, params: Mapping[str, Any]) -> Point:
        return {
            name: entry.choices[self._choice(name, params[name])]
            if isinstance(entry, Choices)
            else params[name]
            for name, entry in self.dimensions.items()
        }

    def places(self, trials: Sequence[Params]) -> Floats:
        """(trials, axes)"""
        places = np.zeros((len(trials), len(self.is_range)))
        for name, entry in self.dimensions.items():
            first = self._axes[name].start
            for place, params in zip(places, trials, strict=True):
                if isinstance(entry, Choices):
                    place[first + self._choice(name, params[name])] = 1
                else:
                    place[first] = to_unit(entry, params[name])
        return places

    def at(self, place: Floats) -> Params:
        params = {}
        for name, entry in self.dimensions.items():
            axes = place[self._axes[name]]
            if isinstance(entry, Choices):
                params[name] = _param(entry, entry.choices[axes.argmax()])
            else:
                whole = isinstance(self.distributions[name], IntDistribution)
                params[name] = from_unit(entry, float(axes[0]), whole)
        return params

    def terms(self, places: Floats) -> Floats:
        """The additive regression's design: a line for each axis, then a curve for each range."""
        return np.hstack([places, range_terms(places[:, self.is_range])[..., 1]])

    def _choice(self, name: str, param: Any) -> int:
        return int(self.distributions[name].to_internal_repr(param))


def _param(entry: Dimension, value: Any) -> Any:
    """Optuna stores only single values, so a choice of a pair goes in as text."""
    if isinstance(entry, Choices):
        value = entry.choices[entry.choices.index(value)]
    return json.dumps(value) if isinstance(value, list) else value


def _distribution(study: Study, name: str) -> BaseDistribution:
    entry = study.space[name]
    if isinstance(entry, Choices):
        return CategoricalDistribution([_param(entry, choice) for choice in entry.choices])
    assert isinstance(entry, Interval)
    if study.takes_whole_numbers(name):
        return IntDistribution(int(entry.low), int(entry.high), log=entry.log)
    return FloatDistribution(entry.low, entry.high, log=entry.log)
