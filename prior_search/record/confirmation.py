"""What a confirmation leaves behind: priors trained again on fresh seeds, and one verdict."""

from typing import Annotated, Any, Literal

from pydantic import Field

from dagzoo.core.settings import Block
from objectives.scoring.objective import Objective
from objectives.scoring.result import Result
from objectives.scoring.saving import Saving
from objectives.scoring.verdict import Comparison, Difference, Verdict
from objectives.scoring.words import Words, words_of
from prior_search.settings.confirming import Confirming
from prior_search.settings.space import Point

Digest = Annotated[str, Field(pattern=r"^[0-9a-f]+$")]  # names a folder


class Candidate(Block):
    """One prior's models."""

    name: str
    number: int  # its trial in a study, or its place among compared priors
    prior: Digest
    seeds: tuple[int, ...]
    learners: int = 1  # that train on each seed
    tuning: Point = {}  # noqa: RUF012 (its searched settings of the learner)
    validation: Result | None = None  # None if a seed failed
    reason: str | None = None
    breaches: tuple[str, ...] = ()
    test: Result | None = None  # only of the baseline and of the one challenger that was judged

    @property
    def models(self) -> list[tuple[int, int]]:
        """Each one's seed, and its learner's place in the study."""
        return [(seed, learner) for seed in self.seeds for learner in range(self.learners)]

    @property
    def merit(self) -> float | None:
        """Validation J if the prior may be chosen, else None."""
        return self.validation.J if self.validation and not self.breaches else None


class Budget(Block):
    """The judged pair at one budget, on the test episodes. Pairs hold the challenger first."""

    scale: float
    cells: int  # of one model; the mean, if the learners have their own budgets
    loss: tuple[float, float]
    seconds: tuple[float, float]  # to generate for one model and train it
    relative_loss: Difference


class PriorComparison(Block):
    """A baseline and its challengers: one is chosen on validation and judged on test."""

    suite: Digest
    objective: Objective
    candidates: tuple[Candidate, ...] = Field(min_length=2)  # the baseline first
    comparison: Comparison | None = None  # of `judged` with the baseline, on the test episodes
    budgets: tuple[Budget, ...] = ()  # if there were several; the last is the verdict's
    saving: Saving | None = None
    # On a user's own tables: a shipped prior and checkpoint, and `judged` against each on test.
    references: tuple[Candidate, ...] = ()
    against: dict[str, Comparison] = {}  # noqa: RUF012 (pydantic copies defaults)

    @property
    def worth(self) -> str | None:
        """The sentence that says whether the search did better than what ships."""
        if not (self.against and self.judged):
            return None
        gaps = (f"{interval(c.relative_loss, '+.1%')} against {n}" for n, c in self.against.items())
        return (
            f"Test {self.words.loss} of {self.judged.name}: {', and '.join(gaps)}, the shipped "
            "checkpoint, which trained for far longer."
        )

    @property
    def saved(self) -> str | None:
        """The sentence that gives the compute saved."""
        if not (self.saving and self.judged):
            return None
        ours, theirs = self.budgets[-1].seconds
        return (
            f"Compute saved by {self.judged.name} at equal test {self.words.loss}: {self.saving}, "
            f"in cells. A cell of it took {ours / theirs:.2f} times as long."
        )

    @property
    def words(self) -> Words:
        found = (each.validation.words for each in self.candidates if each.validation)
        return next(found, words_of("loss"))

    @property
    def baseline(self) -> Candidate:
        return self.candidates[0]

    @property
    def chosen(self) -> Candidate | None:
        """The best on validation within the guardrails; a tie goes to the baseline."""
        return best_of(self.candidates)

    @property
    def judged(self) -> Candidate | None:
        """The challenger that was scored on the test episodes."""
        return next((candidate for candidate in self.candidates[1:] if candidate.test), None)

    @property
    def verdict(self) -> Verdict:
        return self.comparison.verdict if self.comparison else "no clear gain"

    @property
    def sentence(self) -> str:
        """The verdict and its evidence."""
        start, baseline, judged = f"Verdict: {self.verdict}.", self.baseline.name, self.judged
        if self.comparison and judged:
            tuned = ", ".join(
                f"{path} = {x:.3g}" if isinstance(x, float) else f"{path} = {x}"
                for path, x in judged.tuning.items()
            )
            start += f" But {self.comparison.caveat}." if self.comparison.caveat else ""
            return (
                f"{start} On the test tables, {judged.name}{f' (with {tuned})' * bool(tuned)} "
                f"against {baseline}: "
                f"J {interval(self.comparison.J, '+.4f')}, "
                f"{self.words.loss} {interval(self.comparison.relative_loss, '+.1%')}."
            )
        if self.chosen is None:
            return f"{start} On fresh seeds every prior failed or breached a guardrail."
        if self.chosen is self.baseline:
            return f"{start} On fresh seeds no finalist beat {baseline} on validation, so it stays."
        return f"{start} Nothing can be judged against {baseline}, which failed."

    def to_json(self) -> dict[str, Any]:
        chosen, judged = self.chosen, self.judged
        return {
            "verdict": self.verdict,
            "sentence": self.sentence,
            "caveat": self.comparison.caveat if self.comparison else None,
            "covers": self.comparison.covers if self.comparison else None,
            "baseline": self.baseline.name,
            "chosen": chosen.name if chosen else None,
            "judged": judged.name if judged else None,
        } | self.model_dump(mode="json", exclude={"format"})


class Confirmation(PriorComparison):
    """A study's finalists against its baseline."""

    format: Literal[1] = 1
    trials: int  # that had finished: with more, it is stale
    settings: Confirming
    judgements: int  # how many choices this study's test tables have judged, this one included


def best_of(candidates: tuple[Candidate, ...]) -> Candidate | None:
    eligible = [candidate for candidate in candidates if candidate.merit is not None]
    return max(eligible, key=lambda candidate: candidate.merit or 0, default=None)


def interval(difference: Difference, form: str) -> str:
    return f"{difference.value:{form}} [{difference.low:{form}}, {difference.high:{form}}]"
