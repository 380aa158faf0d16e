"""Whether the learners of one study rank its trials alike."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from objectives.scoring.result import Result

LEAST_TRIALS = 5
LEAST_CORRELATION = 0.5


def correlations(results: Mapping[int, Result]) -> dict[tuple[str, str], float]:
    """Spearman's, for each pair of learners, if enough trials are complete and their J varies."""
    if len(results) < LEAST_TRIALS:
        return {}
    ranks = {}
    for name in next(iter(results.values())).models:
        scores = np.array([result.models[name].J for result in results.values()])
        if np.ptp(scores):  # scipy's ranks are too slow to import for `show`
            ordered = np.sort(scores)
            ranks[name] = ordered.searchsorted(scores) + ordered.searchsorted(scores, "right")
    return {(a, b): float(np.corrcoef(ranks[a], ranks[b])[0, 1]) for a, b in combinations(ranks, 2)}


def disagreements(results: Mapping[int, Result], best: int | None) -> list[str]:
    """From the complete trials' results by number, and the winner's number."""
    said = [
        f"{a} and {b} disagree: over {len(results)} complete trials, the Spearman correlation of "
        f"their J is {correlation:.2f}."
        for (a, b), correlation in correlations(results).items()
        if correlation < LEAST_CORRELATION
    ]
    if best and 0 in results:
        leads = {
            name: own.J - results[0].models[name].J for name, own in results[best].models.items()
        }
        if leads and min(leads.values()) < 0 < max(leads.values()):
            listed = ", ".join(f"{lead:+.4f} for {name}" for name, lead in leads.items())
            said.append(f"The learners disagree on trial {best}: its lead in J is {listed}.")
    return said
