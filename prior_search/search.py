"""Optuna: which φ to try next, and the record of every trial in optuna.db."""

import json
import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.samplers import BaseSampler, GPSampler, RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState, create_trial

from prior_search.folder import StudyFolder
from prior_search.results import Trial
from prior_search.space import Choices, Dimension, Point, contains, dimensions, extremes, value_at
from prior_search.stores import open_optuna
from prior_search.study import Study


class Search:
    """Two Optuna studies that hold the same trials: one on disk, one that the sampler reads.

    The stored one gets each trial with all its parameters in one transaction, so a kill cannot
    leave half a point, and it says truthfully which trials failed. The sampler's sees a trial
    that failed or breached a guardrail as the worst possible, because Optuna's samplers ignore
    failures and would return to them.
    """

    def __init__(self, study: Study, stored: optuna.Study, finished: Mapping[int, Trial]) -> None:
        self._study = study
        self._dimensions = dimensions(study.space)
        self._distributions = {name: self._distribution(name) for name in self._dimensions}
        self._finished = finished
        self._stored = stored
        self._seen = optuna.create_study(direction="maximize")
        self.points: list[Point] = []
        for held in stored.get_trials(deepcopy=False):
            self.points.append(self._point(held.number, held.params))
            self._seen.add_trial(self._as_seen(held.number))
            if held.number in finished and not held.state.is_finished():
                self.tell(finished[held.number])
        # The result files are enough to rebuild a store that was deleted.
        while len(self.points) <= max(finished, default=-1):
            if (number := self.ask()) in finished:
                self.tell(finished[number])

    def ask(self) -> int:
        """Start the next trial, and return its number; its point is added to `points`."""
        number = len(self.points)
        if number == 0 or number in self._finished:
            known = self._finished.get(number)
            self.points.append(known.params if known else self._point(0, {}))
            self._seen.add_trial(self._frozen(number))
        else:
            self._seen.sampler = self._sampler(number)
            with warnings.catch_warnings(action="ignore"):
                params = self._seen.ask(self._distributions).params
            self.points.append(self._point(number, params))
        self._stored.add_trial(self._frozen(number))
        return number

    def tell(self, trial: Trial) -> None:
        state, value = self._verdict(trial.number, trial)
        self._seen.tell(trial.number, value, state, skip_if_finished=True)
        self._stored.tell(
            trial.number, trial.scores["J"], TrialState[trial.state], skip_if_finished=True
        )

    def _sampler(self, number: int) -> BaseSampler:
        # One sampler for the whole study would repeat its points after a resume.
        seed = int(np.random.SeedSequence([self._study.seed, number]).generate_state(1)[0])
        if self._study.sampler == "random":
            return RandomSampler(seed)
        kind = {"tpe": TPESampler, "gp": GPSampler}[self._study.sampler]
        with warnings.catch_warnings(
            action="ignore", category=optuna.exceptions.ExperimentalWarning
        ):
            sampler: BaseSampler = kind(seed=seed, n_startup_trials=self._study.startup_trials)
        return sampler

    def _verdict(self, number: int, trial: Trial) -> tuple[TrialState, float | None]:
        """What the sampler is told of a finished trial."""
        if number == 0 and not self._reference_is_in_space():
            return TrialState.FAIL, None
        merit = trial.merit(self._study.objective)
        return TrialState.COMPLETE, -math.inf if merit is None else merit

    def _reference_is_in_space(self) -> bool:
        point = self.points[0]
        inside = all(contains(self._dimensions[name], value) for name, value in point.items())
        return inside and self._study.prior_at(point) == self._study.reference

    def _as_seen(self, number: int) -> FrozenTrial:
        if number not in self._finished:
            return self._frozen(number)
        return self._frozen(number, *self._verdict(number, self._finished[number]))

    def _frozen(
        self, number: int, state: TrialState = TrialState.RUNNING, value: float | None = None
    ) -> FrozenTrial:
        params = {
            name: _param(self._dimensions[name], value)
            for name, value in self.points[number].items()
            if contains(self._dimensions[name], value)
        }
        distributions = {name: self._distributions[name] for name in params}
        return create_trial(state=state, value=value, params=params, distributions=distributions)

    def _point(self, number: int, params: Mapping[str, Any]) -> Point:
        if number == 0:
            reference = self._study.reference
            return {name: value_at(reference, name) for name in self._dimensions}
        return {name: _value(entry, params[name]) for name, entry in self._dimensions.items()}

    def _distribution(self, name: str) -> BaseDistribution:
        entry = self._dimensions[name]
        if isinstance(entry, Choices):
            return CategoricalDistribution([_param(entry, choice) for choice in entry.choices])
        centre = next(extremes(self._study.space, self._study.reference))
        taken = value_at(self._study.prior_at(centre | {name: entry.high}), name)
        if isinstance(taken[0] if isinstance(taken, list) else taken, int):
            return IntDistribution(int(entry.low), int(entry.high), log=entry.log)
        return FloatDistribution(entry.low, entry.high, log=entry.log)


def _param(entry: Dimension, value: Any) -> Any:
    """Optuna stores only single values, so a choice of a pair goes in as text."""
    if isinstance(entry, Choices):
        value = entry.choices[entry.choices.index(value)]
    return json.dumps(value) if isinstance(value, list) else value


def _value(entry: Dimension, param: Any) -> Any:
    if isinstance(entry, Choices):
        return next(choice for choice in entry.choices if _param(entry, choice) == param)
    return param


@contextmanager
def open_search(
    study: Study, folder: StudyFolder, finished: Mapping[int, Trial]
) -> Iterator[Search]:
    """The study's search, carrying on from its stored and finished trials."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        with open_optuna(study, folder, ["maximize"]) as stored:
            yield Search(study, stored, finished)
    finally:
        optuna.logging.set_verbosity(verbosity)
