"""What a user could have had without a search: a shipped prior, or a checkpoint."""

from pathlib import Path

from dagzoo import ConfigError, TaskSource, load_prior
from dagzoo.core.files import typed_path
from prior_search.confirmation.evaluator import Evaluator
from prior_search.record.confirmation import PriorComparison
from prior_search.settings.priors import PRETRAINED_NAME
from prior_search.settings.study import MAX_TRIALS, Study
from prior_search.workers.job import Checkpoint

TUNED = {"classification": "tuned", "regression": "tuned-regression"}


def read_checkpoint(name: str | Path, study: Study) -> Checkpoint:
    """One of a model of your own opens only if the study names the same factory."""
    from prior_search.workers.weights import pack_models
    from sandwich.checkpoint import PRETRAINED, load_checkpoint, read_tensors

    path = PRETRAINED[study.task] if name == PRETRAINED_NAME else typed_path(name)
    factory = read_tensors(path, "checkpoint").recipe.model.factory
    if factory and factory not in {setup.model.factory for setup in study.setups()}:
        raise ConfigError(
            f"{name} runs the code of {factory}. If you trust it, add --set model={factory}."
        )
    model, recipe = load_checkpoint(path, factory)
    if (kind := recipe.prior.task_kind) != study.task:
        raise ConfigError(f"{name} was trained for {kind}, and the study's task is {study.task}.")
    return Checkpoint(recipe.prior, recipe.model, pack_models(model, model))


def references(study: Study) -> dict[str, TaskSource | Checkpoint]:
    tuned = load_prior(TUNED[study.task]).with_sizes(dict(study.sizes))
    priors = (
        {}
        if tuned == study.baseline_prior
        else {TUNED[study.task]: study.confirmation.sized(tuned)}
    )
    return {**priors, PRETRAINED_NAME: read_checkpoint(PRETRAINED_NAME, study)}


def add_references(
    compared: PriorComparison, study: Study, names: list[str], theirs: Evaluator, ours: Evaluator
) -> PriorComparison:
    """`theirs` holds the references, by place. They decide nothing, and only follow a test."""
    entered = [
        theirs.enter(name, at, study.fresh_seeds(MAX_TRIALS + at), {})
        for at, name in enumerate(names)
    ]
    found, against = theirs.validated(entered), {}
    if judged := compared.judged:
        (winner,), sound = ours.test([judged]), [each for each in found if each.validation]
        tested = dict(zip((each.name for each in sound), theirs.test(sound), strict=True))
        against = {name: ours.difference(winner, other, 1) for name, other in tested.items()}
        results = {name: other.result for name, other in tested.items()}
        found = tuple(each.model_copy(update={"test": results.get(each.name)}) for each in found)
    return compared.model_copy(update={"references": found, "against": against})
