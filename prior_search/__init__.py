"""Search the prior φ that a tabular in-context model is trained on."""

from dagzoo import load_prior
from prior_search.api import rerun_trial, run_study, show_study, write_report
from prior_search.comparing import compare_priors
from prior_search.record.confirmation import Confirmation, PriorComparison
from prior_search.record.results import Ranking, Trial

__all__ = [
    "Confirmation",
    "PriorComparison",
    "Ranking",
    "Trial",
    "compare_priors",
    "load_prior",
    "rerun_trial",
    "run_study",
    "show_study",
    "write_report",
]
