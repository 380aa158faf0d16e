"""Search the prior φ that a tabular in-context classifier is trained on."""

from prior_search.api import rerun_trial, run_study, show_study
from prior_search.results import Ranking, Trial

__all__ = ["Ranking", "Trial", "rerun_trial", "run_study", "show_study"]
