"""What is checked of priors before any model trains, so that a mistake costs seconds."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import product

import dagzoo
from dagzoo import ConfigError, TaskSource
from dagzoo.sources.base import all_inputs
from prior_search.settings.priors import budget_warnings
from prior_search.settings.space import Point
from prior_search.settings.study import Study
from sandwich.training.config import check_budget

PROBE_TASKS = 4


def check_priors(priors: Iterable[TaskSource]) -> None:
    """Draw a few tasks from each prior that rests on other code or data."""
    for prior in priors:
        prior.check()
        if prior.inputs():
            list(dagzoo.sample_tasks(prior, PROBE_TASKS, seed=0))


def check_study(study: Study) -> dict[str, str]:
    """Check a study's priors and its space, and return the inputs that they rest on."""
    centre = study.prior_at(next(study.extremes()))
    centre.check()
    for point in study.extremes():
        check_learners(study, point)
    check_learners(study.confirming)
    given = list(study.given_priors.values())
    with suppress(ConfigError):  # its function may need an option that only the space gives
        study.prior_at({}).check()
        given.append(study.prior_at({}))
    check_priors(given)
    return all_inputs([centre, *given])


def check_learners(study: Study, point: Point | None = None) -> None:
    for setup in study.setups(point):
        setup.model.check()


def check_budgets(study: Study, priors: Iterable[TaskSource]) -> None:
    for prior, (_, model, training) in product(priors, study.setups()):
        check_budget(prior, model, training)


def check_confirmation(study: Study) -> None:
    """Refuse now a budget that would be refused only after the search."""
    plan = study.confirmation
    if plan.finalists and (plan.model or plan.sizes or plan.scales[0] < 1):
        priors = [plan.sized(prior) for prior in (study.base_prior, study.baseline_prior)]
        try:
            check_budgets(study.confirming.scaled(plan.scales[0]), priors)
        except ConfigError as error:
            raise ConfigError(
                f"confirmation, at a budget_scale of {plan.scales[0]:g}: {error}"
            ) from None


def prior_warnings(priors: Mapping[str, TaskSource], cells: int) -> list[str]:
    """Of priors that are to be ranked: unequal sizes, and a budget that repeats stored tasks."""
    sizes = {name: str(prior.table_sizes) for name, prior in priors.items()}
    listed = "".join(f"\n  {name}: {text}" for name, text in sizes.items())
    unequal = [f"The priors' tables differ in size.{listed}"] * (len(set(sizes.values())) > 1)
    return unequal + budget_warnings(priors.values(), cells)
