"""What an MLflow run holds: one for each trial, and one for the confirmation."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from dagzoo.sources.paths import Paths
from objectives import Comparison, Difference, Result
from objectives.scoring.evaluation import by_learner
from objectives.scoring.saving import Saving
from objectives.scoring.words import WORDS
from prior_search.record.confirmation import Confirmation
from prior_search.record.folder import StudyFolder
from prior_search.record.results import SCORES, Trial
from prior_search.record.trials import read_steps
from prior_search.settings.space import dimensions
from prior_search.settings.study import Study
from prior_search.settings.template import flow

CURVE_POINTS = 50
VIEW = "ranking"
# MLflow has no status for a trial that was stopped early.
STATUS = {"COMPLETE": "FINISHED", "PRUNED": "KILLED", "FAIL": "FAILED"}


@dataclass
class Run:
    name: str
    status: str
    start: int  # milliseconds, as MLflow has them
    end: int
    tags: Mapping[str, str]  # empty ones are left out
    metrics: Mapping[str, float | None]
    files: list[Path]  # those that exist are its artifacts
    params: Mapping[str, object] = field(default_factory=dict)
    curves: list[tuple[str, int, float]] = field(default_factory=list)


def start_of(trial: Trial) -> int:
    return int(trial.started * 1000)


def trial_run(trial: Trial, study: Study, folder: StudyFolder) -> Run:
    path, result = folder.trial_path(trial.number), trial.result
    name = study.name_of(trial.number)
    run = Run(
        name=f"trial-{trial.number}" + (f" ({name})"[:200] if name else ""),
        status=STATUS[trial.state],
        start=start_of(trial),
        end=int(trial.finished * 1000),
        tags={
            "trial": str(trial.number),
            "state": trial.state,
            "seeds": flow(study.training_seeds),
            "baseline": study.baseline.name,
            "learners": ", ".join(dict.fromkeys(r.learner or "" for r in trial.seeds)),
            "study_seed": str(study.seed),
            "budget_cells": str(study.training.cells),
            "suite": result.suite if result else "",
            "worst_family": result.worst_family if result else "",
            "breaches": "; ".join(trial.breaches(study.objective)),
            "reason": (trial.reason or "")[:5000],
        }
        | {f"version.{_plain(key)}": version for key, version in trial.versions.items()},
        metrics=dict(_trial_metrics(trial)),
        files=[path / "prior.yaml", path / "traceback.txt"],
        params=trial.params,
    )
    if (path / "prior.yaml").exists():
        prior = folder.read_prior(trial.number)
        run.params = Paths(prior).values(locations=False) | trial.params
    if (path / "steps.parquet").exists():
        run.curves += _curves(read_steps(path))
    return run


def confirmation_run(confirmation: Confirmation, folder: StudyFolder, now: int) -> Run:
    """None of its metrics has a trial's name, so it is never sorted among the trials."""
    metrics: dict[str, float | None] = {}
    base = "reference" if confirmation.baseline.name == "the reference" else "baseline"
    named = {f"trial-{c.number}" if c.number else base: c for c in confirmation.candidates}
    for name, candidate in (named | {c.name: c for c in confirmation.references}).items():
        for role, result in [("validation", candidate.validation), ("test", candidate.test)]:
            for score in (*SCORES, result.loss_name) if result else ():
                metrics[f"{role}/{name}/{score}"] = getattr(result, score)
            for label, own in result.models.items() if result else ():
                metrics[f"{role}/{name}/models/{_plain(label)}/J"] = own.J
    if comparison := confirmation.comparison:
        metrics |= _difference_metrics("difference", comparison)
        for label, of_learner in comparison.models.items():
            metrics |= _difference_metrics(f"difference/models/{_plain(label)}", of_learner)
    if confirmation.saving:
        metrics |= _interval_metrics("compute_saved", confirmation.saving)
    curves = [
        (f"budget/{side}/{confirmation.words.loss_name}", budget.cells, loss)
        for budget in confirmation.budgets
        for side, loss in zip(("winner", "baseline"), budget.loss, strict=True)
    ]
    chosen = confirmation.chosen
    tags = {
        "verdict": confirmation.verdict,
        "winner": str(chosen.number) if chosen else "",
        "trials": str(confirmation.trials),
        "mlflow.note.content": confirmation.sentence,
    } | _disagreements(folder)
    files = [folder.best_prior, folder.report]
    return Run("confirmation", "FINISHED", now, now, tags, metrics, files, curves=curves)


def _difference_metrics(prefix: str, comparison: Comparison) -> dict[str, float | None]:
    loss = comparison.loss_name
    by_table = comparison.model_dump(
        include={f"median_relative_{loss}", "share_won"}, exclude_none=True
    )
    metrics = {f"{prefix}/{score}": x for score, x in by_table.items()}
    for score in ("J", loss, f"relative_{loss}"):
        metrics |= _interval_metrics(f"{prefix}/{score}", getattr(comparison, score))
    return metrics


def _interval_metrics(name: str, found: Difference | Saving) -> dict[str, float | None]:
    return {name: found.value, f"{name}_low": found.low, f"{name}_high": found.high}


def _disagreements(folder: StudyFolder) -> dict[str, str]:
    said = folder.read_ranking().disagreements if folder.stored_study.models else []
    return {"disagreements": " ".join(said)}


def report_run(folder: StudyFolder, now: int) -> Run:
    """Holds the report of a study that has no confirmation to hold it."""
    files = [folder.best_prior, folder.report]
    return Run("report", "FINISHED", now, now, _disagreements(folder), {}, files)


def experiment_tags(study: Study) -> dict[str, str]:
    """With a saved view of the runs table, which by default has no column for any metric."""
    columns = [f"metrics.`{name}`" for name in (*SCORES, WORDS[study.task].loss_name)]
    setups = study.setups() if len(study.models) > 1 else []
    columns[1:1] = (f"metrics.`models/{_plain(setup.label)}/J`" for setup in setups)
    columns += [f"params.`{path}`" for path in dimensions(study.space)]
    view = {"orderByKey": columns[0], "orderByAsc": False, "selectedColumns": columns}
    return {
        "mlflow.experimentKind": "custom_model_development",
        f"mlflow.sharedViewState.{VIEW}": json.dumps(view),
    }


def _plain(name: str) -> str:
    """MLflow refuses a name with other letters, and a dump's may hold any."""
    return re.sub(r"[^\w. -]|\.\.", "_", name)[:200]


def _trial_metrics(trial: Trial) -> Iterator[tuple[str, float | None]]:
    yield "trial", trial.number
    yield "estimate", trial.estimate
    yield "first_score", trial.first_score
    yield from trial.scores.items()
    if trial.seeds:
        for name in ("clipped_share", "generate_seconds", "train_seconds", "score_seconds"):
            yield f"training/{name}", trial.mean(name)
    if trial.result:
        yield from _result_metrics(trial.result)


def _result_metrics(result: Result) -> Iterator[tuple[str, float | None]]:
    yield "standard_error", result.standard_error
    yield result.loss_name, result.loss
    for baseline, loss in result.baseline_loss.items():
        yield f"{baseline}_{result.loss_name}", loss
    for label, own in result.models.items():
        for name in (*SCORES, own.loss_name):
            yield f"models/{_plain(label)}/{name}", getattr(own, name)
    for family, scores in result.families.items():
        yield from ((f"{family}/{name}", x) for name, x in scores if isinstance(x, float))


def _curves(steps: pd.DataFrame) -> Iterator[tuple[str, int, float]]:
    """Means over seeds, against the percent of the budget spent: steps differ among priors."""
    for label, own in by_learner(steps).items():
        prefix = f"models/{_plain(label)}/training" if label else "training"
        percent = -(-own["share"].clip(upper=1) * CURVE_POINTS // 1) * 100 // CURVE_POINTS
        means = own.groupby(percent)[["loss", "gradient_norm"]].mean()
        for name in means:
            yield from ((f"{prefix}/{name}", int(step), x) for step, x in means[name].items())
