"""Lanes: for one kind of task, the target's encoding, the loss, and what an output means."""

from dagzoo.task import Kind
from sandwich.lanes.base import Lane
from sandwich.lanes.classification import Classification
from sandwich.lanes.regression import Regression

__all__ = ["LANES", "Lane"]

LANES: dict[Kind, Lane] = {"classification": Classification(), "regression": Regression()}
