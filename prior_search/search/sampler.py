"""The choice of a trial's point, from the study's seed, the trial's number and the record alone."""

from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from prior_search.search import samplers
from prior_search.search.samplers import History
from prior_search.search.transform import Params, SpaceTransform
from prior_search.settings.study import Study

MOST_REDRAWS = 500


def _module(name: str) -> ModuleType:
    return import_module(f"{samplers.__name__}.{name}")


class Sampler(BaseSampler):
    """For one trial: a sampler for the whole study would repeat its points after a resume."""

    def __init__(self, study: Study, transform: SpaceTransform, number: int) -> None:
        self._study, self._transform = study, transform
        seed = int(np.random.SeedSequence([study.seed, number]).generate_state(1)[0])
        self._rng = np.random.default_rng(seed)
        self._module = _module(study.sampler)
        build = getattr(self._module, "build", _module("random").build)
        self._optuna: BaseSampler = build(seed, study)

    def infer_relative_search_space(
        self, study: optuna.Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        return self._transform.distributions

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> Params:
        choose = self._by_rule if hasattr(self._module, "choose") else self._by_optuna
        params, tried = choose(study, trial), [t.params for t in study.get_trials(deepcopy=False)]
        # Trials share their seeds, so a point that came again would give the very same J.
        for _ in range(MOST_REDRAWS):
            if params not in tried:
                break
            name = list(params)[self._rng.integers(len(params))]
            params[name] = self._transform.at(self._rng.random(len(self._transform.is_range)))[name]
        return params

    def sample_independent(
        self,
        study: optuna.Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        return self._optuna.sample_independent(study, trial, param_name, param_distribution)

    def _by_rule(self, study: optuna.Study, trial: FrozenTrial) -> Params:
        """Until enough trials have finished, the rule is the quasi-random one."""
        done = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        signs = [1 if way == StudyDirection.MAXIMIZE else -1 for way in study.directions]
        scores = np.reshape([each.values for each in done], (-1, len(signs))) * signs
        places = self._transform.places([each.params for each in done])
        rule = _module("qmc") if len(done) < self._study.startup_trials else self._module
        history = History(self._study, self._transform, trial.number, places, scores)
        return self._transform.at(rule.choose(history, self._rng))

    def _by_optuna(self, study: optuna.Study, trial: FrozenTrial) -> Params:
        space = self._optuna.infer_relative_search_space(study, trial)
        joint = self._optuna.sample_relative(study, trial, space)
        params = self._transform.at(np.zeros(len(self._transform.is_range))) | joint
        for name, distribution in self._transform.distributions.items():
            if name not in joint and not distribution.single():
                params[name] = self.sample_independent(study, trial, name, distribution)
        return params
