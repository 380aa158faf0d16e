"""The samplers. Each choice depends only on the study's seed, the trial's number and the record.

Optuna's own CMA-ES and quasi-random samplers keep state in the store, which a resume would lose.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import optuna
from numpy.random import Generator
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler, GPSampler, RandomSampler, TPESampler
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from prior_search.search.additive import Floats, posterior, range_terms, tame
from prior_search.search.transform import Params, SpaceTransform
from prior_search.settings.study import Study

# Of the additive sampler's trials, one in this many is its best guess; the others also explore.
GUESS_EVERY = 5
GUESS_DRAWS, EXPLORING_DRAWS = 100, 3
# A range's best value is found among this many steps, and drawn within its step.
STEPS = 16
CMA_SPREAD = 0.3
MOST_REDRAWS = 500


class History(NamedTuple):
    """What a sampler knows when it chooses a trial."""

    study: Study
    transform: SpaceTransform
    number: int
    places: Floats  # (finished trials, axes)
    scores: Floats  # (finished trials, objectives): higher is better, and -inf is a failure


def quasi_random(record: History, rng: Generator) -> Floats:
    from scipy.stats.qmc import Sobol

    sequence = Sobol(len(record.transform.is_range), seed=record.study.seed)
    if skipped := max(record.number - 1 - len(record.study.starts), 0):
        sequence.fast_forward(skipped)
    return sequence.random()[0]  # type: ignore[no-any-return]


def additive(record: History, rng: Generator) -> Floats:
    """The mean of the points that are best under draws of the additive regression.

    One draw would be Thompson sampling, which sends every field that is still in doubt to an end
    of its range, where priors are usually poor.
    """
    transform, scores = record.transform, np.apply_along_axis(tame, 0, record.scores)
    # Other weights for each trial spread a search for the Pareto front along it.
    weights = rng.dirichlet(np.ones(scores.shape[1])) / (scores.std(axis=0) + 1e-12)
    draws = EXPLORING_DRAWS if (record.number + 1) % GUESS_EVERY else GUESS_DRAWS
    terms = posterior(transform.terms(record.places), scores @ weights, draws, rng)
    lines, curves = np.split(terms, [len(transform.is_range)])
    steps = range_terms((np.arange(STEPS) + 0.5) / STEPS)
    best = np.tensordot(steps, [lines[transform.is_range], curves], 1).argmax(axis=0).mean(axis=1)
    place: Floats = lines.mean(axis=1)
    place[transform.is_range] = (best + rng.random(len(best))) / STEPS
    return place


def cma_es(record: History, rng: Generator) -> Floats:
    """Starts among the best of the first trials, and replays the others as its generations."""
    from cmaes import CMA

    start = record.study.startup_trials
    # It needs two axes; a second one that means nothing does no harm.
    spare = max(2 - record.places.shape[1], 0)
    places = np.pad(record.places, [(0, 0), (0, spare)], constant_values=0.5)
    costs = -tame(record.scores[:, 0])
    mean = places[np.argsort(costs[:start], kind="stable")[: start // 4 + 1]].mean(axis=0)
    bounds = np.tile([0.0, 1.0], (len(mean), 1))
    strategy = CMA(mean, CMA_SPREAD, bounds, n_max_resampling=1, seed=int(rng.integers(2**31)))
    size = strategy.population_size
    for first in range(start, len(places) - size + 1, size):
        strategy.tell(list(zip(places[first:][:size], costs[first:][:size], strict=True)))
    return strategy.ask()  # type: ignore[no-any-return]


Rule = Callable[[History, Generator], Floats]
RULES: dict[str, Rule] = {"additive": additive, "cmaes": cma_es, "qmc": quasi_random}


class Sampler(BaseSampler):
    """For one trial: a sampler for the whole study would repeat its points after a resume."""

    def __init__(self, study: Study, transform: SpaceTransform, number: int) -> None:
        self._study, self._transform = study, transform
        seed = int(np.random.SeedSequence([study.seed, number]).generate_state(1)[0])
        self._rng = np.random.default_rng(seed)
        self._optuna: BaseSampler = RandomSampler(seed)
        if kind := {"tpe": TPESampler, "gp": GPSampler}.get(study.sampler):
            self._optuna = kind(seed=seed, n_startup_trials=study.startup_trials)

    def infer_relative_search_space(
        self, study: optuna.Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        return self._transform.distributions

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> Params:
        choose = self._by_rule if self._study.sampler in RULES else self._by_optuna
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
        rule = RULES["qmc" if len(done) < self._study.startup_trials else self._study.sampler]
        record = History(self._study, self._transform, trial.number, places, scores)
        return self._transform.at(rule(record, self._rng))

    def _by_optuna(self, study: optuna.Study, trial: FrozenTrial) -> Params:
        space = self._optuna.infer_relative_search_space(study, trial)
        joint = self._optuna.sample_relative(study, trial, space)
        params = self._transform.at(np.zeros(len(self._transform.is_range))) | joint
        for name, distribution in self._transform.distributions.items():
            if name not in joint and not distribution.single():
                params[name] = self.sample_independent(study, trial, name, distribution)
        return params
