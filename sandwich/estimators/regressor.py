"""A trained model as a scikit-learn regressor that predicts whole distributions."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils.validation import column_or_1d

from objectives.tables.cells import Spelling, Unreadable
from objectives.tables.columns import Column
from objectives.tables.table import LARGEST_TARGET, Floats
from sandwich.estimators.base import InContext
from sandwich.lanes.regression import Regression, RegressionMean

BALANCED_ROWS = 2000


class SandwichRegressor(RegressorMixin, InContext):  # type: ignore[misc]
    """Predicts numbers in context: `fit` keeps the training rows, and changes no weight.

    Args:
        checkpoint: A file that `prior-search train` wrote; None is the shipped model.
        device: "auto", "cpu" or "cuda".
        factory: The import path of the checkpoint's own architecture, if it has one.
    """

    _task_kind = "regression"

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Takes an array, or a pandas, polars or Arrow table, with columns of any usual type."""
        self._remember(self._training_table(X, y), _read_numbers(y), sample_weight)
        self.balance_ = self._balance()
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """The mean of each row's predicted distribution."""
        table = self._new_table(X)
        if not self.encodings_:  # no column says anything
            return np.full(len(table), np.average(self.y_train_, weights=self.row_weights_))
        origin, factor = self.balance_
        means = self._predict(table, RegressionMean())
        return means if factor == 1 else origin + factor * (means - origin)

    def predict_quantiles(self, X: ArrayLike, levels: ArrayLike = (0.05, 0.5, 0.95)) -> Floats:
        """(rows, levels), in the order of `levels`. A higher level never has a lower quantile."""
        table, wanted = self._new_table(X), np.atleast_1d(np.asarray(levels, float))
        if wanted.ndim > 1 or not (len(wanted) and ((wanted > 0) & (wanted < 1)).all()):
            raise ValueError(
                f"levels = {levels!r}: give numbers above 0 and below 1, such as [0.05, 0.5, 0.95]."
            )
        if not self.encodings_:
            method = "linear" if self.row_weights_ is None else "inverted_cdf"
            own = np.quantile(self.y_train_, wanted, method=method, weights=self.row_weights_)  # type: ignore[call-overload]
            return np.tile(own, (len(table), 1))
        return self._predict(table, Regression(wanted))

    def _balance(self) -> tuple[float, float]:
        """If most targets are the least or the greatest: that value, and a factor on the excess.

        The mean then lies in a tail that the quantiles barely reach, so it is scaled to the total
        of the training rows.
        """
        y, weights = self.y_train_, self.row_weights_
        origin = float(np.median(y))
        if not (self.encodings_ and np.ptp(y) and origin in (y.min(), y.max())):
            return origin, 1.0
        rows = np.argsort(y, stable=True)[:: len(y) // BALANCED_ROWS + 1]
        means = self._predict_rows(self.x_train_[rows], RegressionMean())
        found = np.average(means - origin, weights=None if weights is None else weights[rows])
        factor = np.average(y - origin, weights=weights) / (found or np.inf)
        return origin, float(np.clip(factor, 0.2, 5)) if factor > 0 else 1.0


def _read_numbers(y: Any) -> Floats:
    """Text is read as a column's is, so that `$1,200.50` is a number."""
    targets = column_or_1d(y, warn=True)
    if targets.dtype.kind in "mM":
        raise ValueError("y holds times: convert them to numbers, such as days.")
    if targets.dtype.kind not in "biuf":
        try:
            targets = Column(pd.Series(targets).infer_objects(), Spelling()).feature("num").values
        except Unreadable as error:
            raise ValueError(
                f"y: {error.cause}. Convert it, as with pandas.to_numeric, or use "
                "SandwichClassifier for classes."
            ) from None
    targets = targets.astype(float)
    if not (usable := np.abs(targets) <= LARGEST_TARGET).all():
        row = usable.argmin()
        found = (
            "NaN or no number"
            if np.isnan(targets[row])
            else f"{targets[row]:g}, too large a value,"
        )
        raise ValueError(f"y contains {found} at row {row}: drop it.")
    return np.asarray(targets)
