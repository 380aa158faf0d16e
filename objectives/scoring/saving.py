"""The compute that one prior saves over another, from their losses at several budgets."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from dagzoo.core.settings import Block
from objectives.scoring.verdict import Difference


class Saving(Block):
    """The factor by which a challenger's budget can be smaller at the baseline's loss.

    Nothing is extrapolated: a factor of `span`, or of 1 ÷ `span`, means that or one beyond it.
    """

    value: float
    low: float
    high: float
    span: float  # the largest budget ÷ the smallest

    def text(self, factor: float) -> str:
        beyond = (
            "over " if factor >= self.span else "under " if factor * self.span <= 1 + 1e-9 else ""
        )
        return f"{beyond}{factor:.2f}×"

    def __str__(self) -> str:
        if self.low == self.high:  # the whole interval lies beyond the budgets
            return self.text(self.value)
        return f"{self.text(self.value)} [{self.text(self.low)}, {self.text(self.high)}]"


def saving(differences: Mapping[float, Difference]) -> Saving:
    """From the relative difference in loss at each factor: the baseline's budget ÷ the other's.

    The interval holds every factor at which equal losses cannot be ruled out. Between budgets,
    the differences are linear in the logarithm of the factor.
    """
    factors = sorted(differences)
    value, low, high = (
        _zeros(factors, [getattr(differences[factor], end) for factor in factors])
        for end in ("value", "high", "low")
    )
    return Saving(value=value[0], low=low[0], high=high[-1], span=factors[-1])


def _zeros(factors: Sequence[float], gaps: Sequence[float]) -> list[float]:
    """Where the gap rises through zero, with an end of the range where it may do so beyond."""
    inside = [
        a * (b / a) ** (below / (below - above))
        for (a, below), (b, above) in pairwise(zip(factors, gaps, strict=True))
        if below < 0 <= above
    ]
    return [factors[0]] * (gaps[0] >= 0) + inside + [factors[-1]] * (gaps[-1] < 0)
