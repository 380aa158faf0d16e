"""Which trials are worth training again."""

from itertools import chain

import numpy as np

from dagzoo.core.threads import one_thread
from prior_search.record.results import Ranking, Trial
from prior_search.search.additive import posterior, tame
from prior_search.search.transform import SpaceTransform
from prior_search.settings.space import Point
from prior_search.settings.study import Study

DRAWS = 500


def choose_finalists(study: Study, ranking: Ranking) -> list[Trial]:
    """The trials to confirm; the baseline is not among them.

    A trial's own J is partly luck, and the additive regression's may miss what is not additive,
    so finalists are taken alternately from the two rankings.
    """
    trials = [trial for trial in ranking.ranked if trial is not ranking.baseline]
    # Once a space of choices is used up, its points come again, and one may be the baseline.
    distinct = {
        _identity(study, trial.number, trial.params): trial
        for trial in trials
        if trial.merit(study.objective) is not None
    }
    distinct.pop(_identity(study, 0, {}), None)
    by_score = list(distinct.values())
    if len(by_score) <= study.confirmation.finalists:
        return by_score
    fitted = _fitted(study, trials)
    by_fit = sorted(by_score, key=lambda trial: -fitted.get(trial.number, -np.inf))
    named = {trial.number: trial for trial in chain(*zip(by_score, by_fit, strict=True))}
    return list(named.values())[: study.confirmation.finalists]


def _identity(study: Study, number: int, point: Point) -> str:
    setups = study.setups(study.tuning(number, point))
    learners = [(model.resolved(), training.resolved(model)) for _, model, training in setups]
    return f"{study.prior_of(number, point).model_dump_json()} {learners}"


def _fitted(study: Study, trials: list[Trial]) -> dict[int, float]:
    """The regression's J, up to a constant, of the scored trials that lie in the space."""
    transform = SpaceTransform(study)
    scored = {
        trial.number: (transform.params(trial.params), trial.estimate)
        for trial in trials
        if trial.estimate is not None and study.in_space(trial.number, trial.params)
    }
    if len(scored) < 2:
        return {}
    points, scores = zip(*scored.values(), strict=True)
    design, rng = transform.terms(transform.places(points)), np.random.default_rng(study.seed)
    with one_thread():
        terms = posterior(design, tame(np.array(scores)), DRAWS, rng).mean(axis=1)
    return dict(zip(scored, design @ terms, strict=True))
