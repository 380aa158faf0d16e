"""scikit-learn estimators on the same episodes; a lane's baselines are scored once and cached."""

import os
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dagzoo import Task
from dagzoo.core.settings import ConfigError
from dagzoo.core.threads import one_thread
from objectives.scoring.classification import CLASSIFICATION
from objectives.scoring.lane import Lane
from objectives.scoring.lanes import episodes_lane
from objectives.scoring.regression import REGRESSION
from objectives.scoring.scores import FORMAT, read_scores, score, write_scores
from objectives.suite.episodes import Episode, episodes_hash
from objectives.suite.shipped import DATA
from objectives.tables.table import Floats, digest

CLIP = 4  # standard deviations; beyond them an outlier makes logistic regression overconfident
RECIPE = 1  # part of the cache key: raise it when a baseline, `encode` or a metric changes
SHIPPED = DATA / "forest.parquet"  # made by scripts/predict_forest.py


def cache_folder() -> Path:
    if chosen := os.environ.get("PRIOR_SEARCH_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "prior-search"


def encode(task: Task) -> tuple[Floats, Floats]:
    """Training and test rows as any estimator takes them, fitted on the training rows alone.

    Categories are one-hot. Numbers are standardised and clipped; a missing one is the mean, with
    a flag beside it.
    """
    x, context = np.concatenate([task.x_train, task.x_test]).astype(float), len(task.x_train)
    blocks = []
    for column, kind in zip(x.T, task.feature_types, strict=True):
        missing = np.isnan(column)
        seen = column[:context][~missing[:context]]
        if kind == "cat":
            blocks.append(column[:, None] == np.unique(seen))
        elif len(seen):
            blocks.append(np.where(missing, 0, column - seen.mean()) / (seen.std() or 1))
        if len(seen) < context:
            blocks.append(missing)
    encoded = np.column_stack(blocks).astype(float).clip(-CLIP, CLIP)
    return encoded[:context], encoded[context:]


def score_classifier(
    classifier: Any, episodes: Sequence[Episode], *, seed: int = 0
) -> pd.DataFrame:
    """Fit a fresh clone of a scikit-learn classifier on each episode's context, and score it."""
    return _score_estimator(classifier, CLASSIFICATION, episodes, seed)


def score_regressor(regressor: Any, episodes: Sequence[Episode], *, seed: int = 0) -> pd.DataFrame:
    """The same for a regressor that has `predict_quantiles(X, levels)`."""
    return _score_estimator(regressor, REGRESSION, episodes, seed)


def _score_estimator(
    estimator: Any, lane: Lane[Any], episodes: Sequence[Episode], seed: int
) -> pd.DataFrame:
    predict = partial(fit_predict, estimator, lane)
    return score(lambda tasks: [*map(predict, tasks)], episodes, seed=seed, lane=lane, once=True)


def fit_predict(estimator: Any, lane: Lane[Any], task: Task) -> NDArray[Any]:
    from sklearn.base import clone

    x_train, x_test = encode(task)
    with warnings.catch_warnings():
        # With one row to a class, scikit-learn suspects a regression target.
        warnings.filterwarnings("ignore", "The number of unique classes", UserWarning)
        return lane.predict(clone(estimator).fit(x_train, task.y_train), x_test)


def score_baselines(episodes: Sequence[Episode], lane: Lane[Any] | None = None) -> pd.DataFrame:
    """The scores of the lane's baselines, named in `baseline`, with each episode's `unit`.

    Pass whole families, since calibration pools the episodes of a table in a family.
    """
    scores = _cached_baselines(episodes, lane or episodes_lane(episodes))
    # The cache is by content, so the same tables may have been scored under other names.
    each = list(episodes) * scores["baseline"].nunique()
    return scores.assign(table=[e.table for e in each], unit=[e.unit for e in each])


def _cached_baselines(episodes: Sequence[Episode], lane: Lane[Any]) -> pd.DataFrame:
    key = f"{episodes_hash(episodes)}-{FORMAT}.{RECIPE}"
    path = cache_folder() / "baselines" / f"{key}-scikit-learn-{version('scikit-learn')}.parquet"
    with suppress(ConfigError):  # absent or damaged
        cached = read_scores(path)
        if lane.metrics.keys() <= {*cached.columns}:
            return cached
    scores = _fit_baselines(episodes, lane)
    with suppress(OSError):  # a cache that cannot be written costs only time
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_scores(path, scores)
    return scores


def _fit_baselines(episodes: Sequence[Episode], lane: Lane[Any]) -> pd.DataFrame:
    from sklearn import config_context

    estimators = lane.baselines()  # loads the libraries whose threads are limited next

    def predict(name: str, tasks: Sequence[Task]) -> list[NDArray[Any]]:
        shipped = shipped_predictions()
        return [
            shipped[key].reshape(len(task.x_test), -1)
            if (key := prediction_key(name, task)) in shipped
            else fit_predict(estimators[name], lane, task)
            for task in tasks
        ]

    with one_thread(), config_context(skip_parameter_validation=True):
        frames = [
            score(partial(predict, name), episodes, lane=lane, once=True).assign(baseline=name)
            for name in estimators
        ]
    return pd.concat(frames, ignore_index=True)


def prediction_key(baseline: str, task: Task) -> str:
    shown = task.x_train, task.y_train, task.x_test
    return digest(f"{baseline} {RECIPE}", " ".join(task.feature_types), *shown)


@cache
def shipped_predictions() -> dict[str, Floats]:
    """The forest's predictions for the shipped studies' tasks, which take a minute to fit."""
    stored = pd.read_parquet(SHIPPED)
    return dict(zip(stored["key"], stored["prediction"], strict=True))
