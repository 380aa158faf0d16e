"""One offline page with a study's verdict and the evidence for it."""

from prior_search.report.page import write_report

__all__ = ["write_report"]
