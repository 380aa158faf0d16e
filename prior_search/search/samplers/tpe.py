"""Optuna's tree-structured Parzen estimator."""

from optuna.samplers import BaseSampler, TPESampler

from prior_search.settings.study import Study


def build(seed: int, study: Study) -> BaseSampler:
    return TPESampler(seed=seed, n_startup_trials=study.startup_trials)
