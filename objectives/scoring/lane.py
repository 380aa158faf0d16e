"""A lane: all that scoring knows of one kind of task."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from dagzoo.core.settings import ConfigError

if TYPE_CHECKING:
    from objectives.suite.episodes import Episode


class PredictionError(ConfigError):
    """A predictor returned something other than what its lane scores."""


@dataclass(frozen=True)
class Lane[Checked]:
    """How predictions are checked and measured, and which baselines they are set against.

    Attributes:
        check: Takes a prediction for each episode, and gives what the metrics are computed from
            or raises PredictionError.
        metrics: By name, a number for each episode. Each is a column of the score files, and its
            mean is in every family's result, in `show --json` and in MLflow.
        details: Columns that only the score files hold.
        loss: The metric on which priors are compared beside J.
        perf: The metric that is J's Perf.
        cal: The metric that is J's Cal. It pools the episodes of a table.
        episode_cal: The detail that is Cal of one episode alone.
        baselines: Gives scikit-learn estimators by name, not yet fitted.
        predict: A fitted estimator's prediction for these rows.
    """

    check: Callable[[Sequence[NDArray[Any]], Sequence[Episode]], Checked]
    metrics: dict[str, Callable[[Checked], NDArray[Any]]]
    details: dict[str, Callable[[Checked], NDArray[Any]]]
    loss: str
    perf: str
    cal: str
    episode_cal: str
    baselines: Callable[[], dict[str, Any]]
    predict: Callable[[Any, NDArray[Any]], NDArray[Any]]
