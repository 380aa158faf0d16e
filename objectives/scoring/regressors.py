"""The regression lane's baselines, which predict quantiles."""

from typing import Self

import numpy as np
from scipy.special import ndtri
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import RidgeCV

from objectives.tables.table import Floats


class GaussianRidge(BaseEstimator):  # type: ignore[misc]
    """Leave-one-out errors choose the penalty, and give the Gaussian noise its scale."""

    def fit(self, x: Floats, y: Floats) -> Self:
        self.ridge_ = RidgeCV(np.logspace(-3, 4, 15)).fit(x, y.astype(float))
        return self

    def predict_quantiles(self, x: Floats, levels: Floats) -> Floats:
        deviation = np.sqrt(-self.ridge_.best_score_)
        return np.asarray(self.ridge_.predict(x)[:, None] + deviation * ndtri(levels))


class QuantileForest(BaseEstimator):  # type: ignore[misc]
    """Meinshausen's (2006): a training row weighs by the leaves that it shares with a test row."""

    def fit(self, x: Floats, y: Floats) -> Self:
        forest = RandomForestRegressor(100, min_samples_leaf=3, max_features=0.5, random_state=0)
        # Standardised, since a tree does not split targets whose variance is tiny.
        self.forest_ = forest.fit(x, (y - y.mean()) / (y.std() or 1))
        order = np.argsort(y)
        self.y_, self.leaves_ = y[order].astype(float), self.forest_.apply(x[order])
        return self

    def predict_quantiles(self, x: Floats, levels: Floats) -> Floats:
        weights = np.zeros((len(x), len(self.y_)))
        for own, known in zip(self.forest_.apply(x).T, self.leaves_.T, strict=True):
            weights += (own[:, None] == known) / np.bincount(known)[known]
        shares = weights.cumsum(axis=1) / self.leaves_.shape[1]
        return np.asarray(self.y_.take([row.searchsorted(levels - 1e-9) for row in shares]))
