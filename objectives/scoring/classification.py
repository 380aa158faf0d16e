"""The classification lane: a prediction is a probability for each test row and class."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from objectives.scoring import metrics
from objectives.scoring.lane import Lane, PredictionError
from objectives.suite.episodes import Episode, table_codes
from objectives.tables.table import Floats


class Predictions:
    """The test rows of all episodes, end to end. `owner` gives each row's episode."""

    def __init__(self, given: Sequence[NDArray[Any]], episodes: Sequence[Episode]) -> None:
        tasks = [episode.task for episode in episodes]
        self.probabilities = _stack(given, episodes)
        self.owner = np.repeat(np.arange(len(tasks)), [len(task.y_test) for task in tasks])
        self.table = table_codes(episodes)
        self.y = np.concatenate([task.y_test for task in tasks])
        self.chance = self.probabilities[np.arange(len(self.y)), self.y]
        self.frequency = np.concatenate(
            [np.bincount(task.y_train)[task.y_test] / len(task.y_train) for task in tasks]
        )
        self.confidence = self.probabilities.max(axis=1)
        self.correct = (self.probabilities.argmax(axis=1) == self.y).astype(float)


def _stack(predictions: Sequence[NDArray[Any]], episodes: Sequence[Episode]) -> Floats:
    """All the probabilities as (rows, most classes), padded with zeros."""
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


def _skill(p: Predictions) -> Floats:
    """The share of the log loss of the context's class frequencies that the predictor saves."""
    return 1 - metrics.log_loss(p.owner, p.chance) / metrics.log_loss(p.owner, p.frequency)


def _table_ece(p: Predictions) -> Floats:
    return metrics.calibration_error(p.table[p.owner], p.confidence, p.correct)[p.table]


def _bins(p: Predictions, values: Floats) -> NDArray[np.float32]:
    return metrics.reliability(p.owner, p.confidence, values).astype(np.float32)


def _baselines() -> dict[str, Any]:
    # Imported here so that a warm cache never pays for it.
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression

    return {
        "forest": RandomForestClassifier(random_state=0),
        "logistic": LogisticRegression(max_iter=1000),
    }


CLASSIFICATION = Lane(
    check=Predictions,
    metrics={
        "log_loss": lambda p: metrics.log_loss(p.owner, p.chance),
        "skill": _skill,
        "brier": lambda p: metrics.brier(p.owner, p.probabilities, p.y),
        "roc_auc": lambda p: metrics.roc_auc(p.owner, p.probabilities, p.y),
        "accuracy": lambda p: metrics.mean_by(p.owner, p.correct),
        "table_ece": _table_ece,
    },
    details={
        "ece": lambda p: metrics.calibration_error(p.owner, p.confidence, p.correct),
        "bin_rows": lambda p: _bins(p, np.ones(len(p.y))),
        "bin_confidence": lambda p: _bins(p, p.confidence),
        "bin_correct": lambda p: _bins(p, p.correct),
    },
    loss="log_loss",
    perf="skill",
    cal="table_ece",
    episode_cal="ece",
    baselines=_baselines,
    predict=lambda classifier, x: classifier.predict_proba(x),
)
