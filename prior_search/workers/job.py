"""A worker's one job, a pure function: (prior, learner, seed) → scores. It touches no store."""

from __future__ import annotations

import hashlib
import platform
import re
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.metadata import version
from typing import TYPE_CHECKING

import pandas as pd

import objectives
import sandwich
from dagzoo import ConfigError, PriorError, TaskSource
from dagzoo.core.threads import one_thread
from prior_search.record.results import SeedRecord
from sandwich.config import ModelConfig
from sandwich.training.config import Training

if TYPE_CHECKING:
    from torch import nn

    from objectives import Episode

LIBRARIES = ("prior-search", "numba", "numpy", "optuna", "scikit-learn", "torch")
# Only torch's allocator for GPUs has an exception of its own. CUDA, each of its libraries and the
# allocator for CPUs raise a plain RuntimeError.
OUT_OF_MEMORY = re.compile(
    r"out.?of.?memory|_ALLOC(ATION)?_FAILED|MemoryAllocation|DefaultCPUAllocator|bad_alloc",
    re.IGNORECASE,
)

# Thread counts and torch's random state belong to the process, and a cluster's worker may have
# several threads.
_ALONE = threading.Lock()


@dataclass(frozen=True)
class Job:
    prior: TaskSource
    model: ModelConfig
    training: Training
    seed: int
    keep: bool = False  # return the weights
    weights: bytes | None = None  # score these, and do not train
    label: str = ""  # tells learners of one kind apart

    @property
    def learner(self) -> str:
        return self.label or self.model.label


@dataclass(frozen=True)
class Checkpoint:
    """A model that stands in for a prior: every seed and budget gives its weights."""

    prior: TaskSource
    model: ModelConfig
    weights: bytes

    def identity(self) -> str:
        return hashlib.sha256(self.weights).hexdigest()


@dataclass(frozen=True)
class Outcome:
    record: SeedRecord
    scores: pd.DataFrame  # a row for each episode, at half the budget and at the whole
    steps: pd.DataFrame  # a row for each training step
    versions: dict[str, str]
    weights: bytes | None = None


@dataclass(frozen=True)
class Failure:
    reason: str
    traceback: str | None = None  # of an error that nothing foresaw
    of_settings: bool = False  # the fault is the study's or the machine's, and not φ's
    of_prior: bool = False  # the same φ and seed would fail so on any machine


class Stopped(Exception):
    """The job's heartbeat ended it."""


def run_job(
    episodes: Sequence[Episode], job: Job, heartbeat: Callable[[], None] = lambda: None
) -> Outcome | Failure:
    """Train one model on fresh tasks from the prior and score it on the episodes.

    `heartbeat` is called at the start, and after each training step and each batch that is scored.
    """
    try:
        # Sums come out differently on different numbers of threads. The model sets its own.
        with _ALONE, one_thread():
            heartbeat()
            return _train_and_score(episodes, job, heartbeat)
    except Exception as error:
        return _failure(error)


def _failure(error: Exception) -> Failure:
    """Whose fault it is. A lack of memory is the machine's, whatever error it is wrapped in."""
    for cause in (error, error.__cause__):
        of_torch = isinstance(cause, RuntimeError) and OUT_OF_MEMORY.search(str(cause))
        if of_torch or isinstance(cause, MemoryError):
            return Failure(f"It ran out of memory. {str(cause).partition(chr(10))[0]}".strip())
    if isinstance(error, PriorError | sandwich.Diverged | objectives.PredictionError):
        return Failure(str(error), of_prior=True)
    if isinstance(error, Stopped):
        return Failure(str(error))
    if isinstance(error, ConfigError | ImportError):
        return Failure(str(error), of_settings=True)
    return Failure(f"{type(error).__name__}: {error}", traceback.format_exc())


def _train_and_score(
    episodes: Sequence[Episode], job: Job, heartbeat: Callable[[], None]
) -> Outcome:
    if job.weights is not None:
        from prior_search.workers.weights import unpack

        models = unpack(job.weights, job.model, job.training, job.prior.task_kind)
        scores, seconds = _score(models, episodes, job, heartbeat)
        untrained = {"clipped_share": 0, "generate_seconds": 0, "train_seconds": 0}
        record = SeedRecord(seed=job.seed, score_seconds=seconds, **untrained)
        return Outcome(
            record, scores, pd.DataFrame(), _versions(job.model), job.weights if job.keep else None
        )
    trained = sandwich.train(
        job.prior, job.model, job.training, job.seed, on_step=lambda _: heartbeat()
    )
    scores, seconds = _score((trained.halfway, trained.model), episodes, job, heartbeat)
    record = SeedRecord(
        seed=job.seed,
        learner=job.learner,
        clipped_share=trained.clipped_share,
        generate_seconds=trained.generate_seconds,
        train_seconds=trained.train_seconds,
        score_seconds=seconds,
    )
    steps = pd.DataFrame(trained.steps).assign(seed=job.seed, learner=job.learner)
    made_with = _versions(job.model) | job.prior.inputs() | {"precision": trained.precision}
    outcome = Outcome(record, scores, steps, made_with)
    if job.keep:
        from prior_search.workers.weights import pack

        return replace(outcome, weights=pack(trained))
    return outcome


def _score(
    models: Sequence[nn.Module],
    episodes: Sequence[Episode],
    job: Job,
    heartbeat: Callable[[], None],
) -> tuple[pd.DataFrame, float]:
    """The scores at half the budget and at the whole, and the seconds that they took."""
    from torch import nn

    started, scores = time.perf_counter(), []
    for model, budget in zip(models, (0.5, 1.0), strict=True):
        watched = nn.Sequential(model)  # a scripted model takes no hook of its own
        watched.register_forward_hook(lambda *_: heartbeat())
        predictor = partial(sandwich.predict, watched)
        scores.append(
            objectives.score(predictor, episodes, seed=job.seed, budget=budget, once=True)
        )
    frame = pd.concat(scores, ignore_index=True).assign(learner=job.learner)
    return frame, time.perf_counter() - started


def _versions(model: ModelConfig) -> dict[str, str]:
    names = [*LIBRARIES, *filter(None, [model.learner.extra])]
    return {"python": platform.python_version()} | {name: _version(name) for name in names}


_version = cache(version)
