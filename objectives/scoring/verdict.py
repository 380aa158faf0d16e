"""How one prior differs from another. Light, so that a finished study can be shown at once."""

from typing import TYPE_CHECKING, Any, Literal, Self, cast

from pydantic import ConfigDict, model_validator

from dagzoo.core.settings import Block
from objectives.scoring.words import Words, words_of

LEVEL = 0.95
LEAST_TABLES = 3  # fewer are no sample of tables, so the intervals are of new rows of the same ones

Verdict = Literal["gain", "no clear gain", "loss"]


class Difference(Block):
    """A challenger's score less the baseline's, with its 95% interval."""

    value: float
    low: float
    high: float


class Comparison(Block):
    """Two priors on the same episodes.

    It holds the differences in the loss under the loss's name: `log_loss`, `relative_log_loss` and
    `median_relative_log_loss`, or the same with `crps`.
    """

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Difference | float | None]

    J: Difference
    loss_name: str = "log_loss"  # format 1 knew no other, and does not say
    seeds: int  # models trained on each prior
    tables: int
    unit: Literal["tables", "rows"]  # what the intervals generalise over, besides seeds
    challengers: int  # the challenger was chosen from this many, which widens the intervals
    share_won: float | None = None  # of the tables: those on which the challenger's loss is lower
    models: dict[str, Comparison] = {}  # noqa: RUF012 (each learner's, if there are several)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    @model_validator(mode="after")
    def _holds_the_loss(self) -> Self:
        for name in (self.loss_name, f"relative_{self.loss_name}"):
            if not isinstance(getattr(self, name, None), Difference):
                raise ValueError(f"{name} is missing")
        # Release 0.1.0 did not store it.
        self.__pydantic_extra__.setdefault(f"median_relative_{self.loss_name}", None)
        return self

    @property
    def relative_loss(self) -> Difference:
        """As a share of the baseline's: -0.04 is 4% lower."""
        return cast(Difference, getattr(self, f"relative_{self.loss_name}"))

    @property
    def median_relative_loss(self) -> float | None:
        """Of each table's own relative difference."""
        return cast(float | None, getattr(self, f"median_relative_{self.loss_name}"))

    @property
    def words(self) -> Words:
        return words_of(self.loss_name)

    @property
    def verdict(self) -> Verdict:
        return "gain" if self.J.low > 0 else "loss" if self.J.high < 0 else "no clear gain"

    @property
    def caveat(self) -> str | None:
        """What the verdict on J leaves unsaid, and a reader who stops there must know."""
        loss, name = self.relative_loss, self.words.loss
        if loss.low > 0 and self.verdict != "loss":
            return f"{name} is clearly worse, by {loss.value:.1%}"
        if loss.high < 0 and self.verdict == "loss":
            return f"{name} is clearly better, by {-loss.value:.1%}"
        behind = [name for name, own in self.models.items() if own.J.value < 0]
        if self.verdict == "gain" and behind:
            return f"the learners disagree: J is lower for {' and '.join(behind)}"
        if len({own.verdict for own in self.models.values()} - {"no clear gain"}) > 1:
            return f"the learners disagree: some gain, and J is lower for {' and '.join(behind)}"
        if self.verdict == "gain" and self.share_won is not None and self.share_won <= 0.5:
            return f"{name} is lower on only {self.share_won:.0%} of the tables"
        return None

    @property
    def by_table(self) -> str | None:
        """The sentence that says whether a difference is general, or carried by a few tables."""
        if self.share_won is None or self.tables == 1:
            return None
        name = self.words.loss
        return (
            f"{name[0].upper()}{name[1:]} is lower on {self.share_won:.0%} of the "
            f"{self.tables} test tables, and changes by {self.median_relative_loss:+.1%} on the "
            "median one."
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
