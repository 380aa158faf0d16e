"""Score a predictor on episodes, and keep the scores as Parquet."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from dagzoo import Task
from dagzoo.core.files import atomic_write
from dagzoo.core.settings import ConfigError
from objectives.scoring.lane import Lane, PredictionError
from objectives.scoring.lanes import episodes_lane
from objectives.suite.episodes import Episode

FORMAT = 1
FORMAT_KEY = b"prior_search.scores"

Predictor = Callable[[Sequence[Task]], Sequence[NDArray[Any]]]


def score(
    predictor: Predictor,
    episodes: Sequence[Episode],
    *,
    seed: int = 0,
    budget: float = 1.0,
    lane: Lane[Any] | None = None,
    once: bool = False,
) -> pd.DataFrame:
    """One row of metrics for each episode, labelled with the training seed and share of budget.

    The predictor gets a task for each episode or, with `once`, a task that serves in several
    families only once.
    """
    lane = lane or episodes_lane(episodes)
    keys = [id(episode.task) if once else at for at, episode in enumerate(episodes)]
    tasks = {key: episode.task for key, episode in zip(keys, episodes, strict=True)}
    predictions = predictor([_blind(task) for task in tasks.values()])
    if len(predictions) != len(tasks):
        raise PredictionError(f"{len(predictions)} predictions came for {len(tasks)} tasks.")
    by_task = dict(zip(tasks, predictions, strict=True))
    checked = lane.check([by_task[key] for key in keys], episodes)
    return pd.DataFrame(
        {
            "family": [episode.family for episode in episodes],
            "table": [episode.table for episode in episodes],
            "episode": [episode.hash for episode in episodes],
            "derived": [episode.derived for episode in episodes],
            "seed": seed,
            "budget": float(budget),
            "rows": [len(episode.task.y_test) for episode in episodes],
        }
        | {name: list(metric(checked)) for name, metric in (lane.metrics | lane.details).items()}
    )


def mean_log_loss(scores: pd.DataFrame) -> float:
    """Log loss averaged over tables, as the benchmark protocol reports it."""
    return _over_tables(scores, "log_loss")


def mean_crps(scores: pd.DataFrame) -> float:
    """The CRPS, as a share of that of the context's own quantiles, averaged over tables."""
    return _over_tables(scores, "crps")


def _over_tables(scores: pd.DataFrame, metric: str) -> float:
    return float(scores.groupby("table")[metric].mean().mean())


def _blind(task: Task) -> Task:
    """A copy without the answers, which a predictor may also overwrite without harm."""
    return replace(
        task,
        x_train=task.x_train.copy(),
        y_train=task.y_train.copy(),
        x_test=task.x_test.copy(),
        y_test=np.empty(0, task.y_test.dtype),
    )


def write_scores(path: Path | str, scores: pd.DataFrame) -> None:
    """Write the whole file or none of it."""
    table = pa.Table.from_pandas(scores, preserve_index=False)
    with atomic_write(Path(path)) as draft, draft.open("wb") as file:
        table = table.replace_schema_metadata({FORMAT_KEY: str(FORMAT)})
        pq.write_table(table, file, compression="zstd", write_page_checksum=True)


def read_scores(path: Path | str) -> pd.DataFrame:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            table = file.read()
    except (OSError, ValueError, pa.ArrowException) as error:
        raise ConfigError(f"{path} cannot be read as scores: {error}") from error
    version = (table.schema.metadata or {}).get(FORMAT_KEY)
    if version is None:
        raise ConfigError(f"{path} is a Parquet file, but not one of scores.")
    if version != str(FORMAT).encode():
        raise ConfigError(f"{path} holds scores in a newer format. Upgrade prior-search.")
    return table.to_pandas()
