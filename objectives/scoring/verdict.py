"""How one prior differs from another. Light, so that a finished study can be shown at once."""

from typing import Literal

from dagzoo.core.settings import Block

LEVEL = 0.95

Verdict = Literal["gain", "no clear gain", "loss"]


class Difference(Block):
    """A challenger's score less the baseline's, with its 95% interval."""

    value: float
    low: float
    high: float


class Comparison(Block):
    """Two priors on the same episodes."""

    J: Difference
    log_loss: Difference
    relative_log_loss: Difference  # as a share of the baseline's: -0.04 is 4% lower
    seeds: int  # models trained on each prior
    tables: int
    unit: Literal["tables", "rows"]  # what the intervals generalise over, besides seeds
    challengers: int  # the challenger was chosen from this many, which widens the intervals

    @property
    def verdict(self) -> Verdict:
        return "gain" if self.J.low > 0 else "loss" if self.J.high < 0 else "no clear gain"

    @property
    def covers(self) -> str:
        """The sentence that says what the intervals count."""
        start = f"The {LEVEL:.0%} intervals count {self.seeds} training seeds for each prior and"
        if self.unit == "tables":
            return f"{start} {self.tables} test tables."
        tables = "this table" if self.tables == 1 else f"these {self.tables} tables"
        return (
            f"{start} the test rows. They hold for new rows of {tables} only: "
            "so few tables say nothing of others."
        )
