"""Independent draws."""

from optuna.samplers import BaseSampler, RandomSampler

from prior_search.settings.study import Study


def build(seed: int, study: Study) -> BaseSampler:
    return RandomSampler(seed=seed)
