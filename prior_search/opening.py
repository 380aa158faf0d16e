"""From what a user passes to a study's settings: its tables, its task, and its priors' sizes."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from dagzoo import TaskSource
from dagzoo.core.settings import ConfigError
from dagzoo.sources.paths import flatten
from objectives import TableSource
from objectives.tables.table import NumericTargets, TableError
from prior_search.record.folder import StudyFolder
from prior_search.settings.loading import SHIPPED, load_study
from prior_search.settings.space import Point
from prior_search.settings.study import Study

if TYPE_CHECKING:
    import pandas as pd

REGRESSION = {"task": "regression"}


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

    return on_its_tables(read_files, reopen(task_of([prior])), reopen, quiet=False)


def on_its_tables[T](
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


def task_of(priors: Iterable[TaskSource]) -> Point:
    """The default of a study that is to train on these priors."""
    return REGRESSION if any(prior.task_kind == "regression" for prior in priors) else {}


def size_prior(
    prior: TaskSource, study: Study, overrides: Mapping[str, object], name: str
) -> TaskSource:
    """A prior to train on: the study gives the sizes that it lacks, and `overrides` any."""
    keys = (path.split(".") for path, _ in flatten(overrides, lambda _: False))
    asked = [key[1] for key in keys if key[0] == "sizes" and len(key) > 1]
    return study.require_task(study.sizes.fill(prior, asked), name)


def is_folder(study: str | os.PathLike[str]) -> bool:
    return study not in SHIPPED and StudyFolder(study).exists


def check_workers(workers: int | None) -> None:
    if workers is not None and workers < 1:
        raise ConfigError(f"workers = {workers}: it must be at least 1.")


def read_tables(
    tables: Sequence[str | tuple[pd.DataFrame, str]],
    frames: Mapping[str, pd.DataFrame] | None,
    study: str | os.PathLike[str],
) -> tuple[list[TableSource], dict[str, pd.DataFrame]]:
    frames, sources = dict(frames or {}), []
    # A folder's own DataFrames keep their numbers.
    held = load_study(study).suite.tables if tables and is_folder(study) else ()
    for index, table in enumerate([tables] if isinstance(tables, str) else tables, len(held) + 1):
        if isinstance(table, str):
            sources.append(TableSource.parse(table))
        elif isinstance(table, tuple | list) and len(table) == 2 and hasattr(table[0], "columns"):
            frames[f"frame {index}"] = table[0]
            sources.append(TableSource(frame=f"frame {index}", target=str(table[1])))
        else:
            raise ConfigError('tables must be a list of "FILE:TARGET" or (DataFrame, target).')
    return sources, frames
