"""Search the prior φ that a tabular in-context classifier is trained on."""

from prior_search.api import compare_priors, rerun_trial, run_study, show_study, write_report
from prior_search.confirmation import Confirmation, Contest
from prior_search.results import Ranking, Trial

__all__ = [
    "Confirmation",
    "Contest",
    "Ranking",
    "Trial",
    "compare_priors",
    "rerun_trial",
    "run_study",
    "show_study",
    "write_report",
]
