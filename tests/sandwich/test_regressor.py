import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from dagzoo import ConfigError
from sandwich import SandwichClassifier, SandwichRegressor
from sandwich.checkpoint import PRETRAINED

X, Y = make_friedman1(600, noise=1, random_state=0)


def fitted(y=Y, x=X):
    return SandwichRegressor().fit(x[:150], y[:150])


@parametrize_with_checks([SandwichRegressor()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_the_shipped_model_is_small_and_beats_a_forest():
    assert PRETRAINED["regression"].stat().st_size <= 2_000_000
    x, y = load_diabetes(return_X_y=True)
    ours, forest = (
        cross_val_score(model, x, y, cv=3).mean()
        for model in (SandwichRegressor(), RandomForestRegressor(random_state=0))
    )
    assert ours > forest


def test_quantiles_come_in_the_order_asked_for_and_cover():
    model = fitted()
    high, low, middle = model.predict_quantiles(X[150:], [0.95, 0.05, 0.5]).T
    assert ((low < middle) & (middle < high)).all()
    assert 0.8 < np.mean((low <= Y[150:]) & (Y[150:] <= high)) < 0.97
    assert np.abs(model.predict(X[150:]) - middle).mean() < 0.05 * Y.std()
    assert (np.diff(model.predict_quantiles(X[:5], np.linspace(1e-6, 1 - 1e-6, 5000))) >= 0).all()
    assert (pickle.loads(pickle.dumps(model)).predict(X[:5]) == model.predict(X[:5])).all()


@pytest.mark.parametrize("levels", [[], [0], [0.5, 1], [5, 95], [np.nan], [[0.5]]])
def test_impossible_levels_are_refused(levels):
    with pytest.raises(ValueError, match="above 0 and below 1"):
        fitted().predict_quantiles(X, levels)


@pytest.mark.parametrize(("scale", "shift"), [(1, 1e12), (1e12, 0), (1e-9, 0), (-1, 0)])
def test_targets_of_any_size(scale, shift):
    found = (fitted(Y * scale + shift).predict(X[150:]) - shift) / scale
    np.testing.assert_allclose(found, fitted().predict(X[150:]), atol=0.02)


def test_a_constant_target_two_rows_and_no_useful_column():
    assert (fitted(0 * Y + 7).predict_quantiles(X) == 7).all()
    low, high = SandwichRegressor().fit([[0], [1]], [10, 20]).predict([[0], [1]])
    assert 5 < low <= high < 25
    flat = fitted(x=0 * X)
    assert flat.predict(X[:1]) == pytest.approx(Y[:150].mean())
    assert flat.predict_quantiles(X[:1], 0.5) == pytest.approx(np.median(Y[:150]))


def test_a_clean_trend_is_carried_far():
    x, far = np.linspace(0, 10, 50)[:, None], np.array([[-20], [15], [100]])
    found = SandwichRegressor().fit(x, 3 * x[:, 0] + 2).predict(far)
    np.testing.assert_allclose(found, 3 * far[:, 0] + 2, atol=0.5)


def test_a_category_of_many_values_is_learnt():
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(100, size=900), rng.normal(size=100)
    x = pd.DataFrame({"shop": [f"shop {code}" for code in codes], "day": rng.normal(size=900)})
    model = SandwichRegressor().fit(x[:700], effects[codes[:700]] + 0.3 * rng.normal(size=700))
    assert model.score(x[700:], effects[codes[700:]]) > 0.9


def test_typed_columns_and_targets_are_read_as_numbers():
    y, x = (100 * Y).round(), X.round(3)
    typed = pd.DataFrame(x).astype(str).add(" kg")
    dressed = pd.Series([f"${value:,.2f}" for value in y])
    found = fitted(dressed, typed).predict(typed[150:])
    np.testing.assert_allclose(found, fitted(y, x).predict(x[150:]), rtol=1e-4)


@pytest.mark.parametrize(
    ("cell", "message"),
    [(np.nan, "NaN.*row 3"), (None, "NaN.*row 3"), (np.inf, "row 3"), ("n/k", "'n/k' on row 3")],
)
def test_a_bad_target_is_refused_by_its_row(cell, message):
    y = Y.astype(object)
    y[3] = cell
    with pytest.raises(ValueError, match=message):
        fitted(y)


def test_a_checkpoint_of_the_other_kind_is_refused():
    with pytest.raises(ConfigError, match="use SandwichClassifier"):
        SandwichRegressor(PRETRAINED["classification"]).fit(X, Y)
    with pytest.raises(ConfigError, match="use SandwichRegressor"):
        SandwichClassifier(PRETRAINED["regression"]).fit(X, Y > 14)


@pytest.mark.parametrize("seed", range(12))
def test_on_noise_it_is_not_much_worse_than_the_mean(seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.choice([30, 100, 300]), rng.choice([1, 10, 40])
    x = rng.lognormal(size=(rows + 300, columns)).round(rng.choice([0, 3]))
    y = [rng.normal, rng.exponential, rng.poisson][seed % 3](1, size=len(x)).astype(float)
    misses = SandwichRegressor().fit(x[:rows], y[:rows]).predict(x[rows:]) - y[rows:]
    assert np.mean(misses**2) < 1.3 * np.mean((y[:rows].mean() - y[rows:]) ** 2)


@pytest.mark.parametrize("wild", [-9999, 999_999, 1e30])
def test_one_wild_target_does_little_harm(wild):
    y = np.append(wild, Y[1:])
    median = fitted(y).predict_quantiles(X[150:], 0.5)[:, 0]
    assert np.abs(median - Y[150:]).mean() < 0.8 * np.abs(np.median(Y) - Y[150:]).mean()
