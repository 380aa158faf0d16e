"""A trained model as a scikit-learn classifier."""

import warnings
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from dagzoo import Task
from objectives.tables.labels import twins
from objectives.tables.repeats import distinct_rows
from objectives.tables.sheet import as_pandas
from sandwich.batch import Batch
from sandwich.checkpoint import load_checkpoint
from sandwich.devices import cpu_settings, find_device
from sandwich.estimators.encoding import encode, learn_encodings, without_copies
from sandwich.prediction import predict, with_context

PRETRAINED = Path(__file__).parents[1] / "pretrained.safetensors"
MAX_ROWS = 50_000
MAX_COLUMNS = 2_000
MAX_CELLS = 3_000_000
MAX_ROW_CLASSES = 1_000_000


class SandwichClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classifies in context: `fit` keeps the training rows, and changes no weight.

    Args:
        checkpoint: A file that `prior-search train` wrote; None is the shipped model.
        device: "auto", "cpu" or "cuda".
        factory: The import path of the checkpoint's own architecture, if it has one.
    """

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

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Takes an array, or a pandas, polars or Arrow table, with columns of any usual type."""
        table = _as_frame(X)
        validate_data(self, table, y, skip_check_array=True)
        classes, codes = _read_labels(y)
        check_consistent_length(table, codes)
        _refuse_past_limits(len(table), len(table.columns), len(classes))

        device = find_device(self.device)
        model = load_checkpoint(self.checkpoint or PRETRAINED, self.factory)[0].to(device)
        self.encodings_, x, left_out = learn_encodings(table)
        self.left_out_ = {table.columns[place]: why for place, why in left_out.items()}
        _warn_of(self.left_out_)
        kept = without_copies(x, codes)
        self.classes_, self.x_train_, self.y_train_ = classes, x[kept], codes[kept]
        if self.encodings_:
            with cpu_settings(torch.get_num_threads()):
                model = with_context(model, Batch.of([self._task(self.x_train_[:1])], device))
        self.model_ = model
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float32]:
        """(rows, classes) probabilities, in the order of `classes_`."""
        check_is_fitted(self, "classes_")
        table = _as_frame(X)
        validate_data(self, table, reset=False, skip_check_array=True)
        if not self.encodings_:  # no column says anything
            shares = np.bincount(self.y_train_) / len(self.y_train_)
            return np.tile(shares.astype(np.float32), (len(table), 1))
        # A row's place in a batch sways its last digit, so distinct rows go in a fixed order.
        x = encode(table, self.encodings_)
        first, places = distinct_rows(x)
        task = self._task(x[first])
        return predict(self.model_, [task], threads=torch.get_num_threads())[0][places]

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def _task(self, x_test: NDArray[np.float32]) -> Task:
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
        warnings.warn(f"Columns left out: {', '.join(told)}.", stacklevel=3)


def _read_labels(y: Any) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The classes in order, and each row's place among them."""
    labels = column_or_1d(y, warn=True)
    if (missing := pd.isna(labels)).any():
        raise ValueError(f"y contains NaN or no label at row {missing.argmax()}: drop it.")
    if labels.dtype == object:
        if pd.api.types.infer_dtype(labels) in ("mixed", "mixed-integer"):
            raise ValueError("y mixes labels of several types: make them all text, or all numbers.")
        labels = pd.Series(labels).infer_objects().to_numpy()
    if not isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if pair := twins(map(str, classes) if classes.dtype.kind in "OU" else ()):
        warnings.warn(f"The labels {pair[0]!r} and {pair[1]!r} count as two classes.", stacklevel=3)
    return classes, codes


def _refuse_past_limits(rows: int, columns: int, classes: int) -> None:
    for size, limit, name, way_out in [
        (rows, MAX_ROWS, "rows", "fit on a sample of the rows"),
        (columns, MAX_COLUMNS, "columns", "select columns"),
        (rows * columns, MAX_CELLS, "cells", "fit on fewer rows or columns"),
        (max(rows, 4 * columns) * classes, MAX_ROW_CLASSES, "row-class pairs", "merge classes"),
    ]:
        if size > limit:
            raise ValueError(f"{size:,} training {name} pass the limit of {limit:,}: {way_out}.")
