"""Which trials are worth training again."""

from prior_search.results import Ranking, Trial
from prior_search.study import Study


def choose_finalists(study: Study, ranking: Ranking) -> list[Trial]:
    """The trials to confirm, the most promising first. The reference is not among them."""
    eligible = [
        trial
        for trial in ranking.ranked
        if trial.number and trial.merit(study.objective) is not None
    ]
    return eligible[: study.confirmation.finalists]
