"""One offline page that draws a prior: sample tasks, their graphs, and its statistics."""

from prior_search.inspection.page import write_inspection

__all__ = ["write_inspection"]
