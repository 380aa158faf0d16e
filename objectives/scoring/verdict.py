"""How one prior differs from another. Light, so that a finished study can be shown at once."""

from typing import Literal

from dagzoo.core.settings import Block

LEVEL = 0.95
LEAST_TABLES = 3  # fewer are no sample of tables, so the intervals are of new rows of the same ones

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
    # Of each table's own relative difference in log loss. Release 0.1.0 did not store them.
    median_relative_log_loss: float | None = None
    share_won: float | None = None  # of the tables: those on which the challenger's is lower
    models: dict[str, Comparison] = {}  # noqa: RUF012 (each learner's, if there are several)

    @property
    def verdict(self) -> Verdict:
        return "gain" if self.J.low > 0 else "loss" if self.J.high < 0 else "no clear gain"

    @property
    def caveat(self) -> str | None:
        """What the verdict on J leaves unsaid, and a reader who stops there must know."""
        loss = self.relative_log_loss
        if loss.low > 0 and self.verdict != "loss":
            return f"log loss is clearly worse, by {loss.value:.1%}"
        if loss.high < 0 and self.verdict == "loss":
            return f"log loss is clearly better, by {-loss.value:.1%}"
        behind = [name for name, own in self.models.items() if own.J.value < 0]
        if self.verdict == "gain" and behind:
            return f"the learners disagree: J is lower for {' and '.join(behind)}"
        if len({own.verdict for own in self.models.values()} - {"no clear gain"}) > 1:
            return f"the learners disagree: some gain, and J is lower for {' and '.join(behind)}"
        if self.verdict == "gain" and self.share_won is not None and self.share_won <= 0.5:
            return f"log loss is lower on only {self.share_won:.0%} of the tables"
        return None

    @property
    def by_table(self) -> str | None:
        """The sentence that says whether a difference is general, or carried by a few tables."""
        if self.share_won is None or self.tables == 1:
            return None
        return (
            f"Log loss is lower on {self.share_won:.0%} of the {self.tables} test tables, and "
            f"changes by {self.median_relative_log_loss:+.1%} on the median one."
        )

    @property
    def covers(self) -> str:
        """The sentence that says what the intervals count."""
        start = f"The {LEVEL:.0%} intervals count {self.seeds} training seeds for each prior and"
        if self.unit == "tables":
            few = " So few can miss a kind of table on which it loses." * (self.tables < 10)
            return f"{start} {self.tables} test tables.{few}"
        tables = "this table" if self.tables == 1 else f"these {self.tables} tables"
        return (
            f"{start} the test rows. They hold for new rows of {tables} only: "
            "so few tables say nothing of others, for which it takes a dozen."
        )
