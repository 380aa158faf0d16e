"""Running a study from Python. Checks come first, and the slow imports only after them."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from prior_search.opening import (
    check_workers,
    is_folder,
    on_its_tables,
    open_study,
    read_tables,
)
from prior_search.preflight import check_budgets, check_confirmation
from prior_search.record.folder import StudyFolder
from prior_search.record.results import Ranking, Trial
from prior_search.settings.study import Study

if TYPE_CHECKING:
    import pandas as pd
    from distributed.deploy.cluster import Cluster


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
    check_workers(workers)
    sources, frames = read_tables(tables, frames, study)
    total = {} if trials is None else {"trials": trials}
    overrides = {**(overrides or {}), **total}
    settings = open_study(study, overrides, sources)
    if out is None:
        out = study if is_folder(study) else Path("runs", settings.name)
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

    return on_its_tables(run, settings, partial(open_study, study, overrides, sources), quiet)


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
