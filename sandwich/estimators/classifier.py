"""A trained model as a scikit-learn classifier."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    column_or_1d,
)

from objectives.tables.labels import twins
from sandwich.estimators.base import InContext


class SandwichClassifier(ClassifierMixin, InContext):  # type: ignore[misc]
    """Classifies in context: `fit` keeps the training rows, and changes no weight.

    Args:
        checkpoint: A file that `prior-search train` wrote; None is the shipped model.
        device: "auto", "cpu" or "cuda".
        factory: The import path of the checkpoint's own architecture, if it has one.
    """

    _task_kind = "classification"

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Takes an array, or a pandas, polars or Arrow table, with columns of any usual type."""
        table = self._training_table(X, y)
        classes, codes = _read_labels(y)
        self.classes_ = classes[self._remember(table, codes, sample_weight)]
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float32]:
        """(rows, classes) probabilities, in the order of `classes_`."""
        table = self._new_table(X)
        if self.encodings_:
            odds = self._predict(table) * self.class_weights_
        else:  # no column says anything
            odds = np.tile(np.bincount(self.y_train_) * self.class_weights_, (len(table), 1))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True), np.float32)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])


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
