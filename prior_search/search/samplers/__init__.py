"""The samplers: one module each, under the name that a study's `sampler` gives.

A module has `choose(history, rng)`, which returns a place in the unit cube; or, for one of Optuna's
samplers, `build(seed, study)`. Optuna's own CMA-ES and quasi-random samplers keep state in the
store, which a resume would lose.
"""

from typing import NamedTuple

from prior_search.search.additive import Floats
from prior_search.search.transform import SpaceTransform
from prior_search.settings.study import Study


class History(NamedTuple):
    """What a sampler knows when it chooses a trial."""

    study: Study
    transform: SpaceTransform
    number: int
    places: Floats  # (finished trials, axes)
    scores: Floats  # (finished trials, objectives): higher is better, and -inf is a failure
