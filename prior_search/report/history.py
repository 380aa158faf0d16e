"""The search as it went: J over trials, and how far chance alone moves it."""

from dataclasses import dataclass
from math import inf, sqrt
from statistics import fmean

from scipy.special import stdtrit

from objectives.scoring.verdict import LEVEL
from prior_search.record.results import Ranking, Trial
from prior_search.report.axes import Axis
from prior_search.search.additive import collapse

# Later kinds are drawn over earlier ones.
KINDS = ("failed", "pruned", "complete", "breach", "finalist", "baseline", "challenger")


@dataclass(frozen=True)
class History:
    numbers: Axis
    scores: Axis
    marks: list[tuple[str, Trial]]  # each trial with its kind
    records: dict[int, float]  # the best J so far, from each trial that raised it
    noise: float | None


def history(ranking: Ranking, challenger: int | None) -> History:
    confirmation, trials = ranking.confirmation, ranking.trials
    finalists = {candidate.number for candidate in confirmation.candidates} if confirmation else ()

    def kind(trial: Trial) -> str:
        if trial.result is None:
            return "pruned" if trial.state == "PRUNED" else "failed"
        if trial.breaches(ranking.objective):
            return "breach"
        if trial.number in (0, challenger):
            return "challenger" if trial.number else "baseline"
        return "finalist" if trial.number in finalists else "complete"

    records, best = {}, -inf
    for trial in trials:
        if (merit := trial.merit(ranking.objective)) is not None and merit > best:
            records[trial.number] = best = merit
    scores = [trial.estimate for trial in trials if trial.estimate is not None]
    noise, floor = _noise(trials), collapse(scores or [0])
    shown = [score for score in scores if score >= floor]
    if ranking.baseline and (result := ranking.baseline.result):
        shown += [result.J - (noise or 0), result.J + (noise or 0)]
    return History(
        Axis([0, 5, *(trial.number for trial in trials[-1:])], ticks=8),
        Axis(shown, ticks=7),
        sorted(((kind(trial), trial) for trial in trials), key=lambda mark: KINDS.index(mark[0])),
        records,
        noise,
    )


def _noise(trials: tuple[Trial, ...]) -> float | None:
    """The gap that two trials of one prior stay within, 19 times in 20. None with one seed."""
    errors = [
        (trial.result.standard_error, len(trial.seeds) // max(len(trial.result.models), 1) - 1)
        for trial in trials
        if trial.result and trial.result.standard_error is not None
    ]
    if not errors:
        return None
    # One trial's few seeds say little, so all trials' are pooled.
    variance, freedom = fmean(error**2 for error, _ in errors), sum(count for _, count in errors)
    return float(stdtrit(max(freedom, 1), (1 + LEVEL) / 2)) * sqrt(2 * variance)
