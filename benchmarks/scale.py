"""How studies scale: python benchmarks/scale.py {workers,overhead,recorded} --help"""

import argparse
import itertools
import sys
import tempfile
from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
from timing import Stopwatch, command_cost, megabytes, timed

import objectives
from dagzoo.sources.loading import shipped_priors
from prior_search import driver, run_study
from prior_search.record.folder import StudyFolder
from prior_search.search.asking import open_search
from prior_search.search.samplers import additive, qmc
from prior_search.settings.addresses import Stores
from prior_search.settings.loading import load_study
from prior_search.tracking.mirror import Mirror
from prior_search.workers.cluster import Ticket, start_workers
from prior_search.workers.job import Job, run_job

# Between two trials, a longer gap is an interruption.
INTERRUPTION_SECONDS = 60
SEARCHED = shipped_priors()["tuned-v1"].with_suffix(".study.yaml")


def command(*arguments):
    return command_cost([sys.executable, "-m", "prior_search", *arguments])


def workers(study, trials):
    """Trials an hour with two workers and with one, on the same points. Needs two idle cores."""
    same = ["--set=sampler=qmc", "--set=early_stopping=0", "--set=confirmation.finalists=0"]
    rates = []
    with tempfile.TemporaryDirectory() as scratch:
        # Fills the caches of baselines and of compiled kernels.
        command("run", study, "-o", f"{scratch}/0", "--trials=1", "--set=training.cells=1", *same)
        for count in (1, 2):
            folder = StudyFolder(f"{scratch}/{count}")
            options = ["-o", folder.path, "--trials", trials, "--workers", count, *same]
            seconds = command("run", study, *options).wall
            done = list(folder.read_trials().values())
            search = max(trial.finished for trial in done) - done[0].started
            rates.append([3600 * trials / search, 3600 * trials / seconds])
    for name, (one, two) in zip(("from the first trial's start", "whole command"), zip(*rates)):  # noqa: B905
        print(f"{name}: {one:.0f} and {two:.0f} trials an hour, {two / one:.2f}×")


def overhead(folder, workers):
    """The share of a finished search that was not training or scoring. Changes nothing in it."""
    folder = StudyFolder(folder)
    study, trials = folder.read_study(), dict(folder.read_trials())
    order = sorted(trials.values(), key=lambda trial: trial.started)
    span, end = 0.0, order[0].started
    for trial in order:
        begin = trial.started if trial.started - end > INTERRUPTION_SECONDS else end
        span, end = span + max(trial.finished - begin, 0), max(end, trial.finished)
    busy = sum(record.seconds for trial in order for record in trial.seeds)
    parts = {
        "workers outside a job": span * workers - busy,
        "driver's CPU for trials": bookkeeping(folder, study, trials),
        "driver's CPU while it waits": waiting(study) * span,
    }
    print(f"{len(trials)} trials in {span:.0f} s on {workers} workers")
    for name, seconds in [*parts.items(), ("at most, as these overlap", sum(parts.values()))]:
        print(f"{name}: {seconds:.1f} s, {seconds / span / workers:.1%}")


def bookkeeping(folder, study, trials):
    """CPU seconds to ask for, judge, write, tell and mirror these trials again."""
    baselines, watch = objectives.read_scores(folder.baselines), Stopwatch()
    with tempfile.TemporaryDirectory() as scratch:
        again, done = StudyFolder(scratch), {}
        study = study.model_copy(update={"stores": Stores()})
        with open_search(study, again, done) as search, Mirror(again, study, sys.exit) as mirror:
            for number, trial in trials.items():
                while len(search.points) <= number:
                    search.ask()
                if trial.result or trial.state == "PRUNED":
                    scores = objectives.read_scores(folder.trial_path(number) / "scores.parquet")
                    steps = pd.read_parquet(folder.trial_path(number) / "steps.parquet")
                    if trial.result:
                        objectives.evaluate(scores, baselines, study.objective)
                    again.write_trial(trial, folder.read_prior(number), scores, steps)
                done[number] = trial
                search.tell(trial)
                mirror.catch_up(done)
            mirror.finish(done)
    return watch.cpu


def waiting(study, seconds=10):
    """The share of a core that the driver and its scheduler take while a job runs."""
    endless = study.training.model_copy(update={"cells": 10**12})
    with start_workers((), 1, 1, 1, None) as pool:
        ticket = pool.submit(Job(study.base_prior, study.model, endless, 0))
        watch = Stopwatch()
        while watch.wall < seconds and pool.slots:
            pool.finished([ticket])
        return watch.cpu / watch.wall


class Instant:
    """Workers that answer at once with one real job's scores, jittered."""

    slots = 1

    def __init__(self, study):
        episodes = objectives.build_suite(study.suite).validation
        self.outcome = run_job(episodes, Job(study.base_prior, study.model, study.training, 0))
        self.rng, self.count = np.random.default_rng(0), itertools.count()
        self.watch = Stopwatch()

    def map(self, function, items):
        return map(function, items)

    def submit(self, job):
        return Ticket(job, None)

    def finished(self, tickets):
        return {ticket: self.answer(next(self.count), ticket.job.seed) for ticket in tickets}

    def answer(self, index, seed):
        if index % 400 == 399:  # two jobs a trial
            used, self.watch = self.watch.cpu, Stopwatch()
            print(f"{index // 2 + 1} trials: {megabytes():.0f} MB, {used / 200:.2f} CPU s a trial")
        scores, record = self.outcome.scores, self.outcome.record
        scores = scores.assign(seed=seed, skill=scores["skill"] + self.rng.normal(0, 0.02))
        return replace(self.outcome, scores=scores, record=record.model_copy(update={"seed": seed}))


def recorded(folder, trials):
    """A long study's commands. The real driver fills the folder, once, from instant workers."""
    settings = {"trials": trials, "seeds": 2, "early_stopping": 0, "confirmation.finalists": 0}
    settings |= {"training.cells": 100_000, "suite.cells": 50_000}
    source = folder if StudyFolder(folder).exists else SEARCHED
    study = load_study(source, settings)
    if len(StudyFolder(folder).read_trials()) < trials:
        pool = Instant(study)
        with (
            patch.object(driver, "start_workers", lambda *_: nullcontext(pool)),
            patch.object(additive, "choose", qmc.choose),
        ):
            run_study(source, folder, overrides=settings, quiet=True)
    for arguments in (["show"], ["show", "--json"], ["report"], ["run"]):
        seconds, used, memory = command(*arguments, folder)
        print(f"{' '.join(arguments)}: {seconds:.1f} s, {used:.1f} CPU s, {memory:.0f} MB")
    with tempfile.TemporaryDirectory() as scratch:
        copy, stored = StudyFolder(scratch), StudyFolder(folder)
        copy.optuna.write_bytes(stored.optuna.read_bytes())
        with open_search(study, copy, stored.read_trials()) as search:
            print(f"the next point, by {study.sampler}: {timed(search.ask)[0]:.1f} CPU s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(required=True)
    for function, options in [
        (workers, {"--study": "quick", "--trials": 9}),
        (overhead, {"folder": "", "--workers": 2}),
        (recorded, {"folder": "", "--trials": 2000}),
    ]:
        part = parts.add_parser(function.__name__, description=function.__doc__)
        part.set_defaults(function=function)
        for name, default in options.items():
            part.add_argument(name, type=type(default), default=default)
    given = vars(parser.parse_args())
    given.pop("function")(**given)
