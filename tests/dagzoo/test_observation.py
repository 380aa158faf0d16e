"""What follows the graph: the split, scaling, missingness, balance and the filters."""

import numpy as np
import pytest
from scipy import special, stats
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.neighbors import NearestNeighbors

from dagzoo import Prior
from dagzoo.kernels.noise import normal
from dagzoo.kernels.primitives import lowest
from dagzoo.kernels.streams import Stream
from dagzoo.observation.columns import scale_columns
from dagzoo.observation.missingness import LAWS, add_missing, intercept
from dagzoo.observation.split import class_quotas, split_rows
from dagzoo.targets.labels import balancing_offsets
from dagzoo.targets.learnability import centred_targets, forest_learns, neighbour_skill, out_of_bag


def test_quotas_go_by_largest_remainder_and_leave_every_class_on_both_sides():
    assert class_quotas([46, 33, 21], [4.6, 3.3, 2.1], 10) == [5, 3, 2]
    assert class_quotas([96, 0, 2, 2], [9.6, 0, 0.2, 0.2], 10) == [8, 0, 1, 1]
    assert class_quotas([96, 2, 2], [86.4, 1.8, 1.8], 90) == [88, 1, 1]


def test_the_split_is_stratified_and_position_tells_nothing_of_the_label():
    y, x = np.repeat([0, 1], [30, 10]), normal(0, 2, 40, 1.0)
    orders = np.array([split_rows(Stream(10 * key), x, y, 28, 0, 0, True) for key in range(2000)])
    assert (np.sort(orders) == np.arange(40)).all()
    assert (y[orders[:, 28:]].sum(axis=1) == 3).all()
    np.testing.assert_allclose(y[orders].mean(axis=0), 0.25, atol=0.04)


def test_columns_are_clipped_and_scaled_by_the_training_rows():
    x = normal(0, 4, 300, 1.0) ** 3
    x[0, 200:] += 2
    x[2], x[3] = np.resize([1, 4, 6], 300), np.repeat([5, 7], [200, 100])
    clipped = x[:2].clip(*np.quantile(x[:2, :200], [0.01, 0.99], axis=1, keepdims=True))
    mean, deviation = clipped[:, :200].mean(axis=1), clipped[:, :200].std(axis=1)
    assert scale_columns(x, np.array([0, 0, 7, 0]), 200).tolist() == [True, True, True, False]
    np.testing.assert_allclose(x[:2].T, (clipped.T - mean) / deviation, atol=1e-4)
    np.testing.assert_array_equal(x[2], np.resize([0, 1, 2], 300))


def test_the_intercept_gives_the_rate():
    scores = normal(0, 5, 200, 3.0)
    assert special.expit(scores + intercept(scores, 0.2)).mean() == pytest.approx(0.2, abs=1e-3)


def masked(law, rate):
    weights = {name: int(name == law) for name in LAWS}
    observation = Prior(observation={"missingness": weights, "missing_strength": 2}).observation
    complete = normal(0, 6, 6000, 1.0)
    x = complete.copy()
    assert add_missing(Stream(4), observation, x, 3000, rate) == law
    return complete, np.isnan(x)


@pytest.mark.parametrize("rate", [0.1, 0.7])
@pytest.mark.parametrize("law", LAWS)
def test_missingness_has_its_rate_on_both_sides(law, rate):
    _, missing = masked(law, rate)
    np.testing.assert_allclose(
        [missing[:, :3000].mean(), missing[:, 3000:].mean()], rate, atol=0.015
    )


@pytest.mark.parametrize("law", LAWS)
def test_missingness_depends_on_what_its_law_says_alike_on_both_sides(law):
    complete, missing = masked(law, 0.2)
    train, test = (complete[:, s] @ missing[:, s].T / 3000 for s in (np.s_[:3000], np.s_[3000:]))
    np.testing.assert_allclose(train, test, atol=0.05)
    depends = np.abs(train + test) > 0.06  # [value, mask]
    drivers = ~missing.any(axis=1)
    allowed = {"mcar": False, "mar": drivers[:, None], "mnar": np.eye(6, dtype=bool)}[law]
    assert not (depends & np.logical_not(allowed)).any()
    assert depends.any() == (law != "mcar")
    assert drivers.sum() == (3 if law == "mar" else 0)


@pytest.mark.parametrize("imbalance", [-1, -0.5, 1])
def test_class_shares_are_raised_to_the_power(imbalance):
    costs = normal(0, 4, 2000, 1.0) + np.float32([[0], [0.5], [1], [99]])
    wanted = np.bincount(lowest(costs)) ** (1.0 + imbalance)
    shares = np.bincount(lowest(costs + balancing_offsets(costs, imbalance))) / 2000
    np.testing.assert_allclose(shares, wanted / wanted.sum(), atol=0.015)


def test_neighbour_skill_matches_scikit_learn():
    x = normal(0, 3, 150, 0.1)
    y = (x[0] > 0).astype(int) + (x[1] > 0.05)
    x[2] = np.arange(150) % 3
    encoded = np.hstack([x[:2].T, np.eye(3)[x[2].astype(int)] / np.sqrt(2)])
    neighbours = NearestNeighbors(n_neighbors=7).fit(encoded).kneighbors()[1]
    onehot = np.eye(3)[y]
    votes = (onehot[neighbours].sum(axis=1) + onehot.mean(axis=0)) / 8
    expected = 1 - np.square(votes - onehot).sum() / np.square(onehot - onehot.mean(axis=0)).sum()
    assert neighbour_skill(x, np.array([0, 0, 3]), y) == pytest.approx(expected, abs=2e-3)


def test_the_forest_fits_as_well_as_scikit_learn_and_rejects_noise():
    x = normal(0, 4, 600, 1.0)
    y = (x[0] + x[1] ** 2 > 1).astype(int)
    targets = centred_targets(y)
    ours = np.square(out_of_bag(Stream(0), x, targets) - targets).mean()
    forest = ExtraTreesRegressor(
        25, max_depth=6, max_features="sqrt", bootstrap=True, oob_score=True, random_state=0
    )
    theirs = np.square(forest.fit(x.T, targets).oob_prediction_ - targets).mean()
    assert ours == pytest.approx(theirs, rel=0.15)
    assert forest_learns(Stream(0), x, y)
    assert not forest_learns(Stream(0), x, stats.bernoulli.rvs(0.5, size=600, random_state=0))
