"""The two priors that the report sets side by side, on the best evidence that the folder holds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import pandas as pd

from objectives import Result
from objectives.scoring.objective import Objective
from objectives.tables.table import Role
from prior_search.record.confirmation import best_of
from prior_search.record.files import Damaged, read_scores
from prior_search.record.folder import StudyFolder
from prior_search.record.results import SCORES, Ranking

Stage = Literal["test", "fresh", "search"]  # the last two are on the validation episodes


@dataclass(frozen=True)
class Pair:
    stage: Stage
    number: int | None  # the challenger's: the winner, or the runner-up if the baseline won
    results: dict[str, Result]  # of "baseline" and "challenger", unless absent or failed
    scores: dict[str, pd.DataFrame]  # of the same and of "forest", or of none

    def parts(self, objective: Objective) -> dict[str, float]:
        """What each term adds to the challenger's lead, and the lead in J. Empty without both."""
        if len(self.results) < 2:
            return {}
        old, new = self.results["baseline"], self.results["challenger"]
        return {"J": new.J - old.J} | {
            name: objective.total(**{name: getattr(new, name) - getattr(old, name)})
            for name in SCORES[1:]
            if getattr(old, name) is not None
        }

    @cached_property
    def skills(self) -> dict[str, dict[str, float]]:
        """For each family, the skill of the baselines and of the two priors."""
        return {
            family: scores.baseline_skill
            | {side: result.families[family].perf for side, result in self.results.items()}
            for family, scores in next(iter(self.results.values())).families.items()
        }

    def ahead_of(self, *rivals: str) -> int:
        """In how many families the challenger beats all of these."""
        return sum(
            all(skill["challenger"] > skill[rival] for rival in rivals)
            for skill in self.skills.values()
        )


def read_pair(folder: StudyFolder, ranking: Ranking) -> Pair | None:
    """None while no trial is complete."""
    return _confirmed(folder, ranking) or _searched(folder, ranking)


def _confirmed(folder: StudyFolder, ranking: Ranking) -> Pair | None:
    if (confirmation := ranking.confirmation) is None:
        return None
    finalists = tuple(entry for entry in confirmation.candidates[1:] if entry.validation)
    challenger = confirmation.judged or best_of(finalists) or next(iter(finalists), None)
    role: Role = "test" if confirmation.comparison else "validation"
    sides = {"baseline": confirmation.baseline, "challenger": challenger}
    sound = {side: entry for side, entry in sides.items() if entry and getattr(entry, role)}
    if not sound:
        return None
    store = folder.models(confirmation.suite, confirmation.settings)
    return Pair(
        "test" if role == "test" else "fresh",
        challenger.number if challenger else None,
        {side: getattr(entry, role) for side, entry in sound.items()},
        _scores(sound, lambda side: store.scores(sound[side], role), lambda: store.baselines(role)),
    )


def _searched(folder: StudyFolder, ranking: Ranking) -> Pair | None:
    challenger = next((trial for trial in ranking.ranked if trial.number and trial.result), None)
    sides = {"baseline": ranking.baseline, "challenger": challenger}
    results = {side: trial.result for side, trial in sides.items() if trial and trial.result}
    if not results:
        return None
    paths = {side: folder.trial_path(trial.number) for side, trial in sides.items() if trial}
    scores = _scores(
        results,
        lambda side: read_scores(paths[side] / "scores.parquet"),
        lambda: read_scores(folder.baselines),
    )
    return Pair("search", challenger.number if challenger else None, results, scores)


def _scores(
    sides: Iterable[str], read: Callable[[str], pd.DataFrame], others: Callable[[], pd.DataFrame]
) -> dict[str, pd.DataFrame]:
    """Empty if a file is gone: a folder that was thinned for sharing still has its verdict."""
    try:
        scores, baselines = {side: read(side) for side in sides}, others()
    except Damaged as error:
        if error.path.exists():
            raise
        return {}
    return scores | {"forest": baselines[baselines["baseline"] == "forest"]}
