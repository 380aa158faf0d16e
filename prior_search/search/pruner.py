"""Early stopping: a trial whose first seed is behind earlier trials' first seeds runs no other."""

from collections import deque
from statistics import fmean

import numpy as np

from prior_search.record.results import Trial
from prior_search.settings.study import Study

# Against all trials, the first random ones would let nearly every later one through.
RIVALS = 50


class Pruner:
    """The first seeds of the trials that finished last."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._finished = 0
        self._rivals: deque[tuple[float, float | None]] = deque(maxlen=RIVALS)

    def add(self, trial: Trial) -> None:
        self._finished += 1
        # One that cannot win must not set the pace for those that can.
        if trial.first_score is not None and not trial.breaches(self._study.objective):
            self._rivals.append((trial.first_score, trial.scores["J"]))

    def may_stop(self, number: int) -> bool:
        """Whether a trial's other seeds should wait for its first."""
        study = self._study
        racing = (
            study.early_stopping > 0 and study.trial_jobs > study.first_jobs and not study.pareto
        )
        return racing and number >= max(1 + len(study.starts), study.startup_trials)

    def projection(self, first_score: float) -> float | None:
        """The J that a trial was heading for, if it should stop. None if it should go on."""
        offsets = [whole - first for first, whole in self._rivals if whole is not None]
        if self._finished < self._study.startup_trials or not offsets:
            return None
        bar = np.quantile([first for first, _ in self._rivals], self._study.early_stopping)
        return first_score + fmean(offsets) if first_score < bar else None
