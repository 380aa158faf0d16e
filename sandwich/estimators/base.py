"""What the estimators share: a checkpoint, and a user's table as the rows of a task."""

import warnings
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    validate_data,
)
from torch import nn

from dagzoo import ConfigError, Task
from dagzoo.task import Kind
from objectives.tables.repeats import distinct_rows
from objectives.tables.sheet import as_pandas
from objectives.tables.table import Cells
from sandwich.building import build_model
from sandwich.checkpoint import load_checkpoint
from sandwich.config import ModelConfig
from sandwich.devices import cpu_settings, find_device
from sandwich.estimators.encoding import encode, learn_encodings, without_copies
from sandwich.kernel.numbers.network import KernelRegressor
from sandwich.lanes import LANES, Lane
from sandwich.prediction import predict, with_context

PRETRAINED: dict[Kind, Path] = {
    "classification": Path(__file__).parents[1] / "pretrained.safetensors",
    "regression": Path(__file__).parents[1] / "pretrained-regression.safetensors",
}
_ESTIMATORS = {"classification": "SandwichClassifier", "regression": "SandwichRegressor"}
# Up to here float64 costs little, and the other rows that are predicted sway no digit of a row's.
FLOAT64_ROWS = 256
MAX_ROWS = 50_000
MAX_COLUMNS = 2_000
MAX_CELLS = 3_000_000
MAX_ROW_CLASSES = 1_000_000


class InContext(BaseEstimator):  # type: ignore[misc]
    """Predicts in context: `fit` keeps the training rows, and changes no weight."""

    _task_kind: ClassVar[Kind]

    def __init__(
        self, checkpoint: str | Path | None = None, device: str = "auto", factory: str | None = None
    ) -> None:
        self.checkpoint = checkpoint
        self.device = device
        self.factory = factory

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """Our own networks go as plain arrays, which skops can store and any device can take."""
        state = dict(super().__getstate__())
        if "learner_" in state and not self.factory:
            weights = getattr(self.model_, "model", self.model_).state_dict()
            state["model_"] = {name: weight.cpu().numpy() for name, weight in weights.items()}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if isinstance(weights := state.get("model_"), dict):
            # Without a factory, since a stored file must not name code to run.
            learner = ModelConfig.model_validate(self.learner_ | {"factory": None})
            model = build_model(learner, task=self._task_kind).float()
            model.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
            self._read_context(model.eval(), find_device(self.device))

    def _training_table(self, X: ArrayLike, y: ArrayLike) -> pd.DataFrame:
        table = _as_frame(X)
        validate_data(self, table, y, skip_check_array=True)
        return table

    def _remember(self, table: pd.DataFrame, y: NDArray[Any], classes: int = 1) -> None:
        """`y` holds class codes, or numbers."""
        check_consistent_length(table, y)
        _refuse_past_limits(len(table), len(table.columns), classes)
        device = find_device(self.device)
        model, recipe = load_checkpoint(
            self.checkpoint or PRETRAINED[self._task_kind], self.factory
        )
        if (kind := recipe.prior.task_kind) != self._task_kind:
            raise ConfigError(f"{self.checkpoint} was trained for {kind}: use {_ESTIMATORS[kind]}.")
        self.encodings_, x, left_out = learn_encodings(table)
        self.left_out_ = {table.columns[place]: why for place, why in left_out.items()}
        _warn_of(self.left_out_)
        kept = without_copies(x, np.unique(y, return_inverse=True)[1])
        self.x_train_, self.y_train_, self.learner_ = x[kept], y[kept], recipe.model.model_dump()
        self._read_context(model, device)

    def _read_context(self, model: nn.Module, device: torch.device) -> None:
        model = model.to(device)
        if isinstance(model, KernelRegressor) and len(self.y_train_) <= FLOAT64_ROWS:
            model = model.double()
        if self.encodings_:
            with cpu_settings(torch.get_num_threads()):
                batch = LANES[self._task_kind].encode([self._task(self.x_train_[:1])], device)[0]
                model = with_context(model, batch)
        self.model_ = model

    def _new_table(self, X: ArrayLike) -> pd.DataFrame:
        check_is_fitted(self, "model_")
        table = _as_frame(X)
        validate_data(self, table, reset=False, skip_check_array=True)
        return table

    def _predict(self, table: pd.DataFrame, lane: Lane | None = None) -> NDArray[Any]:
        # A row's place in a batch sways its last digit, so distinct rows go in a fixed order.
        x = encode(table, self.encodings_)
        first, places = distinct_rows(x)
        tasks = [self._task(x[first])]
        return predict(self.model_, tasks, threads=torch.get_num_threads(), lane=lane)[0][places]

    def _task(self, x_test: Cells) -> Task:
        types = tuple(encoding.feature_type for encoding in self.encodings_.values())
        return Task(self.x_train_, self.y_train_, x_test, np.empty(0), types)


def _as_frame(X: Any) -> pd.DataFrame:
    if (table := as_pandas(X)) is not None:
        if table.empty:
            raise ValueError(f"X has shape {table.shape}: it needs a row and a column at least.")
        return table
    # Without `object`, one text cell in a list of lists would turn every number into text.
    dtype = None if hasattr(X, "__array__") or issparse(X) else object
    return pd.DataFrame(check_array(X, dtype=dtype, ensure_all_finite=False), copy=False)


def _warn_of(left_out: dict[Any, str]) -> None:
    # An array's constant columns, such as an image's margins, are no news.
    if told := [
        f"{name!r} ({why})"
        for name, why in left_out.items()
        if isinstance(name, str) or why not in ("constant", "empty")
    ]:
        warnings.warn(f"Columns left out: {', '.join(told)}.", stacklevel=4)


def _refuse_past_limits(rows: int, columns: int, classes: int) -> None:
    for size, limit, name, way_out in [
        (rows, MAX_ROWS, "rows", "fit on a sample of the rows"),
        (columns, MAX_COLUMNS, "columns", "select columns"),
        (rows * columns, MAX_CELLS, "cells", "fit on fewer rows or columns"),
        (max(rows, 4 * columns) * classes, MAX_ROW_CLASSES, "row-class pairs", "merge classes"),
    ]:
        if size > limit:
            raise ValueError(f"{size:,} training {name} pass the limit of {limit:,}: {way_out}.")
