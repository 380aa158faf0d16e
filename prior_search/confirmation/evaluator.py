"""Train priors on fresh seeds, choose on validation, and judge that one choice on test.

Each model is trained once and its weights are kept, so that the test episodes meet only the
baseline's models and the chosen challenger's.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import pandas as pd

import objectives
from dagzoo import TaskSource
from dagzoo.core.settings import ConfigError
from objectives import Comparison, Result, Suite
from objectives.tables.table import Role, digest
from prior_search.record.confirmation import Candidate, PriorComparison, best_of
from prior_search.record.models import ModelRecord, ModelStore
from prior_search.record.results import SeedRecord, breaches, require_one_precision
from prior_search.settings.space import Point
from prior_search.settings.study import Study
from prior_search.workers.baselines import score_baselines
from prior_search.workers.cluster import Workers
from prior_search.workers.job import Checkpoint, Failure, Job, Outcome
from prior_search.workers.queue import JobQueue


class Tested(NamedTuple):
    """A candidate's models at one budget, on the test episodes."""

    scores: pd.DataFrame
    result: Result
    cells: int
    seconds: float  # to generate for one model and train it


class Evaluator:
    """Runs the jobs that the store lacks, so that a kill costs only those in flight."""

    def __init__(
        self,
        study: Study,
        suite: Suite,
        store: ModelStore,
        workers: Workers,
        show: Callable[[float, str], None],
        priors: Mapping[int, TaskSource | Checkpoint],  # by the number of their candidate
    ) -> None:
        self._study, self._suite, self._store = study, suite, store
        self._workers, self._show, self._priors = workers, show, priors
        store.path.mkdir(parents=True, exist_ok=True)

    def enter(self, name: str, number: int, seeds: tuple[int, ...], tuning: Point) -> Candidate:
        key = digest(self._priors[number].identity(), *[json.dumps(tuning)] * bool(tuning))
        learners = len(self._study.setups())
        return Candidate(
            name=name, number=number, prior=key, seeds=seeds, learners=learners, tuning=tuning
        )

    def validate(self, candidates: Sequence[Candidate]) -> PriorComparison:
        """Every candidate's J on the validation episodes. The first is the baseline."""
        found = self.validated(candidates)
        return PriorComparison(
            suite=self._suite.hash, objective=self._study.objective, candidates=found
        )

    def validated(self, candidates: Sequence[Candidate]) -> tuple[Candidate, ...]:
        precisions = {r.precision for each in candidates for r in self._store.records(each)}
        baselines = self._baselines("validation")
        for candidate, model, outcome in self._run(candidates, "validation"):
            if isinstance(outcome, Outcome):
                precision = outcome.versions.get("precision")
                require_one_precision(precisions := precisions | {precision})
                record = ModelRecord(training=outcome.record, precision=precision)
                self._store.write(candidate, model, record, outcome.scores, outcome.weights)
            elif outcome.of_prior:
                self._store.write(candidate, model, ModelRecord(reason=outcome.reason))
            else:  # what is stored is final, and this may be the machine's fault
                raise _error(candidate, "trained", outcome)
        return tuple(self._validated(candidate, baselines) for candidate in candidates)

    def judge(self, compared: PriorComparison, challenger: Candidate) -> PriorComparison:
        """Adds the challenger's difference from the baseline on the test episodes."""
        ours, theirs = self.test([challenger, compared.baseline])
        results = {challenger.number: ours.result, compared.baseline.number: theirs.result}
        # Earlier finalists had their try too, at the same models of the baseline.
        challengers = max(len(compared.candidates), self._store.count_priors()) - 1
        return compared.model_copy(
            update={
                "candidates": tuple(
                    each.model_copy(update={"test": results.get(each.number)})
                    for each in compared.candidates
                ),
                "comparison": self.difference(ours, theirs, challengers),
            }
        )

    def test(self, candidates: Sequence[Candidate]) -> list[Tested]:
        """Of candidates that have been validated, and have not failed."""
        store, baselines = self._store, self._baselines("test")
        for candidate, (seed, learner), outcome in self._run(candidates, "test"):
            if isinstance(outcome, Failure):
                raise _error(candidate, "scored on the test tables", outcome)
            path = store.scores_path(candidate, seed, "test", learner)
            objectives.write_scores(path, outcome.scores)
        cells = round(fmean(setup.training.cells for setup in self._study.setups()))
        return [
            Tested(
                scores := store.scores(candidate, "test"),
                objectives.evaluate(scores, baselines, self._study.objective),
                cells,
                fmean(r.generate_seconds + r.train_seconds for r in self._trainings(candidate)),
            )
            for candidate in candidates
        ]

    def difference(self, challenger: Tested, baseline: Tested, challengers: int) -> Comparison:
        return objectives.compare(
            challenger.scores,
            baseline.scores,
            self._baselines("test"),
            self._study.objective,
            self._suite.test_rows,
            challengers,
        )

    def _baselines(self, role: Role) -> pd.DataFrame:
        path = self._store.baselines_path(role)
        return score_baselines(self._workers, self._suite, role, path, self._show)

    def _validated(self, candidate: Candidate, baselines: pd.DataFrame) -> Candidate:
        if reason := self._reason(candidate):
            return candidate.model_copy(update={"reason": reason})
        objective, scores = self._study.objective, self._store.scores(candidate, "validation")
        result = objectives.evaluate(scores, baselines, objective)
        faults = tuple(breaches(objective, result, self._trainings(candidate)))
        return candidate.model_copy(update={"validation": result, "breaches": faults})

    def _trainings(self, candidate: Candidate) -> list[SeedRecord]:
        return [record.training for record in self._store.records(candidate) if record.training]

    def _reason(self, candidate: Candidate) -> str | None:
        return next((r.reason for r in self._store.records(candidate) if r.reason), None)

    def _run(
        self, candidates: Sequence[Candidate], role: Role
    ) -> Iterator[tuple[Candidate, tuple[int, int], Outcome | Failure]]:
        """The outcomes of the models that the store lacks, as they end."""
        self._workers.hold(getattr(self._suite, role))
        queue, models = JobQueue[int](self._workers), {}
        for candidate in (each for each in candidates if not self._reason(each)):
            for seed, learner in candidate.models:
                if not self._store.scores_path(candidate, seed, role, learner).exists():
                    job = self._job(candidate, seed, learner, role)
                    models[candidate.number, seed, job.learner] = candidate, (seed, learner)
                    queue.add(candidate.number, [job])
        total = sum(len(candidate.models) for candidate in candidates)
        done, action = total - len(models), "Testing" if role == "test" else "Fresh seeds"
        while not queue.idle:
            self._show(done / total, f"{action}: {done}/{total} models")
            for number, job, outcome in queue.collect():
                done += 1
                yield *models[number, job.seed, job.learner], outcome
        if models:
            self._show(1, f"{action}: done")

    def _job(self, candidate: Candidate, seed: int, learner: int, role: Role) -> Job:
        label, model, training = self._study.setups(candidate.tuning)[learner]
        if isinstance(prior := self._priors[candidate.number], Checkpoint):
            return Job(prior.prior, prior.model, training, seed, True, prior.weights, label)
        weights = self._store.weights(candidate, seed, learner) if role == "test" else None
        return Job(prior, model, training, seed, keep=not weights, weights=weights, label=label)


def best_challenger(compared: PriorComparison) -> Candidate | None:
    """The one to judge, unless none may be chosen or the baseline failed."""
    return best_of(compared.candidates[1:]) if compared.baseline.validation else None


def _error(candidate: Candidate, action: str, failure: Failure) -> ConfigError:
    return ConfigError(
        f"A model of {candidate.name} could not be {action}. {failure.traceback or failure.reason}"
    )
