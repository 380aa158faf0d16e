"""The two uses of the evaluator: confirming a study's winner, and comparing any priors."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from distributed.deploy.cluster import Cluster

import objectives
from dagzoo import TaskSource
from dagzoo.core.settings import ConfigError
from objectives import Suite
from objectives.tables.table import digest
from prior_search.confirmation.evaluator import Evaluator, best_challenger
from prior_search.preflight import check_priors, prior_warnings
from prior_search.progress import plain_console, share_shown
from prior_search.record.confirmation import Confirmation, PriorComparison
from prior_search.record.files import read_scores, write_json, write_text
from prior_search.record.folder import StudyFolder
from prior_search.record.models import ModelStore
from prior_search.record.results import Trial
from prior_search.settings.study import MAX_TRIALS, Study
from prior_search.workers.cluster import Workers, start_workers


def confirm(
    study: Study,
    folder: StudyFolder,
    suite: Suite,
    finalists: Sequence[Trial],
    workers: Workers,
    show: Callable[[float, str], None],
) -> Confirmation:
    """Train the finalists and the baseline again, and store the verdict. Needs the lock."""
    scale = study.confirmation.budget_scale
    store = folder.models(suite.hash, scale)
    evaluator = Evaluator(study.scaled(scale), suite, store, workers, show)
    if study.confirmation.cells is None and folder.baselines.exists():  # the trials' episodes
        objectives.write_scores(store.baselines_path("validation"), read_scores(folder.baselines))
    priors = {0: (study.baseline.title, study.baseline_prior)} | {
        trial.number: (f"trial {trial.number}", study.prior_of(trial.number, trial.params))
        for trial in finalists
    }
    compared = evaluator.validate(
        [
            evaluator.enter(name, n, prior, study.fresh_seeds(n))
            for n, (name, prior) in priors.items()
        ]
    )
    folder.judgements.mkdir(exist_ok=True)
    if (challenger := best_challenger(compared)) and challenger is compared.chosen:
        # Counted before the look, and once however often it is interrupted.
        look = f"{store.path.name} {challenger.prior} {challenger.seeds}"
        write_text(folder.judgements / digest(look), f"{challenger.name}\n")
        compared = evaluator.judge(compared, challenger)
    confirmation = Confirmation(
        **dict(compared) | {"objective": study.objective},  # without the scaled time ceiling
        trials=len(folder.read_trials()),
        settings=study.confirmation,
        judgements=len(list(folder.judgements.glob("[!.]*"))),
    )
    write_json(folder.confirmation, confirmation, indent=1)
    return confirmation


def compare(
    study: Study,
    priors: Mapping[str, TaskSource],
    frames: Mapping[str, pd.DataFrame],
    workers: int | None,
    scheduler: str | Cluster | None,
    quiet: bool,
) -> PriorComparison:
    """Judge the best challenger against the first prior, even if it is behind on validation."""
    console = plain_console(stderr=True, quiet=quiet)
    check_priors(priors.values())
    suite = objectives.build_suite(study.confirmation_suite, frames)
    study.objective.check(suite.families)
    console.print(suite.describe())
    if len(sizes := {str(prior.table_sizes) for prior in priors.values()}) == 1:
        console.print(
            f"Every model trains on {study.training.cells:,} cells, in tasks of {sizes.pop()}."
        )
    for note in prior_warnings(priors, study.training.cells):
        plain_console(stderr=True).print(f"Warning: {note}", style="yellow")
    jobs, threads = len(priors) * study.confirmation.seeds, study.training.threads
    with (
        TemporaryDirectory(prefix="prior-search-") as scratch,
        share_shown(console) as show,
        start_workers(suite.validation, jobs, threads, workers, scheduler, study.limits) as pool,
    ):
        evaluator = Evaluator(study, suite, ModelStore(Path(scratch)), pool, show)
        # On seeds that no confirmation has, or checking a lucky verdict would repeat its luck.
        candidates = [
            evaluator.enter(name, at, prior, study.fresh_seeds(MAX_TRIALS + at))
            for at, (name, prior) in enumerate(priors.items())
        ]
        compared = evaluator.validate(candidates)
        if challenger := best_challenger(compared):
            return evaluator.judge(compared, challenger)
    faults = [
        f"{candidate.name}: {candidate.reason or '; '.join(candidate.breaches)}"
        for candidate in compared.candidates
        if candidate.merit is None
    ]
    raise ConfigError("\n  ".join(["No two priors are left to compare.", *faults]))
