"""Which settings of the prior moved J, and which way, by the additive regression on the trials.

Its posterior does not depend on how the sampler chose the points.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from dagzoo.core.threads import one_thread
from objectives.scoring.verdict import LEVEL, Difference
from objectives.tables.table import Floats
from prior_search.record.results import Trial
from prior_search.search.additive import posterior, range_terms, tame
from prior_search.settings.space import Choices, Dimension, Interval, holds, to_unit

CERTAINTY = 0.995  # of a term's sign, for its field's effect to be told from noise
SPARE_TRIALS = 10  # needed beyond one for each field
MOST_LEVELS = 16  # of a range that are drawn, and of the choices that get a term
DRAWS = 1500

Shape = Literal["rises", "falls", "peak", "trough", "choice"]


@dataclass(frozen=True)
class Effect:
    """How J changes over the values of one field that were tried, with the others held still."""

    path: str
    values: list[Any]
    places: list[float]  # of the values, from 0 to 1
    curve: list[Difference]  # J at each value, less its mean over them
    best: int  # among the values
    worst: int
    gain: Difference  # from the worst value to the best
    shape: Shape
    clear: bool  # told from noise


@dataclass(frozen=True)
class Importance:
    trials: int  # that the regression can use
    needed: int  # with fewer, there are no effects
    effects: list[Effect]  # the clear ones first, and the largest first
    blocks: dict[str, Difference | None]  # the sum of the gains of a block's clear fields


class _Terms(NamedTuple):
    values: list[Any]
    places: Floats
    at_trials: Floats  # (trials, terms)
    at_values: Floats  # (values, terms)
    tests: Floats  # (tests, terms): contrasts that are all 0 if the field does nothing


def importance(dimensions: Mapping[str, Dimension], trials: Sequence[Trial]) -> Importance:
    """The effect of each field that varied."""
    # The baseline is not of the search. Leaving out the pruned would hide what harms.
    usable = [
        trial
        for trial in trials
        if trial.number and trial.estimate is not None and holds(dimensions, trial.params)
    ]
    scores, needed = np.array([trial.estimate for trial in usable]), len(dimensions) + SPARE_TRIALS
    varied = {}
    for path, entry in dimensions.items():
        values = [trial.params.get(path) for trial in usable]
        if any(value != values[0] for value in values):
            if isinstance(entry, Choices):
                varied[path] = _of_choices(entry, values)
            else:
                varied[path] = _of_range(entry, values)
    if len(usable) < needed or not varied or not np.ptp(scores):
        return Importance(len(usable), needed, [], {})

    columns = [terms.at_trials for terms in varied.values()]
    ends = np.cumsum([column.shape[1] for column in columns])
    scores, rng = tame(scores), np.random.default_rng(0)
    with one_thread():
        draws = np.split(posterior(np.hstack(columns), scores, DRAWS, rng), ends[:-1])
    effects, gains = [], dict[str, list[Floats]]()
    for (path, terms), drawn in zip(varied.items(), draws, strict=True):
        curves = (terms.at_values - terms.at_values.mean(axis=0)) @ drawn  # (values, draws)
        worst, *_, best = np.argsort(curves.mean(axis=1)).tolist()
        gain = curves[best] - curves[worst]
        certainty = (1 + np.abs(np.sign(terms.tests @ drawn).mean(axis=1)).max()) / 2
        clear = bool(certainty >= CERTAINTY and _summary(gain).low > 0)
        shape = "choice" if isinstance(dimensions[path], Choices) else _shape(curves, best, worst)
        drawing = terms.values, terms.places.tolist(), [*map(_summary, curves)]
        effects.append(Effect(path, *drawing, best, worst, _summary(gain), shape, clear))
        gains.setdefault(path.partition(".")[0], []).extend([gain] if clear else [])
    effects.sort(key=lambda effect: (not effect.clear, -effect.gain.value))
    blocks = {
        name: _summary(np.sum(each, axis=0)) if each else None for name, each in gains.items()
    }
    return Importance(len(usable), needed, effects, blocks)


def _of_choices(entry: Choices, values: list[Any]) -> _Terms:
    chosen = np.array([entry.choices.index(value) for value in values])
    tried, counts = np.unique(chosen, return_counts=True)
    kept = np.sort(tried[np.argsort(-counts, kind="stable")[:MOST_LEVELS]])
    each = np.eye(len(kept))
    places = (np.arange(len(kept)) + 0.5) / len(kept)
    at_trials = (chosen[:, None] == kept).astype(float)
    return _Terms([entry.choices[at] for at in kept], places, at_trials, each, each - 1 / len(kept))


def _of_range(entry: Interval, values: list[Any]) -> _Terms:
    places = np.array([to_unit(entry, value) for value in values])
    # Only values that were tried are drawn or named, so whole numbers stay whole.
    nearest = np.abs(places - np.linspace(0, 1, MOST_LEVELS)[:, None]).argmin(axis=1)
    shown = nearest[np.unique(places[nearest], return_index=True)[1]]
    count = min(2, len(shown) - 1)
    terms = range_terms(places)[:, :count]
    return _Terms([values[at] for at in shown], places[shown], terms, terms[shown], np.eye(count))


def _shape(curves: Floats, best: int, worst: int) -> Shape:
    ends = curves[[0, -1]]
    if all(_summary(curves[best] - end).low > 0 for end in ends):
        return "peak"
    if all(_summary(end - curves[worst]).low > 0 for end in ends):
        return "trough"
    return "rises" if best > worst else "falls"


def _summary(draws: Floats) -> Difference:
    low, high = np.quantile(draws, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return Difference(value=draws.mean(), low=low, high=high)
