"""Optuna: which φ to try next, and the record of every trial in optuna.db."""

import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Literal

import optuna
from optuna.trial import FrozenTrial, TrialState, create_trial

from dagzoo.core.threads import one_thread
from prior_search.record.folder import StudyFolder
from prior_search.record.results import Trial
from prior_search.search.sampler import Sampler
from prior_search.search.storage import open_optuna
from prior_search.search.transform import SpaceTransform
from prior_search.settings.space import Point
from prior_search.settings.study import Study

Directions = dict[str, Literal["maximize", "minimize"]]
TERMS: Directions = {"perf": "maximize", "cal": "minimize", "stab": "minimize", "worst": "minimize"}


def directions(study: Study) -> Directions:
    """The scores that the study optimises, and which way."""
    return TERMS if study.pareto else {"J": "maximize"}


class Search:
    """Two Optuna studies that hold the same trials: one on disk, one that the sampler reads.

    The stored one gets each trial with all its parameters in one transaction, so a kill cannot
    leave half a point, and it says truthfully which trials failed or were stopped early. The
    sampler's sees a stopped trial at the J it was heading for, and one that failed or breached a
    guardrail as the worst possible: Optuna's samplers would ignore them, and return to them.
    It ignores a trial outside the space, and one that failed through the machine's fault.
    """

    def __init__(self, study: Study, stored: optuna.Study, finished: Mapping[int, Trial]) -> None:
        self._study, self._stored, self._transform = study, stored, SpaceTransform(study)
        self._seen = optuna.create_study(directions=list(directions(study).values()))
        self.points: list[Point] = []
        held = stored.get_trials(deepcopy=False)
        # The result files are enough to rebuild a store that was deleted.
        for number in range(max(len(held), max(finished, default=-1) + 1)):
            trial = finished.get(number)
            if number >= len(held) and not trial:
                self.ask()
                continue
            known = trial.params if trial else study.given_point(number)
            self.points.append(
                self._transform.point(held[number].params) if known is None else known
            )
            verdict = self._verdict(trial) if trial else ()
            self._seen.add_trial(self._frozen(number, *verdict))
            if number >= len(held):
                stored.add_trial(self._frozen(number))
            if trial and (number >= len(held) or not held[number].state.is_finished()):
                self._store(trial)

    def ask(self) -> int:
        """Start the next trial, and return its number; its point is added to `points`."""
        number = len(self.points)
        if (given := self._study.given_point(number)) is not None:
            self.points.append(given)
            self._seen.add_trial(self._frozen(number))
        else:
            # A point must not depend on how many cores the driver has.
            with warnings.catch_warnings(action="ignore"), one_thread():
                self._seen.sampler = Sampler(self._study, self._transform, number)
                params = self._seen.ask(self._transform.distributions).params
            self.points.append(self._transform.point(params))
        self._stored.add_trial(self._frozen(number))
        return number

    def tell(self, trial: Trial) -> None:
        state, values = self._verdict(trial)
        self._seen.tell(trial.number, values, state, skip_if_finished=True)
        self._store(trial)

    def _store(self, trial: Trial) -> None:
        state = TrialState[trial.state]
        self._stored.tell(trial.number, self._values(trial), state, skip_if_finished=True)

    def _values(self, trial: Trial) -> list[float] | None:
        if trial.result is None:
            return None
        return [getattr(trial.result, name) for name in directions(self._study)]

    def _verdict(self, trial: Trial) -> tuple[TrialState, list[float] | None]:
        """What the sampler is told of a finished trial."""
        if trial.machine_fault or not self._study.in_space(trial.number, self.points[trial.number]):
            return TrialState.FAIL, None
        if trial.estimate is None or trial.breaches(self._study.objective):
            ways = directions(self._study).values()
            return TrialState.COMPLETE, [-math.inf if w == "maximize" else math.inf for w in ways]
        return TrialState.COMPLETE, self._values(trial) or [trial.estimate]

    def _frozen(
        self, number: int, state: TrialState = TrialState.RUNNING, values: list[float] | None = None
    ) -> FrozenTrial:
        params = self._transform.params(self.points[number])
        distributions = {name: self._transform.distributions[name] for name in params}
        return create_trial(state=state, values=values, params=params, distributions=distributions)


@contextmanager
def open_search(
    study: Study, folder: StudyFolder, finished: Mapping[int, Trial]
) -> Iterator[Search]:
    """The study's search, carrying on from its stored and finished trials."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        with open_optuna(study, folder, list(directions(study).values())) as stored:
            yield Search(study, stored, finished)
    finally:
        optuna.logging.set_verbosity(verbosity)
