"""Running a study from Python. Checks come first, and the slow imports only after them."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from dagzoo.config import ConfigError
from objectives import TableSource
from prior_search.folder import StudyFolder
from prior_search.loading import SHIPPED, load_study
from prior_search.results import Ranking, Trial

if TYPE_CHECKING:
    import pandas as pd


def run_study(
    study: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    trials: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    tables: Sequence[str | tuple[pd.DataFrame, str]] = (),
    frames: Mapping[str, pd.DataFrame] | None = None,
    overrides: Mapping[str, object] | None = None,
    quiet: bool = False,
) -> Ranking:
    """Run a study, or carry on with it if `out` already holds it, and rank its trials.

    Args:
        study: A shipped study's name, a YAML file, or a study folder to carry on with.
        out: The study folder; by default runs/NAME.
        trials: How many trials the study should have in all.
        workers: How many models to train at once; by default, one for each core.
        scheduler: The address of a Dask scheduler, to use in place of this machine's cores.
        tables: Your own tables, each as "FILE:TARGET" or as (DataFrame, target).
        frames: The DataFrames that the study's `suite.tables` names with `frame:`.
        overrides: Other values for the study's dotted keys, as in {"training.cells": 1e6}.
        quiet: Print no progress.
    """
    if workers is not None and workers < 1:
        raise ConfigError(f"workers = {workers}: it must be at least 1.")
    frames, sources = dict(frames or {}), []
    for index, table in enumerate([tables] if isinstance(tables, str) else tables, 1):
        if isinstance(table, str):
            sources.append(TableSource.parse(table))
        elif isinstance(table, tuple | list) and len(table) == 2 and hasattr(table[0], "columns"):
            frames[f"frame {index}"] = table[0]
            sources.append(TableSource(frame=f"frame {index}", target=str(table[1])))
        else:
            raise ConfigError('tables must be a list of "FILE:TARGET" or (DataFrame, target).')
    total = {} if trials is None else {"trials": trials}
    settings = load_study(study, {**(overrides or {}), **total}, sources)
    if out is None:
        resumed = study not in SHIPPED and StudyFolder(study).exists
        out = study if resumed else Path("runs", settings.name)
    folder = StudyFolder(out)
    folder.check(settings)

    from prior_search.driver import drive

    drive(settings, folder, frames, workers, scheduler, quiet)
    return folder.read_ranking()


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
    scheduler: str | None = None,
) -> tuple[Trial, Trial]:
    """Train a trial again, by default the winner. Returns the recorded trial and the new one."""
    stored = StudyFolder(folder)
    study, recorded = stored.read_study(), stored.choose(trial)

    from prior_search.driver import retrain

    return recorded, retrain(study, stored, recorded, workers, scheduler)
