"""Comparing priors and checkpoints from Python. Checks come first, then the slow imports."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, cast

from dagzoo import TaskSource, load_prior
from dagzoo.core.files import typed_path
from dagzoo.core.settings import ConfigError
from prior_search.opening import (
    check_workers,
    is_folder,
    on_its_tables,
    open_study,
    read_tables,
    size_prior,
    task_of,
)
from prior_search.preflight import check_budgets, check_learners
from prior_search.record.confirmation import PriorComparison
from prior_search.record.folder import StudyFolder
from prior_search.settings.confirming import MAX_BUDGETS
from prior_search.settings.learners import MEANS, is_learners
from prior_search.settings.loading import CHOICE_KEYS
from prior_search.settings.priors import PRETRAINED_NAME, is_checkpoint, shared_sizes
from prior_search.settings.space import Point
from prior_search.settings.study import Study

if TYPE_CHECKING:
    import pandas as pd
    from distributed.deploy.cluster import Cluster


def compare_priors(
    priors: Sequence[str | os.PathLike[str] | TaskSource],
    study: str | os.PathLike[str] = "quick",
    *,
    baseline: str | os.PathLike[str] | TaskSource | None = None,
    own_sizes: bool = False,
    seeds: int | None = None,
    budget_scale: float | Sequence[float] | None = None,
    workers: int | None = None,
    scheduler: str | Cluster | None = None,
    tables: Sequence[str | tuple[pd.DataFrame, str]] = (),
    frames: Mapping[str, pd.DataFrame] | None = None,
    overrides: Mapping[str, object] | None = None,
    quiet: bool = False,
) -> PriorComparison:
    """Give priors the verdict that a study gives its winner. Writes nothing.

    All train on the same budget and the same table sizes. The best of the others on validation is
    judged against the baseline on the test tables.

    Args:
        priors: Each a shipped prior's name, a path, or what `load_prior` returns. A
            `.safetensors` file or `pretrained` is a checkpoint, which is scored as it is.
        study: Gives the model, the budget, the table sizes, the suite and the weights in J.
        baseline: By default `reference` if it is among the priors, and else the first of them.
        own_sizes: Let each prior keep the table sizes that it sets.
        seeds: Models to train on each prior; by default, the study's `confirmation.seeds`.
        budget_scale: A factor on a trial's budget; by default, `confirmation.budget_scale`.
            Of several, the largest gives the verdict, and all give the compute saved.

    The other arguments are as for `run_study`.
    """
    listed = [priors] if isinstance(priors, str | os.PathLike | TaskSource) else list(priors)
    if baseline is None and "reference" in listed:
        baseline = "reference"
    entries = list(enumerate(listed, 1))
    if baseline is not None:
        first = next((entry for entry in entries if entry[1] == baseline), (0, baseline))
        entries = [first, *(entry for entry in entries if entry is not first)]
    if len(entries) < 2:
        raise ConfigError("Give two or more priors to compare, as in: compare filtered tuned")
    check_workers(workers)
    sources, frames = read_tables(tables, frames, study)
    overrides = dict(overrides or {})
    if seeds is not None:
        overrides["confirmation.seeds"] = seeds
    if overrides.keys() & CHOICE_KEYS and not any("confirmation.model" in key for key in overrides):
        overrides["confirmation.model"] = None  # else the learner that was asked for is passed over
    named: dict[str, TaskSource | str] = {}  # a checkpoint is read once the task is known
    for place, given in entries:
        if isinstance(given, TaskSource):
            name, rival = f"prior {place}", cast(TaskSource | str, given)
        else:
            name = os.fspath(given)
            rival = name if is_checkpoint(given) else load_prior(given)
        named[f"{name} ({place})" if name in named else name] = rival
    sources_only = {name: each for name, each in named.items() if isinstance(each, TaskSource)}

    def run(settings: Study) -> PriorComparison:
        settings = settings.confirming
        scales = _scales(settings, budget_scale)
        sized = _comparable(sources_only, settings, overrides, own_sizes)
        check_budgets(settings.scaled(scales[0]), sized.values())

        from prior_search.confirmation.judging import compare
        from prior_search.confirmation.references import read_checkpoint
        from prior_search.record.frames import read_frames

        stored = read_frames(StudyFolder(study), settings) if is_folder(study) else {}
        rivals = {
            name: read_checkpoint(each, settings) if isinstance(each, str) else sized[name]
            for name, each in named.items()
        }
        return compare(settings, rivals, scales, stored | frames, workers, scheduler, quiet)

    reopen = partial(open_study, study, overrides, sources)
    implied = task_of(filter(None, map(_prior_of, named.values())))
    return on_its_tables(run, reopen(implied), reopen, quiet)


def _comparable(
    priors: Mapping[str, TaskSource], settings: Study, overrides: Point, own_sizes: bool
) -> dict[str, TaskSource]:
    """The priors at the sizes and for the task that they are compared on."""
    for key in filter(is_learners, overrides) if settings.confirmation.model else ():
        if key not in MEANS:
            raise ConfigError(
                f"{key}: the study's confirmation.model is what trains here. Set "
                f"confirmation.model.{key.removeprefix('model.')}, or confirmation.model=null."
            )
    usual = dict(settings.sizes) | dict(shared_sizes(list(priors.values())) if priors else {})
    shared = {} if own_sizes else usual | dict(settings.confirmation.sizes or {})
    check_learners(settings)
    return {
        name: size_prior(prior.with_sizes(shared), settings, overrides, name)
        for name, prior in priors.items()
    }


def _scales(study: Study, given: float | Sequence[float] | None) -> list[float]:
    asked = [given] if isinstance(given, int | float) else given
    scales = sorted(set(asked or study.confirmation.scales))
    if len(scales) > MAX_BUDGETS:
        raise ConfigError(f"There are {len(scales)} budgets, and the limit is {MAX_BUDGETS}.")
    for scale in scales:
        study.scaled(scale)  # which refuses one that makes no sense
    return scales


def _prior_of(rival: TaskSource | str) -> TaskSource | None:
    """Of a checkpoint, the one that it trained on. The shipped one follows the study's task."""
    if isinstance(rival, TaskSource) or rival == PRETRAINED_NAME:
        return None if isinstance(rival, str) else rival
    from sandwich.checkpoint import read_tensors

    return read_tensors(typed_path(rival), "checkpoint").recipe.prior
