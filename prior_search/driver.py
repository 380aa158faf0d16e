"""The driver: the one process that asks for trials, hands them out and writes what comes back."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Mapping

import pandas as pd

import objectives
from dagzoo.config import ConfigError
from objectives import Suite
from prior_search.cluster import Workers, start_workers
from prior_search.dispatch import Attempt, Dispatcher
from prior_search.folder import StudyFolder, write_text
from prior_search.frames import read_frames, write_frames
from prior_search.mirror import Mirror
from prior_search.progress import StudyProgress
from prior_search.results import Ranking, Trial
from prior_search.search import Search, open_search
from prior_search.study import Study
from prior_search.worker import Failure

# A study stops once this many trials, counted from 0, have failed and none has succeeded.
PATIENCE = 5
# This many unforeseen errors in a row are the machine's or the code's, and would use up the study.
MOST_ERRORS = 10


def drive(
    study: Study,
    folder: StudyFolder,
    frames: Mapping[str, pd.DataFrame],
    workers: int | None,
    scheduler: str | None,
    quiet: bool,
) -> None:
    """Run the trials that the folder lacks."""
    progress = StudyProgress(study, quiet)
    frames = {**read_frames(folder, study), **frames}
    suite = objectives.build_suite(study.suite, frames)
    with folder.locked():
        folder.begin(study, suite)
        write_frames(folder, study, frames)
        progress.say(suite.describe())
        trials = folder.read_trials()
        with open_search(study, folder, trials) as search:
            driver = _Driver(study, folder, search, trials, progress)
            if jobs := len(driver.pending) * study.seeds:
                threads = study.training.threads
                if trials:
                    progress.say(f"Carrying on: {len(trials)} trials have finished.")
                with (
                    progress.bar,
                    start_workers(suite.validation, jobs, threads, workers, scheduler) as pool,
                ):
                    driver.run(pool, suite)
            driver.finish()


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
        trials: dict[int, Trial],
        progress: StudyProgress,
    ) -> None:
        self._study, self._folder, self._search = study, folder, search
        self._trials, self._progress = trials, progress
        self._mirror = Mirror(folder, study, progress.warn)
        # A trial that was interrupted keeps its number and its point.
        numbers = range(max(study.trials, len(search.points)))
        self.pending = deque(number for number in numbers if number not in trials)
        self._total, self._errors = len(numbers), 0
        self._best: Trial | None = None
        self._crown(*trials.values())

    def run(self, workers: Workers, suite: Suite) -> None:
        baselines = self._baselines(workers, suite)
        dispatcher = Dispatcher(self._study, workers)
        while self.pending or not dispatcher.idle:
            while self.pending and dispatcher.wants_more:
                dispatcher.start(self._attempt(self.pending.popleft()))
            self._show(dispatcher)
            self._mirror.catch_up(self._trials)  # while the workers are busy
            for attempt in dispatcher.collect():
                trial = self._record(attempt, baselines)
                self._progress.report(trial, self._show(dispatcher))

    def finish(self) -> None:
        self._mirror.catch_up(self._trials, retry=True)
        if not any(trial.result for trial in self._trials.values()):
            reasons = Counter(trial.reason for trial in self._trials.values()).most_common(3)
            raise ConfigError(
                f"Every one of {len(self._trials)} trials failed, so the study stopped.\n"
                + "\n".join(f"  {count} × {reason}" for reason, count in reasons)
            )

    def _baselines(self, workers: Workers, suite: Suite) -> pd.DataFrame:
        """Stored with the study, so that all its trials face the same ones."""
        if not self._folder.baselines.exists():
            pieces, scores = suite.pieces("validation"), []
            self._progress.say("Scoring the baselines, once for all studies on this suite.")
            for piece in workers.map(objectives.score_baselines, pieces):
                scores.append(piece)
                self._progress.bar.describe(f"Baselines: {len(scores)}/{len(pieces)} families")
            objectives.write_scores(self._folder.baselines, pd.concat(scores, ignore_index=True))
        return objectives.read_scores(self._folder.baselines)

    def _attempt(self, number: int) -> Attempt:
        if number == len(self._search.points):
            self._search.ask()
        point = self._search.points[number]
        try:
            prior = self._study.prior_at(point) if number else self._study.reference
        except ConfigError as error:
            return Attempt(number, point, None, Failure(str(error)))
        return Attempt(number, point, prior)

    def _record(self, attempt: Attempt, baselines: pd.DataFrame) -> Trial:
        failure = attempt.failure
        traceback = failure.traceback if failure else None
        # These are no verdict on φ, so the trial stays open for when the cause is mended.
        if failure and (failure.of_settings or (traceback and attempt.number == 0)):
            raise ConfigError(
                f"Trial {attempt.number} could not run. {traceback or failure.reason}"
            )
        trial = attempt.judge(baselines, self._study.objective)
        scores, steps = attempt.gather("scores"), attempt.gather("steps")
        self._folder.write_trial(trial, attempt.prior, scores, steps, traceback)
        self._trials[trial.number] = trial
        self._search.tell(trial)
        self._crown(trial)
        self._errors = self._errors + 1 if traceback else 0
        if self._errors == MOST_ERRORS:
            raise ConfigError(f"{MOST_ERRORS} trials in a row ended in an error. {traceback}")
        hopeless = not any(trial.result for trial in self._trials.values())
        if hopeless and all(number in self._trials for number in range(PATIENCE)):
            self.pending.clear()
        return trial

    def _show(self, dispatcher: Dispatcher) -> str:
        done = len(self._trials)
        return self._progress.update(done, self._total, dispatcher.seeds_done, self._best)

    def _crown(self, *trials: Trial) -> None:
        rivals = sorted(filter(None, [self._best, *trials]), key=lambda trial: trial.number)
        study = self._study
        best = Ranking(self._folder.path, study.name, study.objective, tuple(rivals)).best
        if best and best is not self._best:
            self._best = best
            write_text(self._folder.best_prior, self._folder.read_prior(best.number).to_yaml())


def retrain(
    study: Study, folder: StudyFolder, trial: Trial, workers: int | None, scheduler: str | None
) -> Trial:
    """Train and score a recorded trial's φ again, on the same seeds. Writes nothing."""
    attempt = Attempt(trial.number, trial.params, folder.read_prior(trial.number))
    suite = objectives.build_suite(study.suite, read_frames(folder, study))
    folder.check_suite(suite)
    baselines, threads = objectives.read_scores(folder.baselines), study.training.threads
    with start_workers(suite.validation, study.seeds, threads, workers, scheduler) as pool:
        dispatcher = Dispatcher(study, pool)
        dispatcher.start(attempt)
        while not dispatcher.idle:
            dispatcher.collect()
    if attempt.failure and attempt.failure.of_settings:
        raise ConfigError(attempt.failure.reason)
    return attempt.judge(baselines, study.objective)
