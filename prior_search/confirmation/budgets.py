"""The judged pair at smaller budgets too: loss against budget, and the compute saved."""

from collections.abc import Callable, Sequence

from objectives.scoring.saving import saving
from prior_search.confirmation.evaluator import Evaluator
from prior_search.record.confirmation import Budget, PriorComparison


def add_budgets(
    compared: PriorComparison, scales: Sequence[float], evaluator_at: Callable[[float], Evaluator]
) -> PriorComparison:
    """The last scale is the verdict's. One at which either prior fails is left out."""
    if len(scales) < 2 or not (compared.judged and compared.comparison):
        return compared
    pair, tested = [compared.judged, compared.baseline], {}
    for scale in scales:
        evaluator = evaluator_at(scale)
        if not any(candidate.reason for candidate in evaluator.validate(pair).candidates):
            tested[scale] = evaluator.test(pair)
    if len(tested) < 2:
        return compared
    top, challengers = scales[-1], compared.comparison.challengers
    # The challenger's scale and the baseline's: alike, and each against the other's largest.
    gaps = {
        (ours, theirs): evaluator.difference(tested[ours][0], tested[theirs][1], challengers)
        for ours in tested
        for theirs in tested
        if top in (ours, theirs) or ours == theirs
    }
    budgets = tuple(
        Budget(
            scale=scale,
            cells=ours.cells,
            loss=(ours.result.loss, theirs.result.loss),
            seconds=(ours.seconds, theirs.seconds),
            relative_loss=gaps[scale, scale].relative_loss,
        )
        for scale, (ours, theirs) in tested.items()
    )
    by_factor = {b / a: gap.relative_loss for (a, b), gap in gaps.items() if top in (a, b)}
    return compared.model_copy(update={"budgets": budgets, "saving": saving(by_factor)})
