"""The default sampler, which follows the additive regression of J on the space."""

import numpy as np
from numpy.random import Generator

from prior_search.search.additive import Floats, posterior, range_terms, tame
from prior_search.search.samplers import History

# Of the additive sampler's trials, one in this many is its best guess; the others also explore.
GUESS_EVERY = 5
GUESS_DRAWS, EXPLORING_DRAWS = 100, 3
# A range's best value is found among this many steps, and drawn within its step.
STEPS = 16


def choose(history: History, rng: Generator) -> Floats:
    """The mean of the points that are best under draws of the additive regression.

    One draw would be Thompson sampling, which sends every field that is still in doubt to an end
    of its range, where priors are usually poor.
    """
    transform, scores = history.transform, np.apply_along_axis(tame, 0, history.scores)
    # Other weights for each trial spread a search for the Pareto front along it.
    weights = rng.dirichlet(np.ones(scores.shape[1])) / (scores.std(axis=0) + 1e-12)
    draws = EXPLORING_DRAWS if (history.number + 1) % GUESS_EVERY else GUESS_DRAWS
    terms = posterior(transform.terms(history.places), scores @ weights, draws, rng)
    lines, curves = np.split(terms, [len(transform.is_range)])
    steps = range_terms((np.arange(STEPS) + 0.5) / STEPS)
    best = np.tensordot(steps, [lines[transform.is_range], curves], 1).argmax(axis=0).mean(axis=1)
    place: Floats = lines.mean(axis=1)
    place[transform.is_range] = (best + rng.random(len(best))) / STEPS
    return place
