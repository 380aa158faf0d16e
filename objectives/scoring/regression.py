"""The regression lane: a prediction is each test row's quantiles at the levels 0.01 to 0.99."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dagzoo import Task
from dagzoo.core.levels import LEVELS
from objectives.scoring.lane import Lane, PredictionError
from objectives.scoring.metrics import mean_by
from objectives.suite.episodes import Episode, table_codes
from objectives.tables.table import Floats

LOW, MEDIAN, HIGH = 4, 49, 94  # the places of the levels 0.05, 0.5 and 0.95
TENTHS = slice(4, None, 10)  # of 0.05, 0.15, …, 0.95
MOST_CRPS = 10  # as log loss has a floor, so that no single episode decides a mean
TIE = 1e-3  # deviations within which a target is on a quantile, since many targets repeat


class Predictions:
    """The test rows of all episodes, end to end, in deviations of each one's context."""

    def __init__(self, given: Sequence[NDArray[Any]], episodes: Sequence[Episode]) -> None:
        tasks = [episode.task for episode in episodes]
        self.owner = np.repeat(np.arange(len(tasks)), [len(task.y_test) for task in tasks])
        self.table = table_codes(episodes)
        self.deviation = np.array([*map(_deviation, tasks)])
        # (rows, levels): each quantile less the target.
        self.gaps = np.concatenate([*map(_gaps, given, episodes, self.deviation, strict=True)])
        self.crps = mean_by(self.owner, crps(self.gaps))
        plain = (np.quantile(t.y_train.astype(float), LEVELS) - t.y_test[:, None] for t in tasks)
        self.context_crps = np.array([crps(gaps).mean() for gaps in plain]) / self.deviation
        # (episodes, levels): the rows that lie below each quantile, and those that are not above.
        starts = np.searchsorted(self.owner, np.arange(len(tasks)))
        self.below, self.through = (
            np.add.reduceat(self.gaps > edge, starts, dtype=float) for edge in (TIE, -TIE)
        )
        self.rows = np.bincount(self.owner)[:, None]

    def mean(self, values: NDArray[Any]) -> Floats:
        return mean_by(self.owner, values)


def _deviation(task: Task) -> float:
    """A context of a few rows may hold one value."""
    y = task.y_train if np.ptp(task.y_train) else np.append(task.y_train, task.y_test)
    return float(y.std(dtype=float)) or 1


def _gaps(given: NDArray[Any], episode: Episode, deviation: float) -> NDArray[np.float32]:
    y, name = episode.task.y_test, f"The prediction for {episode.table} ({episode.family})"
    if np.shape(given) != (shape := (len(y), len(LEVELS))):
        raise PredictionError(
            f"{name} has shape {np.shape(given)}, not (test rows, quantiles) = {shape}."
        )
    gaps = (np.asarray(given, float) - y[:, None]) / deviation
    if not np.isfinite(gaps).all():
        raise PredictionError(f"{name} holds a quantile that is not a finite number.")
    if (np.diff(gaps) < -TIE).any():
        raise PredictionError(f"{name} holds quantiles that fall as their level rises.")
    return np.asarray(gaps.clip(-1e15, 1e15), np.float32)


def pinball(gaps: NDArray[Any], levels: Floats) -> Floats:
    """Each row's mean over the levels; a gap is a quantile less the target."""
    return np.asarray(np.maximum(gaps, 0).sum(axis=1, dtype=float) - gaps @ levels) / len(levels)


def crps(gaps: NDArray[Any]) -> Floats:
    """Twice the integral of the pinball loss, by trapezoids: it is 0 at the levels 0 and 1."""
    return 2 * pinball(gaps, LEVELS) * len(LEVELS) / (len(LEVELS) + 1)


def _relative_crps(p: Predictions) -> Floats:
    return np.asarray(np.minimum(p.crps / np.maximum(p.context_crps, 1e-12), MOST_CRPS))


def _reached(below: Floats, through: Floats, rows: NDArray[Any]) -> Floats:
    """The share of targets under each quantile. Those on it count on whichever side fits."""
    return np.asarray(np.clip(LEVELS, below / rows, through / rows))


def _coverage_error(below: Floats, through: Floats, rows: NDArray[Any]) -> Floats:
    return np.asarray(np.abs(_reached(below, through, rows) - LEVELS).mean(axis=1))


def _table_coverage_error(p: Predictions) -> Floats:
    pooled = (p.table == np.arange(p.table.max() + 1)[:, None]).astype(float)
    return _coverage_error(pooled @ p.below, pooled @ p.through, pooled @ p.rows)[p.table]


def _bins(p: Predictions, shares: Floats) -> NDArray[np.float32]:
    return np.asarray(p.rows * shares[..., TENTHS], np.float32)


def _baselines() -> dict[str, Any]:
    # Imported here so that a warm cache never pays for it.
    from objectives.scoring.regressors import GaussianRidge, QuantileForest

    return {"forest": QuantileForest(), "ridge": GaussianRidge()}


REGRESSION = Lane(
    check=Predictions,
    metrics={
        "crps": _relative_crps,
        "skill": lambda p: 1 - _relative_crps(p),
        "rmse": lambda p: np.sqrt(p.mean(p.gaps.mean(axis=1, dtype=float) ** 2)),
        "mae": lambda p: p.mean(np.abs(p.gaps[:, MEDIAN])),
        "pinball": lambda p: p.mean(pinball(p.gaps[:, 9::10], LEVELS[9::10])),
        "coverage": lambda p: (p.through[:, HIGH] - p.below[:, LOW]) / p.rows[:, 0],
        "width": lambda p: p.mean(p.gaps[:, HIGH] - p.gaps[:, LOW]),
        "table_coverage_error": _table_coverage_error,
    },
    details={
        "deviation": lambda p: p.deviation,
        "context_crps": lambda p: p.context_crps,
        "coverage_error": lambda p: _coverage_error(p.below, p.through, p.rows),
        "bin_rows": lambda p: _bins(p, np.ones_like(LEVELS)),
        "bin_confidence": lambda p: _bins(p, LEVELS),
        "bin_correct": lambda p: _bins(p, _reached(p.below, p.through, p.rows)),
    },
    loss="crps",
    perf="skill",
    cal="table_coverage_error",
    episode_cal="coverage_error",
    baselines=_baselines,
    predict=lambda regressor, x: regressor.predict_quantiles(x, LEVELS),
)
