"""MLflow: a mirror of the result files, with one experiment for the study and a run a trial."""

from __future__ import annotations

import json
import logging
import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import pandas as pd

from dagzoo import Prior
from dagzoo.config import field_paths
from dagzoo.files import replacing
from objectives import Result
from prior_search.folder import StudyFolder, sqlite_url
from prior_search.results import SCORES, Trial
from prior_search.space import dimensions, value_at
from prior_search.study import Study
from prior_search.template import flow

if TYPE_CHECKING:
    from mlflow import MlflowClient

EXPERIMENT = "1"  # the first that a new store is given; MLflow's own empty one is 0
VIEW = "ranking"
CURVE_POINTS = 50

# MLflow reads these from the environment alone, some of them as it is imported.
ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    # A pooled connection would go on writing to a store that was moved or deleted.
    "MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool",
}


class Mirror:
    """Needs the folder's lock. The search never waits on it: a fault costs one warning."""

    def __init__(
        self,
        folder: StudyFolder,
        study: Study,
        warn: Callable[[str], None],
        say: Callable[[str], None] = print,
    ) -> None:
        self._folder, self._study, self._warn = folder, study, warn
        self._client: MlflowClient | None = None
        self._unfinished: dict[int, str] = {}
        self._logged: set[int] = set()
        self._failed = False

    def __enter__(self) -> Mirror:
        return self

    def __exit__(self, *error: object) -> None:
        self._client = None

    def finish(self, trials: Mapping[int, Trial], confirmation: object = None) -> None:
        self.catch_up(trials, retry=True)

    def catch_up(self, trials: Mapping[int, Trial], retry: bool = False) -> None:
        """Log every trial that the store lacks. After a fault, only `retry` tries again."""
        if self._failed and not retry:
            return
        try:
            if self._client is None or not self._folder.mlflow.exists():
                self._client = self._open()
            for number in sorted(trials.keys() - self._logged):
                self._log(self._client, trials[number])
        except Exception as error:
            if not self._failed:
                self._warn(
                    f"MLflow is behind: {str(error).strip().partition(chr(10))[0]} No result is "
                    f"lost. If {self._folder.mlflow} is damaged, delete it and it is rebuilt."
                )
            self._client, self._failed = None, True

    def _open(self) -> MlflowClient:
        for name, value in ENVIRONMENT.items():
            os.environ.setdefault(name, value)
        from mlflow import MlflowClient
        from mlflow.entities import LifecycleStage, ViewType

        logging.getLogger("mlflow.store.db.utils").setLevel(logging.WARNING)
        if not self._folder.mlflow.exists():
            # A kill among the first migrations would leave a store that never opens again.
            with (
                replacing(self._folder.mlflow) as draft,
                # MLflow makes its tables once for each path in a process, so this one is new.
                TemporaryDirectory(prefix=draft.name, dir=draft.parent) as scratch,
            ):
                fresh = Path(scratch, "mlflow.db")
                MlflowClient(sqlite_url(fresh)).create_experiment(
                    self._study.name.replace("Default", "default"),
                    tags={
                        "mlflow.experimentKind": "custom_model_development",
                        f"mlflow.sharedViewState.{VIEW}": _view(self._study),
                    },
                )
                fresh.replace(draft)
        self._relocate()
        client = MlflowClient(sqlite_url(self._folder.mlflow))
        if client.get_experiment(EXPERIMENT).lifecycle_stage == LifecycleStage.DELETED:
            client.restore_experiment(EXPERIMENT)
        self._logged, self._unfinished = set(), {}
        page = None
        while page is None or page.token:
            token = page.token if page else None
            page = client.search_runs([EXPERIMENT], run_view_type=ViewType.ALL, page_token=token)
            for run in page:
                if (number := run.data.tags.get("trial", "")).isdecimal():
                    if run.info.status == "RUNNING" and run.info.lifecycle_stage == "active":
                        self._unfinished[int(number)] = run.info.run_id
                    else:
                        self._logged.add(int(number))
        return client

    def _relocate(self) -> None:
        """MLflow stores its artifacts' absolute paths, and has no call that changes them."""
        root = self._folder.artifacts.resolve().as_uri()
        with closing(sqlite3.connect(self._folder.mlflow)) as store, store:
            store.execute("UPDATE experiments SET artifact_location = ?", [root])
            store.execute(
                "UPDATE runs SET artifact_uri = ? || '/' || run_uuid || '/artifacts'", [root]
            )

    def _log(self, client: MlflowClient, trial: Trial) -> None:
        from mlflow.entities import Metric, Param

        run_id = self._unfinished.pop(trial.number, None)
        if run_id is None:
            name = f"trial-{trial.number}" if trial.number else "trial-0 (reference)"
            start = int(trial.started * 1000)
            run_id = client.create_run(EXPERIMENT, start, self._tags(trial), name).info.run_id
        # With the trial's own time on them, metrics that are logged twice are stored once.
        end = int(trial.finished * 1000)
        path = self._folder.trial_path(trial.number)
        params, metrics = trial.params, []
        if (path / "prior.yaml").exists():
            prior = self._folder.read_prior(trial.number)
            params = {name: value_at(prior, name) for name in field_paths(Prior)} | params
        if trial.result:
            values = dict(_metrics(trial, trial.result))
            metrics = [Metric(key, x, end, 0) for key, x in values.items() if x is not None]
            curves = _curves(pd.read_parquet(path / "steps.parquet"))
            metrics += [Metric(key, x, end, step) for key, step, x in curves]
        client.log_batch(
            run_id, metrics, [Param(key, flow(x)) for key, x in params.items()], synchronous=True
        )
        for name in ("prior.yaml", "traceback.txt"):
            if (path / name).exists():
                client.log_artifact(run_id, str(path / name))
        client.set_terminated(run_id, "FINISHED" if trial.result else "FAILED", end)
        self._logged.add(trial.number)

    def _tags(self, trial: Trial) -> dict[str, str]:
        tags = {
            "trial": str(trial.number),
            "state": trial.state,
            "seeds": flow(self._study.training_seeds),
            "study_seed": str(self._study.seed),
            "budget_cells": str(self._study.training.cells),
            "suite": trial.result.suite if trial.result else "",
            "worst_family": trial.result.worst_family if trial.result else "",
            "breaches": "; ".join(trial.breaches(self._study.objective)),
            "reason": (trial.reason or "")[:5000],
        } | {f"version.{name}": version for name, version in trial.versions.items()}
        return {name: value for name, value in tags.items() if value}


def _view(study: Study) -> str:
    """A saved view of the runs table, which by default has no column for any metric."""
    columns = [f"metrics.`{name}`" for name in (*SCORES, "log_loss")]
    columns += [f"params.`{path}`" for path in dimensions(study.space)]
    return json.dumps({"orderByKey": columns[0], "orderByAsc": False, "selectedColumns": columns})


def _metrics(trial: Trial, result: Result) -> Iterator[tuple[str, float | None]]:
    yield from trial.scores.items()
    yield "standard_error", result.standard_error
    yield "log_loss", result.log_loss
    for baseline, log_loss in result.baseline_log_loss.items():
        yield f"{baseline}_log_loss", log_loss
    for name in ("clipped_share", "generate_seconds", "train_seconds", "score_seconds"):
        yield f"training/{name}", trial.mean(name)
    for family, scores in result.families.items():
        yield from ((f"{family}/{name}", x) for name, x in scores if isinstance(x, float))


def _curves(steps: pd.DataFrame) -> Iterator[tuple[str, int, float]]:
    """Means over seeds, against the percent of the budget spent: steps differ among priors."""
    percent = -(-steps["share"].clip(upper=1) * CURVE_POINTS // 1) * 100 // CURVE_POINTS
    means = steps.groupby(percent)[["loss", "gradient_norm"]].mean()
    for name in means:
        yield from ((f"training/{name}", int(step), x) for step, x in means[name].items())
