"""CMA-ES."""

import numpy as np
from cmaes import CMA
from numpy.random import Generator

from prior_search.search.additive import Floats, tame
from prior_search.search.samplers import History

SPREAD = 0.3


def choose(history: History, rng: Generator) -> Floats:
    """Starts among the best of the first trials, and replays the others as its generations."""
    start = history.study.startup_trials
    # It needs two axes; a second one that means nothing does no harm.
    spare = max(2 - history.places.shape[1], 0)
    places = np.pad(history.places, [(0, 0), (0, spare)], constant_values=0.5)
    costs = -tame(history.scores[:, 0])
    mean = places[np.argsort(costs[:start], kind="stable")[: start // 4 + 1]].mean(axis=0)
    bounds = np.tile([0.0, 1.0], (len(mean), 1))
    strategy = CMA(mean, SPREAD, bounds, n_max_resampling=1, seed=int(rng.integers(2**31)))
    size = strategy.population_size
    for first in range(start, len(places) - size + 1, size):
        strategy.tell(list(zip(places[first:][:size], costs[first:][:size], strict=True)))
    return strategy.ask()  # type: ignore[no-any-return]
