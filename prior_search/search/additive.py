"""An additive Bayesian regression of J on φ, which steers the default sampler and explains a study.

A range has a linear and a curved term, and a set of choices a term for each. The horseshoe prior
(Carvalho, Polson and Scott, 2010) leaves large terms alone and shrinks the others together, which
allows for many fields and few trials.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Floats = NDArray[np.float64]

WARM_UP = 100


def range_terms(places: Floats) -> Floats:
    """A line and a parabola that each span 1 over a range; `places` lie from 0 to 1."""
    return np.stack([places, (2 * places - 1) ** 2], axis=-1)


def collapse(scores: list[float]) -> float:
    """The J below which a trial would flatten all the others, in a drawing or in a fit."""
    # Only the very worst may be outliers: a search's early trials are poor for good reasons.
    poor = sorted(scores)[(len(scores) >= 8) + len(scores) // 40]
    return poor - (max(scores) - poor)


def tame(scores: Floats) -> Floats:
    """Scores with failures (-inf) and collapses raised to a floor."""
    finite = scores[np.isfinite(scores)]
    if not len(finite) or not np.ptp(finite):
        return np.isfinite(scores).astype(float)
    return scores.clip(collapse(finite.tolist()))


def posterior(design: Floats, scores: Floats, draws: int, rng: Generator) -> Floats:
    """Draws of the terms, (terms, draws), by the Gibbs sampler of Makalic and Schmidt (2016)."""
    scale = scores.std() or 1
    design, y = design - design.mean(axis=0), (scores - scores.mean()) / scale
    gram, seen = design.T @ design, design.T @ y
    trials, terms = design.shape
    noise, common, own = 1.0, 1.0, np.ones(terms)  # precisions: of J, of all terms, and of each
    chain = []
    for _ in range(WARM_UP + draws):
        # The floors matter only where the trials fit exactly.
        precision = gram + np.diag(common * own + 1e-9)
        shake = np.linalg.cholesky(precision) @ rng.standard_normal(terms) / np.sqrt(noise)
        drawn = np.linalg.solve(precision, seen + shake)
        squares, misfit = drawn**2, max(y @ y - 2 * drawn @ seen + drawn @ gram @ drawn, 1e-6)
        noise = rng.gamma((trials - 1 + terms) / 2, 2 / (misfit + common * own @ squares))
        own = rng.exponential(1 / (rng.exponential(1 / (1 + own)) + noise * common * squares / 2))
        rate = rng.exponential(1 / (1 + common)) + noise * own @ squares / 2
        common = rng.gamma((terms + 1) / 2, 1 / rate)
        chain.append(drawn)
    return np.asarray(np.transpose(chain[WARM_UP:]) * scale)
