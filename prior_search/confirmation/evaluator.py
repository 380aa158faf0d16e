"""Train priors on fresh seeds, choose on validation, and judge that one choice on test.

Each model is trained once and its weights are kept, so that the test episodes meet only the
baseline's models and the chosen challenger's.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import pandas as pd

import objectives
from dagzoo import TaskSource
from dagzoo.core.settings import ConfigError
from objectives import Suite
from objectives.tables.table import Role, digest
from prior_search.record.confirmation import Candidate, PriorComparison, best_of
from prior_search.record.models import ModelRecord, ModelStore
from prior_search.record.results import breaches, require_one_precision
from prior_search.settings.study import Study
from prior_search.workers.baselines import score_baselines
from prior_search.workers.cluster import Workers
from prior_search.workers.job import Failure, Job, Outcome
from prior_search.workers.queue import JobQueue


class Evaluator:
    """Runs the jobs that the store lacks, so that a kill costs only those in flight."""

    def __init__(
        self,
        study: Study,
        suite: Suite,
        store: ModelStore,
        workers: Workers,
        show: Callable[[float, str], None],
    ) -> None:
        self._study, self._suite, self._store = study, suite, store
        self._workers, self._show = workers, show
        self._priors: dict[str, TaskSource] = {}
        store.path.mkdir(parents=True, exist_ok=True)

    def enter(self, name: str, number: int, prior: TaskSource, seeds: tuple[int, ...]) -> Candidate:
        key = digest(prior.model_dump_json())
        self._priors[key] = prior
        return Candidate(name=name, number=number, prior=key, seeds=seeds)

    def validate(self, candidates: Sequence[Candidate]) -> PriorComparison:
        """Every candidate's J on the validation episodes. The first is the baseline."""
        stored = (record for each in candidates for record in self._store.records(each).values())
        precisions = {record.precision for record in stored}
        baselines = self._begin("validation")
        jobs = [(c, seed) for c in candidates for seed in c.seeds]
        for candidate, seed, outcome in self._run(jobs, "validation"):
            if isinstance(outcome, Outcome):
                precision = outcome.versions.get("precision")
                require_one_precision(precisions := precisions | {precision})
                record = ModelRecord(training=outcome.record, precision=precision)
                self._store.write(candidate, seed, record, outcome.scores, outcome.weights)
            elif outcome.of_prior:
                self._store.write(candidate, seed, ModelRecord(reason=outcome.reason))
            else:  # what is stored is final, and this may be the machine's fault
                raise _error(candidate, "trained", outcome)
        return PriorComparison(
            suite=self._suite.hash,
            objective=self._study.objective,
            candidates=tuple(self._validated(candidate, baselines) for candidate in candidates),
        )

    def judge(self, compared: PriorComparison, challenger: Candidate) -> PriorComparison:
        """Adds the challenger's difference from the baseline on the test episodes."""
        pair, store, objective = (challenger, compared.baseline), self._store, compared.objective
        baselines = self._begin("test")
        jobs = [(c, seed) for c in pair for seed in c.seeds]
        for candidate, seed, outcome in self._run(jobs, "test"):
            if isinstance(outcome, Failure):
                raise _error(candidate, "scored on the test tables", outcome)
            objectives.write_scores(store.scores_path(candidate, seed, "test"), outcome.scores)
        scores = {candidate.number: store.scores(candidate, "test") for candidate in pair}
        difference = objectives.compare(
            scores[challenger.number],
            scores[compared.baseline.number],
            baselines,
            objective,
            self._suite.test_rows,
            # Earlier finalists had their try too, at the same models of the baseline.
            challengers=max(len(compared.candidates), store.count_priors()) - 1,
        )
        candidates = tuple(
            c.model_copy(
                update={"test": objectives.evaluate(scores[c.number], baselines, objective)}
            )
            if c.number in scores
            else c
            for c in compared.candidates
        )
        return compared.model_copy(update={"candidates": candidates, "comparison": difference})

    def _begin(self, role: Role) -> pd.DataFrame:
        self._workers.hold(getattr(self._suite, role))
        path = self._store.baselines_path(role)
        return score_baselines(self._workers, self._suite, role, path, self._show)

    def _validated(self, candidate: Candidate, baselines: pd.DataFrame) -> Candidate:
        if reason := self._reason(candidate):
            return candidate.model_copy(update={"reason": reason})
        objective, scores = self._study.objective, self._store.scores(candidate, "validation")
        result = objectives.evaluate(scores, baselines, objective)
        records = [r.training for r in self._store.records(candidate).values() if r.training]
        found = {"validation": result, "breaches": tuple(breaches(objective, result, records))}
        return candidate.model_copy(update=found)

    def _reason(self, candidate: Candidate) -> str | None:
        return next((r.reason for r in self._store.records(candidate).values() if r.reason), None)

    def _run(
        self, wanted: Sequence[tuple[Candidate, int]], role: Role
    ) -> Iterator[tuple[Candidate, int, Outcome | Failure]]:
        """The outcomes of the jobs that the store lacks, as they end."""
        missing = [job for job in wanted if not self._store.scores_path(*job, role).exists()]
        done, action = len(wanted) - len(missing), "Testing" if role == "test" else "Fresh seeds"
        queue = JobQueue[int](self._workers)
        candidates = {candidate.number: candidate for candidate, _ in missing}
        for candidate, seed in missing:
            if not self._reason(candidate):
                queue.add(candidate.number, [self._job(candidate, seed, role)])
        while not queue.idle:
            self._show(done / len(wanted), f"{action}: {done}/{len(wanted)} models")
            for number, seed, outcome in queue.collect():
                done += 1
                yield candidates[number], seed, outcome
        self._show(1, f"{action}: done")

    def _job(self, candidate: Candidate, seed: int, role: Role) -> Job:
        study, prior = self._study, self._priors[candidate.prior]
        weights = self._store.weights(candidate, seed) if role == "test" else None
        return Job(prior, study.model, study.training, seed, keep=not weights, weights=weights)


def best_challenger(compared: PriorComparison) -> Candidate | None:
    """The one to judge, unless none may be chosen or the baseline failed."""
    return best_of(compared.candidates[1:]) if compared.baseline.validation else None


def _error(candidate: Candidate, action: str, failure: Failure) -> ConfigError:
    return ConfigError(
        f"A model of {candidate.name} could not be {action}. {failure.traceback or failure.reason}"
    )
