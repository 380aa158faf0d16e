"""A worker's one job, a pure function: (φ, settings, seed) → scores. It touches no store."""

from __future__ import annotations

import platform
import threading
import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import version
from typing import TYPE_CHECKING

import pandas as pd
from threadpoolctl import threadpool_limits

import objectives
import sandwich
from dagzoo import ConfigError, Prior, PriorError
from prior_search.results import SeedRecord
from sandwich.config import ModelConfig, Training

if TYPE_CHECKING:
    from objectives import Episode

LIBRARIES = ("prior-search", "numba", "numpy", "optuna", "scikit-learn", "torch")

# Thread counts and torch's random state belong to the process, and a cluster's worker may have
# several threads.
_ALONE = threading.Lock()


@dataclass(frozen=True)
class Job:
    prior: Prior
    model: ModelConfig
    training: Training
    seed: int


@dataclass(frozen=True)
class Outcome:
    record: SeedRecord
    scores: pd.DataFrame  # a row for each episode, at half the budget and at the whole
    steps: pd.DataFrame  # a row for each training step
    versions: dict[str, str]


@dataclass(frozen=True)
class Failure:
    reason: str
    traceback: str | None = None  # of an error that nothing foresaw
    of_settings: bool = False  # the fault is the study's or the machine's, and not φ's


def run_job(episodes: Sequence[Episode], job: Job) -> Outcome | Failure:
    """Train one model on fresh tasks from φ and score it on the episodes."""
    try:
        # Sums come out differently on different numbers of threads. The model sets its own.
        with _ALONE, threadpool_limits(1):
            return _train_and_score(episodes, job)
    except (PriorError, sandwich.Diverged, objectives.PredictionError) as error:
        return Failure(str(error))
    except (ConfigError, ImportError) as error:
        return Failure(str(error), of_settings=True)
    except Exception as error:
        return Failure(f"{type(error).__name__}: {error}", traceback.format_exc())


def _train_and_score(episodes: Sequence[Episode], job: Job) -> Outcome:
    trained = sandwich.train(job.prior, job.model, job.training, job.seed)
    started = time.perf_counter()
    scores = [
        objectives.score(partial(sandwich.predict, model), episodes, seed=job.seed, budget=budget)
        for model, budget in [(trained.halfway, 0.5), (trained.model, 1.0)]
    ]
    record = SeedRecord(
        seed=job.seed,
        clipped_share=trained.clipped_share,
        generate_seconds=trained.generate_seconds,
        train_seconds=trained.train_seconds,
        score_seconds=time.perf_counter() - started,
    )
    steps = pd.DataFrame(trained.steps).assign(seed=job.seed)
    return Outcome(record, pd.concat(scores, ignore_index=True), steps, _versions())


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
