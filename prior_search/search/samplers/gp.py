"""Optuna's Gaussian process."""

from optuna.samplers import BaseSampler, GPSampler

from prior_search.settings.study import Study


def build(seed: int, study: Study) -> BaseSampler:
    return GPSampler(seed=seed, n_startup_trials=study.startup_trials)
