"""Reliability diagrams, from the bins that every episode's scores hold."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from objectives.suite import stresses
from objectives.suite.numeric_stresses import NUMERIC_STRESSES

STRESSES = [*stresses.STRESSES, *NUMERIC_STRESSES]
SHIFTS = [name for name in STRESSES if name.endswith(("_shift", "extrapolation"))]
LEAST_ROWS = 10  # for each model, or a bin's accuracy is mostly chance


class Bin(NamedTuple):
    confidence: float
    accuracy: float
    share: float  # of all predictions


class Curve(NamedTuple):
    bins: list[Bin]
    whole: Bin


Diagram = dict[str, Curve]  # by predictor


def diagrams(scores: Mapping[str, pd.DataFrame]) -> tuple[dict[str, Diagram], dict[str, Diagram]]:
    """A diagram for each group of families, and one for each family."""
    families = list(scores["forest"]["family"].unique())
    groups = {
        "Unstressed": [name for name in families if name not in STRESSES],
        "Under stress": [name for name in families if name in STRESSES and name not in SHIFTS],
        "Under shift": [name for name in families if name in SHIFTS],
    }

    def diagram(members: Collection[str]) -> Diagram:
        return {name: _curve(frame, members) for name, frame in scores.items()}

    return (
        {title: diagram(members) for title, members in groups.items() if members},
        {family: diagram([family]) for family in families},
    )


def _curve(scores: pd.DataFrame, families: Collection[str]) -> Curve:
    scores = scores[scores["family"].isin(families) & (scores["budget"] == 1)]
    rows, confidence, correct = (
        np.sum(scores[f"bin_{name}"].tolist(), axis=0, dtype=float)
        for name in ("rows", "confidence", "correct")
    )
    full, total = np.flatnonzero(rows >= LEAST_ROWS * scores["seed"].nunique()), rows.sum()
    bins = [Bin(confidence[at] / rows[at], correct[at] / rows[at], rows[at] / total) for at in full]
    whole = Bin(confidence.sum() / total, correct.sum() / total, 1)
    return Curve(bins or [whole], whole)
