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
from objectives.scoring import metrics
from objectives.suite.episodes import Episode, table_codes
from objectives.tables.table import Floats

FORMAT = 1
FORMAT_KEY = b"prior_search.scores"

Predictor = Callable[[Sequence[Task]], Sequence[NDArray[Any]]]


class PredictionError(ConfigError):
    """A predictor returned something other than probabilities."""


def score(
    predictor: Predictor, episodes: Sequence[Episode], *, seed: int = 0, budget: float = 1.0
) -> pd.DataFrame:
    """One row of metrics for each episode, labelled with the training seed and share of budget."""
    tasks = [episode.task for episode in episodes]
    probabilities = _stack(predictor([_blind(task) for task in tasks]), episodes)
    rows = [len(task.y_test) for task in tasks]
    owner = np.repeat(np.arange(len(tasks)), rows)
    y = np.concatenate([task.y_test for task in tasks])
    frequency = np.concatenate(
        [np.bincount(task.y_train)[task.y_test] / len(task.y_train) for task in tasks]
    )
    confidence = probabilities.max(axis=1)
    correct = (probabilities.argmax(axis=1) == y).astype(float)
    pool = table_codes(episodes)
    log_loss = metrics.log_loss(owner, probabilities[np.arange(len(y)), y])
    return pd.DataFrame(
        {
            "family": [episode.family for episode in episodes],
            "table": [episode.table for episode in episodes],
            "episode": [episode.hash for episode in episodes],
            "derived": [episode.derived for episode in episodes],
            "seed": seed,
            "budget": float(budget),
            "rows": rows,
            "log_loss": log_loss,
            "skill": 1 - log_loss / metrics.log_loss(owner, frequency),
            "brier": metrics.brier(owner, probabilities, y),
            "roc_auc": metrics.roc_auc(owner, probabilities, y),
            "accuracy": metrics.mean_by(owner, correct),
            "ece": metrics.calibration_error(owner, confidence, correct),
            "table_ece": metrics.calibration_error(pool[owner], confidence, correct)[pool],
        }
        | {
            f"bin_{name}": list(metrics.reliability(owner, confidence, values).astype(np.float32))
            for name, values in [
                ("rows", np.ones(len(y))),
                ("confidence", confidence),
                ("correct", correct),
            ]
        }
    )


def mean_log_loss(scores: pd.DataFrame) -> float:
    """Log loss averaged over tables, as the benchmark protocol reports it."""
    return float(scores.groupby("table")["log_loss"].mean().mean())


def _blind(task: Task) -> Task:
    """A copy without the answers, which a predictor may also overwrite without harm."""
    return replace(
        task,
        x_train=task.x_train.copy(),
        y_train=task.y_train.copy(),
        x_test=task.x_test.copy(),
        y_test=np.empty(0, np.int64),
    )


def _stack(predictions: Sequence[NDArray[Any]], episodes: Sequence[Episode]) -> Floats:
    """All the probabilities as (rows, most classes), padded with zeros."""
    if len(predictions) != len(episodes):
        raise PredictionError(f"{len(predictions)} predictions came for {len(episodes)} tasks.")
    shapes = [(len(e.task.y_test), int(e.task.y_train.max()) + 1) for e in episodes]
    ends = np.cumsum([rows for rows, _ in shapes])
    stacked = np.zeros((ends[-1], max(classes for _, classes in shapes)))
    for episode, given, shape, end in zip(episodes, predictions, shapes, ends, strict=True):
        if np.shape(given) != shape:
            raise PredictionError(
                f"The prediction for {episode.table} ({episode.family}) has shape "
                f"{np.shape(given)}, not (test rows, classes) = {shape}."
            )
        stacked[end - shape[0] : end, : shape[1]] = given
    totals = stacked.sum(axis=1, keepdims=True)
    valid = (np.abs(totals[:, 0] - 1) < 0.02) & (stacked.min(axis=1) >= 0)  # bfloat16 passes
    if not valid.all():
        row = valid.argmin()
        at = int(np.searchsorted(ends, row, side="right"))
        raise PredictionError(
            f"The prediction for {episodes[at].table} ({episodes[at].family}) holds "
            f"{stacked[row, : shapes[at][1]]}, which are not probabilities that sum to 1."
        )
    normalised: Floats = stacked / totals
    return normalised


def write_scores(path: Path | str, scores: pd.DataFrame) -> None:
    """Write the whole file or none of it."""
    table = pa.Table.from_pandas(scores, preserve_index=False)
    with atomic_write(Path(path)) as draft, draft.open("wb") as file:
        table = table.replace_schema_metadata({FORMAT_KEY: str(FORMAT)})
        pq.write_table(table, file, compression="zstd")


def read_scores(path: Path | str) -> pd.DataFrame:
    try:
        with pq.ParquetFile(path) as file:
            table = file.read()
    except (OSError, pa.ArrowException) as error:
        raise ConfigError(f"{path} cannot be read as scores: {error}") from error
    version = (table.schema.metadata or {}).get(FORMAT_KEY)
    if version is None:
        raise ConfigError(f"{path} is a Parquet file, but not one of scores.")
    if version != str(FORMAT).encode():
        raise ConfigError(f"{path} holds scores in a newer format. Upgrade prior-search.")
    return table.to_pandas()
