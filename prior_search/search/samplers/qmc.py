"""A scrambled Sobol sequence."""

from numpy.random import Generator
from scipy.stats.qmc import Sobol

from prior_search.search.additive import Floats
from prior_search.search.samplers import History


def choose(history: History, rng: Generator) -> Floats:
    sequence = Sobol(len(history.transform.is_range), seed=history.study.seed)
    if skipped := max(history.number - 1 - len(history.study.starts), 0):
        sequence.fast_forward(skipped)
    return sequence.random()[0]  # type: ignore[no-any-return]
