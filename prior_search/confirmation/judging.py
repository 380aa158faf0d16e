"""The two uses of a contest: confirming a study's winner, and comparing any priors."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from distributed.deploy.cluster import Cluster

import objectives
from dagzoo import Prior
from dagzoo.core.settings import ConfigError
from objectives import Suite
from objectives.tables.table import digest
from prior_search.confirmation.evaluator import Entrant, Evaluator, best_challenger
from prior_search.progress import plain_console, share_shown
from prior_search.record.confirmation import Confirmation, PriorComparison
from prior_search.record.files import read_scores, write_json, write_text
from prior_search.record.folder import StudyFolder
from prior_search.record.models import ModelStore
from prior_search.record.results import Trial
from prior_search.settings.space import value_at
from prior_search.settings.study import MAX_TRIALS, SIZE_PATHS, Study
from prior_search.workers.cluster import Workers, start_workers


def confirm(
    study: Study,
    folder: StudyFolder,
    suite: Suite,
    finalists: Sequence[Trial],
    workers: Workers,
    show: Callable[[float, str], None],
) -> Confirmation:
    """Train the finalists and the reference again, and store the verdict. Needs the lock."""
    scale = study.confirmation.budget_scale
    store = folder.models(suite.hash, scale)
    evaluator = Evaluator(study.scaled(scale), suite, store, workers, show)
    if study.confirmation.cells is None and folder.baselines.exists():  # the trials' episodes
        objectives.write_scores(store.baselines_path("validation"), read_scores(folder.baselines))
    entrants = [Entrant("the reference", 0, study.reference, study.fresh_seeds(0))]
    entrants += [
        Entrant(f"trial {number}", number, folder.read_prior(number), study.fresh_seeds(number))
        for number in (trial.number for trial in finalists)
    ]
    contest = evaluator.validate(entrants)
    folder.judgements.mkdir(exist_ok=True)
    if (challenger := best_challenger(contest)) and challenger is contest.chosen:
        # Counted before the look, and once however often it is interrupted.
        look = f"{store.path.name} {challenger.prior} {challenger.seeds}"
        write_text(folder.judgements / digest(look), f"{challenger.name}\n")
        contest = evaluator.judge(contest, challenger)
    confirmation = Confirmation(
        **dict(contest) | {"objective": study.objective},  # without the scaled time ceiling
        trials=len(folder.read_trials()),
        settings=study.confirmation,
        judgements=len(list(folder.judgements.glob("[!.]*"))),
    )
    write_json(folder.confirmation, confirmation, indent=1)
    return confirmation


def compare(
    study: Study,
    priors: Mapping[str, Prior],
    frames: Mapping[str, pd.DataFrame],
    workers: int | None,
    scheduler: str | Cluster | None,
    quiet: bool,
) -> PriorComparison:
    """Judge the best challenger against the first prior, even if it is behind on validation."""
    console = plain_console(stderr=True, quiet=quiet)
    suite = objectives.build_suite(study.confirmation_suite, frames)
    console.print(suite.describe())
    sizes = {name: _sizes(prior) for name, prior in priors.items()}
    if len(set(sizes.values())) > 1:
        console.print("The priors' tables differ in size. --set sizes.KEY=VALUE makes them alike.")
        for name, text in sizes.items():
            console.print(f"  {name}: {text}")
    # On seeds that no confirmation has, or checking a lucky verdict would repeat its luck.
    entrants = [
        Entrant(name, at, prior, study.fresh_seeds(MAX_TRIALS + at))
        for at, (name, prior) in enumerate(priors.items())
    ]
    jobs, threads = len(entrants) * study.confirmation.seeds, study.training.threads
    with (
        TemporaryDirectory(prefix="prior-search-") as scratch,
        share_shown(console) as show,
        start_workers(suite.validation, jobs, threads, workers, scheduler, study.limits) as pool,
    ):
        evaluator = Evaluator(study, suite, ModelStore(Path(scratch)), pool, show)
        contest = evaluator.validate(entrants)
        if challenger := best_challenger(contest):
            return evaluator.judge(contest, challenger)
    faults = [
        f"{candidate.name}: {candidate.reason or '; '.join(candidate.breaches)}"
        for candidate in contest.candidates
        if candidate.merit is None
    ]
    raise ConfigError("\n  ".join(["No two priors are left to compare.", *faults]))


def _sizes(prior: Prior) -> str:
    return ", ".join(f"{path.partition('.')[2]} {value_at(prior, path)}" for path in SIZE_PATHS)
