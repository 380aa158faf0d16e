"""The driver: the one process that asks for trials, hands them out and writes what comes back."""

from collections import Counter, deque
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cache

import pandas as pd
from distributed.deploy.cluster import Cluster

import objectives
from dagzoo.core.settings import ConfigError
from objectives import Suite
from prior_search.confirmation.judging import confirm
from prior_search.preflight import check_study, prior_warnings
from prior_search.progress import StudyProgress
from prior_search.record.files import read_scores
from prior_search.record.fingerprint import input_changes
from prior_search.record.folder import StudyFolder
from prior_search.record.frames import read_frames, write_frames
from prior_search.record.results import Ranking, Trial, require_one_precision
from prior_search.record.trials import StoredTrials
from prior_search.report import write_report
from prior_search.search.asking import Search, open_search
from prior_search.search.finalists import choose_finalists
from prior_search.search.pruner import Pruner
from prior_search.settings.priors import budget_warnings
from prior_search.settings.study import Study
from prior_search.tracking.mirror import Mirror
from prior_search.workers.attempts import Attempt, collect
from prior_search.workers.baselines import score_baselines
from prior_search.workers.cluster import Workers, start_workers
from prior_search.workers.queue import JobQueue

# A study stops once this many trials, counted from 0, have failed and none has succeeded.
PATIENCE = 5
# This many faults of the machine or the code in a row would use up the study.
MOST_ERRORS = 10


def drive(
    study: Study,
    folder: StudyFolder,
    frames: Mapping[str, pd.DataFrame],
    workers: int | None,
    scheduler: str | Cluster | None,
    quiet: bool,
) -> Ranking:
    """Run the trials that the folder lacks, confirm the winner, and write the report."""
    progress = StudyProgress(study, quiet)
    inputs = check_study(study)
    frames = {**read_frames(folder, study), **frames}
    suite = objectives.build_suite(study.suite, frames)
    study.objective.check(suite.families)  # a weight may name a family that no table fits
    with folder.locked():
        for note in folder.begin(study, suite, inputs):
            progress.warn(note)
        progress.say("\n".join([suite.describe(), *write_frames(folder, study, frames)]))
        frames = {**read_frames(folder, study), **frames}  # with the data sets of OpenML suites
        priors = {study.prior.title: study.base_prior, study.baseline.title: study.baseline_prior}
        for note in prior_warnings(priors, study.training.cells):
            progress.warn(note)
        trials = folder.read_trials()
        with Mirror(folder, study, progress.warn, progress.say) as mirror:
            with open_search(study, folder, trials) as search, ExitStack() as stack:
                driver = _Driver(study, folder, search, trials, mirror, progress, inputs)

                @cache  # a study with nothing left to train starts no workers
                def pool() -> Workers:
                    stack.enter_context(progress.bar)
                    settings = driver.jobs, study.training.threads, workers, scheduler, study.limits
                    return stack.enter_context(start_workers(suite.validation, *settings))

                if driver.pending:
                    driver.run(pool(), suite)
                ranking = folder.read_ranking()
                if not ranking.confirmation and (finalists := choose_finalists(study, ranking)):
                    folder.write_best(ranking.best)
                    progress.announce(finalists)
                    if (scale := study.confirmation.scales[-1]) > 1:
                        for note in budget_warnings(priors.values(), scale * study.training.cells):
                            progress.warn(note)
                    if study.confirmation_suite != study.suite:
                        suite = objectives.build_suite(study.confirmation_suite, frames)
                        progress.say(suite.describe())
                    confirmation = confirm(study, folder, suite, finalists, pool(), driver.watch)
                    ranking = replace(ranking, confirmation=confirmation)
            folder.write_best(ranking.best)
            write_report(folder)
            for note in folder.kept():
                progress.warn(note)
            mirror.finish(trials, ranking.confirmation)
    if not any(trial.result for trial in ranking.trials):
        reasons = Counter(trial.reason for trial in ranking.trials).most_common(3)
        raise ConfigError(
            f"Every one of {len(trials)} trials failed, so the study stopped.\n"
            + "\n".join(f"  {count} × {reason}" for reason, count in reasons)
        )
    return ranking


class _Driver:
    """Writes in one order, so that a kill at any point loses nothing and repeats nothing.

    First a trial's files, which decide whether it has finished; then Optuna, the best prior and
    MLflow, each of which is brought up to those files on resume.
    """

    def __init__(
        self,
        study: Study,
        folder: StudyFolder,
        search: Search,
        trials: StoredTrials,
        mirror: Mirror,
        progress: StudyProgress,
        inputs: Mapping[str, str],
    ) -> None:
        self._inputs = inputs
        self._precisions: set[str | None] = set()
        self._started: set[Attempt] = set()
        self._study, self._folder, self._search = study, folder, search
        self._trials, self._mirror, self._progress = trials, mirror, progress
        # A trial that was interrupted keeps its number and its point.
        numbers = range(max(study.trials, len(search.points)))
        self.pending = deque(number for number in numbers if number not in trials)
        self._total, self._errors, self._succeeded = len(numbers), 0, False
        self._pruner = Pruner(study)
        self._leader: Trial | None = None

    @property
    def jobs(self) -> int:
        """The most that could run at once."""
        plan = self._study.confirmation
        last = plan.seeds * (plan.finalists + 1) * len(self._study.confirming.setups())
        return max(len(self.pending) * self._study.trial_jobs, last if plan.finalists else 0)

    def watch(self, share: float, text: str) -> None:
        """Show how far confirmation is, and log the last trials while the workers are busy."""
        self._progress.bar.show(share, text)
        self._mirror.catch_up(self._trials)

    def run(self, workers: Workers, suite: Suite) -> None:
        if self._trials:
            self._progress.say(f"Carrying on: {len(self._trials)} trials have finished.")
        for trial in self._trials.values():
            self._count(trial)
        if not self._folder.read_confirmation(self._study):
            self._folder.write_best(self._leader)
        show = self._progress.bar.show
        baselines = score_baselines(workers, suite, "validation", self._folder.baselines, show)
        queue = JobQueue[Attempt](workers)
        while self.pending or not queue.idle:
            while self.pending and queue.has_room:
                attempt = self._attempt(self.pending.popleft())
                if attempt.failure:
                    self._record(attempt, baselines, None)
                    continue
                self._started.add(attempt)
                first = attempt.first if self._pruner.may_stop(attempt.number) else None
                queue.add(attempt, attempt.jobs[:first])
            self._show()
            self._mirror.catch_up(self._trials)  # while the workers are busy
            for attempt in collect(queue):
                projected = None
                if not attempt.failure and len(attempt.outcomes) < len(attempt.jobs):
                    score = attempt.first_score(baselines, self._study.objective)
                    if (projected := self._pruner.projection(score)) is None:
                        queue.add(attempt, attempt.jobs[attempt.first :])
                        continue
                self._started.remove(attempt)
                self._record(attempt, baselines, projected)

    def _attempt(self, number: int) -> Attempt:
        if number == len(self._search.points):
            self._search.ask()
        return Attempt.of(self._study, number, self._search.points[number])

    def _record(self, attempt: Attempt, baselines: pd.DataFrame, projected: float | None) -> None:
        failure = attempt.failure
        traceback = failure.traceback if failure else None
        # These are no verdict on the prior, so the trial stays open until the cause is mended.
        # A learner's searched settings, though, may be at fault in this trial alone.
        tuned = self._study.tuning(attempt.number, attempt.params)
        of_study = failure and failure.of_settings and not tuned
        if failure and (of_study or (attempt.number == 0 and not failure.of_prior)):
            raise ConfigError(
                f"Trial {attempt.number} could not run. {traceback or failure.reason}"
            )
        for outcome in attempt.outcomes.values():
            self._require_alike(attempt.number, outcome.versions)
        trial = attempt.judge(baselines, self._study.objective, projected)
        scores, steps = attempt.gather("scores"), attempt.gather("steps")
        self._folder.write_trial(trial, attempt.prior, scores, steps, traceback)
        self._trials.add(trial.number)
        self._search.tell(trial)
        self._count(trial)
        self._folder.write_best(self._leader)
        self._progress.report(trial, self._show())
        self._errors = self._errors + 1 if trial.machine_fault else 0
        if self._errors == MOST_ERRORS:
            raise ConfigError(
                f"{MOST_ERRORS} trials in a row ended in an error. {traceback or trial.reason}"
            )
        if not self._succeeded and all(number in self._trials for number in range(PATIENCE)):
            self.pending.clear()

    def _require_alike(self, number: int, versions: Mapping[str, str]) -> None:
        """Refuse a model that cannot be ranked with the others. Its trial stays open."""
        used = {name: versions[name] for name in self._inputs if name in versions}
        if changes := input_changes(self._inputs, used):
            raise ConfigError(
                f"Trial {number} cannot be ranked with the others. {'; '.join(changes)}. "
                "Give every worker what the study began with, and the same command carries on."
            )
        self._precisions.add(versions.get("precision"))
        require_one_precision(self._precisions)

    def _count(self, trial: Trial) -> None:
        """Keep the little that later trials need of this one."""
        self._pruner.add(trial)
        self._precisions.add(trial.versions.get("precision"))
        self._succeeded |= trial.result is not None
        rivals = tuple(sorted(filter(None, [self._leader, trial]), key=lambda t: t.number))
        study = self._study
        self._leader = Ranking(self._folder.path, study.name, study.objective, rivals).leader

    def _show(self) -> str:
        done, jobs = len(self._trials), sum(len(each.outcomes) for each in self._started)
        return self._progress.update(done, self._total, jobs, self._leader)


def retrain(
    study: Study,
    folder: StudyFolder,
    trial: Trial,
    workers: int | None,
    scheduler: str | Cluster | None,
) -> Trial:
    """Train and score a recorded trial's prior again, on the same seeds. Writes nothing."""
    folder.read_prior(trial.number)  # which refuses a trial that had none
    # The study knows where a prior's code or tasks lie now.
    attempt = Attempt.of(study, trial.number, trial.params)
    suite = objectives.build_suite(study.suite, read_frames(folder, study))
    folder.check_suite(suite)
    if folder.baselines.exists():
        baselines = read_scores(folder.baselines)
    else:
        pieces = map(objectives.score_baselines, suite.pieces("validation"))
        baselines = pd.concat(pieces, ignore_index=True)
    jobs = attempt.jobs[: attempt.first if trial.state == "PRUNED" else None]
    settings = max(len(jobs), 1), study.training.threads, workers, scheduler, study.limits
    with start_workers(suite.validation, *settings) as pool:
        queue = JobQueue[Attempt](pool)
        queue.add(attempt, jobs)
        while not queue.idle:
            collect(queue)
    if attempt.failure and attempt.failure.of_settings:
        raise ConfigError(attempt.failure.reason)
    projected = None
    if trial.projected is not None and trial.first_score is not None and not attempt.failure:
        drift = attempt.first_score(baselines, study.objective) - trial.first_score
        projected = trial.projected + drift
    return attempt.judge(baselines, study.objective, projected)
