"""What the estimators share: a checkpoint, and a user's table as the rows of a task."""

import warnings
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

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
from sandwich.checkpoint import PRETRAINED, load_checkpoint
from sandwich.config import ModelConfig
from sandwich.devices import cpu_settings, find_device
from sandwich.estimators.encoding import encode, learn_encodings
from sandwich.estimators.weights import read_weights
from sandwich.kernel.trunk import Trunk, WeightedBatch
from sandwich.lanes import LANES, Lane
from sandwich.network.cells import CATEGORY_CODES
from sandwich.prediction import predict, with_context

_ESTIMATORS = {"classification": "SandwichClassifier", "regression": "SandwichRegressor"}
# Up to here float64 costs little, and the other rows that are predicted sway no digit of a row's.
FLOAT64_ROWS = 256


class Limits(NamedTuple):
    rows: int
    cells: int
    row_classes: int
    categories: int | None  # of a column; rarer ones share a code
    columns: int = 2_000
    column_classes: int = 250_000

    def check(self, rows: int, columns: int, classes: int) -> None:
        for size, limit, name, way_out in [
            (rows, self.rows, "rows", "fit on a sample of the rows"),
            (columns, self.columns, "columns", "select columns"),
            (rows * columns, self.cells, "cells", "fit on fewer rows or columns"),
            (rows * classes, self.row_classes, "row-class pairs", "merge classes"),
            (columns * classes, self.column_classes, "column-class pairs", "merge classes"),
        ]:
            if size > limit:
                raise ValueError(
                    f"{size:,} training {name} pass the limit of {limit:,}: {way_out}."
                )


LIMITS = Limits(500_000, 30_000_000, 10_000_000, None)
# Where every row reads every training row.
QUADRATIC_LIMITS = Limits(50_000, 3_000_000, 1_000_000, CATEGORY_CODES - 1)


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

    def _remember(
        self, table: pd.DataFrame, y: NDArray[Any], sample_weight: ArrayLike | None
    ) -> NDArray[Any]:
        """`y` holds class codes, or numbers. Returns its distinct values in the rows that count."""
        check_consistent_length(table, y)
        device = find_device(self.device)
        model, recipe = load_checkpoint(
            self.checkpoint or PRETRAINED[self._task_kind], self.factory
        )
        if (kind := recipe.prior.task_kind) != self._task_kind:
            raise ConfigError(f"{self.checkpoint} was trained for {kind}: use {_ESTIMATORS[kind]}.")
        limits = LIMITS if isinstance(model, Trunk) else QUADRATIC_LIMITS
        counts, weights = read_weights(sample_weight, len(y))
        if weights is not None and not isinstance(model, Trunk):
            raise ValueError(
                f"A checkpoint of the {recipe.model.label} takes sample_weight only as small whole "
                "numbers, which repeat rows."
            )
        if not (counted := counts > 0).all():
            table, y, counts = table[counted], y[counted], counts[counted]
        values, codes = np.unique(y, return_inverse=True)
        classified = kind == "classification"
        limits.check(int(counts.sum()), table.shape[1], len(values) if classified else 1)
        self.encodings_, x, left_out = learn_encodings(table, limits.categories)
        self.left_out_ = {table.columns[place]: why for place, why in left_out.items()}
        _warn_of(self.left_out_)
        self.x_train_, self.y_train_ = (
            x.repeat(counts, 0),
            (codes if classified else y).repeat(counts),
        )
        self.row_weights_, self.class_weights_ = None, np.ones(len(values) if classified else 1)
        if weights is not None:
            # A class's mean weight scales its odds exactly; the rest is left to the network.
            weights, strata = weights[counted], codes * classified
            self.class_weights_ = np.bincount(strata, weights) / np.bincount(strata)
            self.row_weights_ = weights / self.class_weights_[strata]
        self.learner_ = recipe.model.model_dump()
        self._read_context(model, device)
        return values

    def _read_context(self, model: nn.Module, device: torch.device) -> None:
        model = model.to(device)
        if isinstance(model, Trunk) and len(self.y_train_) <= FLOAT64_ROWS:
            model = model.double()
        if self.encodings_:
            with cpu_settings(torch.get_num_threads()):
                batch = LANES[self._task_kind].encode([self._task(self.x_train_[:1])], device)[0]
                if self.row_weights_ is not None:
                    weights = torch.tensor(self.row_weights_[None, None], device=device)
                    batch = WeightedBatch(**vars(batch), weights=weights)
                model = with_context(model, batch)
        self.model_ = model

    def _new_table(self, X: ArrayLike) -> pd.DataFrame:
        check_is_fitted(self, "model_")
        table = _as_frame(X)
        validate_data(self, table, reset=False, skip_check_array=True)
        return table

    def _predict(self, table: pd.DataFrame, lane: Lane | None = None) -> NDArray[Any]:
        return self._predict_rows(encode(table, self.encodings_), lane)

    def _predict_rows(self, x: Cells, lane: Lane | None) -> NDArray[Any]:
        # A row's place in a batch sways its last digit, so distinct rows go in a fixed order.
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
