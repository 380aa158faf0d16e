"""The lanes, and which of them some episodes or scores are of."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from dagzoo.core.settings import ConfigError
from dagzoo.task import Kind
from objectives.scoring.classification import CLASSIFICATION
from objectives.scoring.lane import Lane
from objectives.scoring.regression import REGRESSION
from objectives.suite.episodes import Episode

LANES: dict[Kind, Lane[Any]] = {"classification": CLASSIFICATION, "regression": REGRESSION}


def episodes_lane(episodes: Sequence[Episode]) -> Lane[Any]:
    if len(kinds := {episode.task.kind for episode in episodes}) != 1:
        raise ConfigError("Give one or more episodes, all of classes or all of numeric targets.")
    return LANES[kinds.pop()]


def scores_lane(scores: pd.DataFrame) -> Lane[Any]:
    return next((lane for lane in LANES.values() if lane.loss in scores), CLASSIFICATION)
