"""Running a study from Python. Checks come first, and the slow imports only after them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from dagzoo import TaskSource, load_prior
from dagzoo.core.files import typed_path
from dagzoo.core.settings import ConfigError
from dagzoo.sources.paths import flatten
from objectives import TableSource
from objectives.tables.table import NumericTargets, TableError
from prior_search.preflight import check_budgets, check_confirmation, check_learners
from prior_search.record.confirmation import PriorComparison
from prior_search.record.folder import StudyFolder
from prior_search.record.results import Ranking, Trial
from prior_search.settings.confirming import MAX_BUDGETS
from prior_search.settings.learners import MEANS, is_learners
from prior_search.settings.loading import CHOICE_KEYS, SHIPPED, load_study
from prior_search.settings.priors import PRETRAINED_NAME, is_checkpoint, shared_sizes
from prior_search.settings.space import Point
from prior_search.settings.study import Study

if TYPE_CHECKING:
    import pandas as pd
    from distributed.deploy.cluster import Cluster

REGRESSION = {"task": "regression"}


def run_study(
    study: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    trials: int | None = None,
    workers: int | None = None,
    scheduler: str | Cluster | None = None,
    tables: Sequence[str | tuple[pd.DataFrame, str]] = (),
    frames: Mapping[str, pd.DataFrame] | None = None,
    overrides: Mapping[str, object] | None = None,
    quiet: bool = False,
) -> Ranking:
    """Run a study, or carry on with it if `out` already holds it, and confirm its winner.

    Args:
        study: A shipped study's name, a YAML file, or a study folder to carry on with.
        out: The study folder; by default runs/NAME.
        trials: How many trials the study should have in all.
        workers: How many models to train at once; by default, one for each core.
        scheduler: A Dask cluster or its scheduler's address, in place of this machine's cores.
        tables: Your own tables, each as "FILE:TARGET" or as (DataFrame, target).
        frames: The DataFrames that the study's `suite.tables` names with `frame:`.
        overrides: Other values for the study's dotted keys, as in {"training.cells": 1e6}.
        quiet: Print no progress.
    """
    _check_workers(workers)
    sources, frames = _read_tables(tables, frames, study)
    total = {} if trials is None else {"trials": trials}
    overrides = {**(overrides or {}), **total}
    settings = open_study(study, overrides, sources)
    if out is None:
        out = study if _is_folder(study) else Path("runs", settings.name)
    folder = StudyFolder(out)
    if defaults := folder.defaults():
        settings = open_study(study, overrides, sources, defaults)

    def run(settings: Study) -> Ranking:
        folder.check(settings)
        if not folder.has_results:
            check_budgets(settings, [settings.base_prior, *settings.given_priors.values()])
        check_confirmation(settings)

        from prior_search.driver import drive

        return drive(settings, folder, frames, workers, scheduler, quiet)

    return _on_its_tables(run, settings, partial(open_study, study, overrides, sources), quiet)


def study_to_train(study: str, overrides: Point, prior: TaskSource) -> Study:
    """With the task that the prior or the study's files of tables call for, if it is unsaid."""
    reopen = partial(open_study, study, overrides, ())

    def read_files(settings: Study) -> Study:
        files = tuple(table for table in settings.suite.tables if table.path)
        if files and settings.task != reopen(REGRESSION).task:
            from objectives.tables.entries import read_entries  # the readers are slow to import

            try:
                read_entries(settings.suite.model_copy(update={"tables": files}), {})
            except NumericTargets:
                raise
            except TableError:  # training itself needs no table
                pass
        return settings

    return _on_its_tables(read_files, reopen(_task_of([prior])), reopen, quiet=False)


def _on_its_tables[T](
    work: Callable[[Study], T], study: Study, reopen: Callable[[Point], Study], quiet: bool
) -> T:
    """The work's result, as a regression study's if the tables call for that and `task` is unsaid.

    Tables are read before anything is written or trained.
    """
    try:
        return work(study)
    except NumericTargets:
        if (study := reopen(REGRESSION)).task != "regression":
            raise
    from prior_search.progress import plain_console

    said = "Your tables' targets are continuous, so this is a regression study."
    plain_console(stderr=True, quiet=quiet).print(said)
    return work(study)


def show_study(
    folder: str | os.PathLike[str], overrides: Mapping[str, object] | None = None
) -> Ranking:
    """Rank a study folder's trials; `overrides` may change `objective.` keys."""
    return StudyFolder(folder).read_ranking(overrides)


def rerun_trial(
    folder: str | os.PathLike[str],
    trial: int | None = None,
    *,
    workers: int | None = None,
    scheduler: str | Cluster | None = None,
) -> tuple[Trial, Trial]:
    """Train a trial again, by default the winner. Returns the recorded trial and the new one."""
    stored = StudyFolder(folder)
    study, recorded = stored.read_study(), stored.choose(trial)

    from prior_search.driver import retrain

    return recorded, retrain(study, stored, recorded, workers, scheduler)


def write_report(folder: str | os.PathLike[str]) -> Path:
    """Write a study folder's report.html from its files, and return its path."""
    stored = StudyFolder(folder)
    stored.read_study()

    from prior_search import report

    return report.write_report(stored)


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
    _check_workers(workers)
    sources, frames = _read_tables(tables, frames, study)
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

        stored = read_frames(StudyFolder(study), settings) if _is_folder(study) else {}
        rivals = {
            name: read_checkpoint(each, settings) if isinstance(each, str) else sized[name]
            for name, each in named.items()
        }
        return compare(settings, rivals, scales, stored | frames, workers, scheduler, quiet)

    reopen = partial(open_study, study, overrides, sources)
    return _on_its_tables(
        run, reopen(_task_of(filter(None, map(_prior_of, named.values())))), reopen, quiet
    )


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


def _task_of(priors: Iterable[TaskSource]) -> Point:
    """The default of a study that is to train on these priors."""
    return REGRESSION if any(prior.task_kind == "regression" for prior in priors) else {}


def open_study(
    study: str | os.PathLike[str],
    overrides: Mapping[str, object] | None = None,
    tables: Sequence[TableSource] = (),
    defaults: Mapping[str, object] | None = None,
) -> Study:
    """A study's settings, with the best trials of any study folder among its starts."""
    return load_study(
        study,
        overrides,
        tables,
        defaults=defaults,
        best_of=lambda path: StudyFolder(path).best_priors(),
    )


def size_prior(
    prior: TaskSource, study: Study, overrides: Mapping[str, object], name: str
) -> TaskSource:
    """A prior to train on: the study gives the sizes that it lacks, and `overrides` any."""
    keys = (path.split(".") for path, _ in flatten(overrides, lambda _: False))
    asked = [key[1] for key in keys if key[0] == "sizes" and len(key) > 1]
    return study.require_task(study.sizes.fill(prior, asked), name)


def _is_folder(study: str | os.PathLike[str]) -> bool:
    return study not in SHIPPED and StudyFolder(study).exists


def _check_workers(workers: int | None) -> None:
    if workers is not None and workers < 1:
        raise ConfigError(f"workers = {workers}: it must be at least 1.")


def _read_tables(
    tables: Sequence[str | tuple[pd.DataFrame, str]],
    frames: Mapping[str, pd.DataFrame] | None,
    study: str | os.PathLike[str],
) -> tuple[list[TableSource], dict[str, pd.DataFrame]]:
    frames, sources = dict(frames or {}), []
    # A folder's own DataFrames keep their numbers.
    held = load_study(study).suite.tables if tables and _is_folder(study) else ()
    for index, table in enumerate([tables] if isinstance(tables, str) else tables, len(held) + 1):
        if isinstance(table, str):
            sources.append(TableSource.parse(table))
        elif isinstance(table, tuple | list) and len(table) == 2 and hasattr(table[0], "columns"):
            frames[f"frame {index}"] = table[0]
            sources.append(TableSource(frame=f"frame {index}", target=str(table[1])))
        else:
            raise ConfigError('tables must be a list of "FILE:TARGET" or (DataFrame, target).')
    return sources, frames
