"""The two uses of the evaluator: confirming a study's winner, and comparing any priors."""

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
from prior_search.confirmation.budgets import add_budgets
from prior_search.confirmation.evaluator import Evaluator, best_challenger
from prior_search.confirmation.references import add_references, references
from prior_search.preflight import check_priors, prior_warnings
from prior_search.progress import plain_console, share_shown
from prior_search.record.confirmation import Confirmation, PriorComparison
from prior_search.record.files import read_scores, write_json, write_text
from prior_search.record.folder import StudyFolder
from prior_search.record.models import ModelStore
from prior_search.record.results import Trial
from prior_search.settings.space import Point
from prior_search.settings.study import MAX_TRIALS, Study
from prior_search.workers.cluster import Workers, start_workers
from prior_search.workers.job import Checkpoint


def confirm(
    study: Study,
    folder: StudyFolder,
    suite: Suite,
    finalists: Sequence[Trial],
    workers: Workers,
    show: Callable[[float, str], None],
) -> Confirmation:
    """Train the finalists and the baseline again, and store the verdict. Needs the lock."""
    plan = study.confirmation
    points: dict[int, Point] = {0: {}} | {trial.number: trial.params for trial in finalists}
    priors = {n: plan.sized(study.prior_of(n, point)) for n, point in points.items()}

    def evaluator_at(scale: float) -> Evaluator:
        scaled, store = study.confirming.scaled(scale), folder.models(suite.hash, plan, scale)
        return Evaluator(scaled, suite, store, workers, show, priors)

    evaluator, store = evaluator_at(plan.scales[-1]), folder.models(suite.hash, plan)
    if study.confirmation_suite == study.suite and folder.baselines.exists():
        objectives.write_scores(store.baselines_path("validation"), read_scores(folder.baselines))
    names = {n: f"trial {n}" if n else study.baseline.title for n in points}
    compared = evaluator.validate(
        [
            evaluator.enter(names[n], n, study.fresh_seeds(n), study.tuning(n, point))
            for n, point in points.items()
        ]
    )
    folder.judgements.mkdir(exist_ok=True)
    if (challenger := best_challenger(compared)) and challenger is compared.chosen:
        # Counted before the look, and once however often it is interrupted.
        look = f"{store.path.name} {challenger.prior} {challenger.seeds}"
        write_text(folder.judgements / digest(look), f"{challenger.name}\n")
        compared = add_budgets(evaluator.judge(compared, challenger), plan.scales, evaluator_at)
    if study.suite.tables:
        others = references(study)
        # Apart, or they would count among the challengers.
        apart = ModelStore(store.path.with_name(f"{store.path.name}-references"))
        scaled = study.confirming.scaled(plan.scales[-1])
        theirs = Evaluator(scaled, suite, apart, workers, show, dict(enumerate(others.values())))
        compared = add_references(compared, study, list(others), theirs, evaluator)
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
    rivals: Mapping[str, TaskSource | Checkpoint],
    scales: Sequence[float],
    frames: Mapping[str, pd.DataFrame],
    workers: int | None,
    scheduler: str | Cluster | None,
    quiet: bool,
) -> PriorComparison:
    """Judge the best challenger against the first prior, even if it is behind on validation."""
    console = plain_console(stderr=True, quiet=quiet)
    priors = {name: each for name, each in rivals.items() if isinstance(each, TaskSource)}
    check_priors(priors.values())
    suite = objectives.build_suite(study.confirmation_suite, frames)
    study.objective.check(suite.families)
    console.print(suite.describe())
    setups = study.scaled(scales[-1]).setups()
    for label, _, training in setups if priors else ():
        console.print(f"Every {label} trains on {training.cells:,} cells.")
    for name in (name for name in rivals if name not in priors):
        console.print(f"{name} is a checkpoint: it is the same under every seed and budget.")
    if len(sizes := {str(prior.table_sizes) for prior in priors.values()}) == 1:
        console.print(f"Every prior makes tasks of {sizes.pop()}.")
    for note in prior_warnings(priors, max(setup.training.cells for setup in setups)):
        plain_console(stderr=True).print(f"Warning: {note}", style="yellow")
    jobs, threads = len(rivals) * study.confirmation.seeds * len(setups), study.training.threads
    with (
        TemporaryDirectory(prefix="prior-search-") as scratch,
        share_shown(console) as show,
        start_workers(suite.validation, jobs, threads, workers, scheduler, study.limits) as pool,
    ):

        def evaluator_at(scale: float) -> Evaluator:
            store, numbered = (
                ModelStore(Path(scratch, str(scale))),
                dict(enumerate(rivals.values())),
            )
            return Evaluator(study.scaled(scale), suite, store, pool, show, numbered)

        evaluator = evaluator_at(scales[-1])
        # On seeds that no confirmation has, or checking a lucky verdict would repeat its luck.
        candidates = [
            evaluator.enter(name, at, study.fresh_seeds(MAX_TRIALS + at), {})
            for at, name in enumerate(rivals)
        ]
        compared = evaluator.validate(candidates)
        if challenger := best_challenger(compared):
            # A checkpoint has no budget to save.
            trained = {challenger.name, compared.baseline.name} <= priors.keys()
            judged = evaluator.judge(compared, challenger)
            return add_budgets(judged, scales, evaluator_at) if trained else judged
    faults = [
        f"{candidate.name}: {candidate.reason or '; '.join(candidate.breaches)}"
        for candidate in compared.candidates
        if candidate.merit is None
    ]
    raise ConfigError("\n  ".join(["No two priors are left to compare.", *faults]))
