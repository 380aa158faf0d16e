"""The shipped estimators on ordinary kinds of data that could make them confidently wrong."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from sandwich import SandwichClassifier, SandwichRegressor
from sandwich.kernel.classes.calibration import fitted, logits_of


def loss(model, x, y, rows, **options):
    chances = model.fit(x[:rows], y[:rows], **options).predict_proba(x[rows:])
    return log_loss(y[rows:], chances.clip(1e-7), labels=model.classes_)


def boosting():
    return HistGradientBoostingClassifier(early_stopping=True, random_state=0)


def test_events_on_repeated_products_keep_their_rate():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 6)).round(2)[rng.integers(300, size=4000)]
    y = rng.random(4000) < expit(x[:, 0] - 2.5)
    assert loss(model := SandwichClassifier(), x, y, 3000) < loss(boosting(), x, y, 3000) + 0.01
    assert model.predict_proba(x[3000:])[:, 1].mean() == pytest.approx(y.mean(), abs=0.015)


@pytest.mark.parametrize("change", [0, 0.05, 0.3])
@pytest.mark.parametrize(("patients", "visits"), [(200, 5), (40, 4), (300, 10)])
def test_visits_of_a_patient_promise_nothing_of_new_patients(change, patients, visits):
    rng = np.random.default_rng(1)
    traits = rng.normal(size=(patients + 500, 8))
    ill = rng.random(len(traits)) < expit(1.5 * traits[:, 0])
    who = np.append(np.arange(patients).repeat(visits), patients + np.arange(500))
    x, rows = traits[who] + change * rng.normal(size=(len(who), 8)), patients * visits
    forest = RandomForestClassifier(30, random_state=0)
    assert loss(SandwichClassifier(), x, ill[who], rows) < loss(forest, x, ill[who], rows) + 0.03


@pytest.mark.parametrize("shots", [1, 2])
def test_a_row_or_two_of_each_class_are_enough(shots):
    rng, y = np.random.default_rng(2), np.arange(120) % 10
    x = 4 * rng.normal(size=(10, 5))[y] + 0.1 * rng.normal(size=(120, 5))
    assert SandwichClassifier().fit(x[: 10 * shots], y[: 10 * shots]).score(x, y) == 1


def test_a_category_of_many_values_that_decides_the_label():
    rng = np.random.default_rng(3)
    town = rng.integers(150, size=2000)
    x = pd.DataFrame({"town": pd.Categorical(town), "size": rng.normal(size=2000)})
    y = (rng.permutation(150) % 2)[town]
    assert SandwichClassifier().fit(x[:1500], y[:1500]).score(x[1500:], y[1500:]) > 0.97


@pytest.mark.parametrize(
    ("rows", "columns", "rule"),
    [
        (5000, 6, lambda x: (2 * x[:, :2] + 2).astype(int).sum(axis=1) % 2),
        (2000, 50, lambda x: x[:, 0] * x[:, 1] > 0),
        (3000, 10, lambda x: (x[:, 0] > 0.4) & (x[:, 1] < 0.2) | (x[:, 2] > 0.8)),
    ],
    ids=["checkerboard", "xor", "thresholds"],
)
def test_sharp_boundaries(rows, columns, rule):
    x = np.random.default_rng(4).uniform(-1, 1, (rows + 1000, columns))
    assert loss(SandwichClassifier(), x, rule(x), rows) < loss(boosting(), x, rule(x), rows) + 0.1


def ordinary_table(rng):
    """Any size, skew, rounding, gaps and copies; and a signal that may be absent."""
    rows, columns = rng.choice([20, 60, 200, 600]), rng.choice([1, 5, 20, 60])
    z = rng.normal(size=(rows + 400, columns))
    signal = rng.choice([0, 0.5, 3]) * z[:, :3].mean(axis=1)
    x = np.where(rng.random(columns) < 0.3, np.exp(2 * z), z).round(rng.choice([0, 1, 4]))
    x[rng.random(x.shape) < rng.choice([0, 0.2])] = np.nan
    train = rng.integers(rows, size=rows) if rng.random() < 0.3 else np.arange(rows)
    order = np.append(train, rows + np.arange(400))
    return x[order], (signal + rng.logistic(size=len(z)))[order], rows


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(30))
def test_no_ordinary_table_makes_them_much_worse_than_a_constant(seed):
    x, score, rows = ordinary_table(rng := np.random.default_rng(seed))
    cuts = np.quantile(score[:rows], [[0.5], [0.85], [0.3, 0.6, 0.8]][rng.integers(3)])
    y = np.searchsorted(cuts, score)
    shares = np.bincount(y[:rows]) / rows
    ours = loss(SandwichClassifier(), x, y, rows)
    assert ours < -np.log(shares[y[rows:]]).mean() + 0.2
    plain = np.nan_to_num(np.arcsinh(x))
    peers = LogisticRegression(), RandomForestClassifier(30, random_state=0)
    assert ours < min(loss(peer, plain, y, rows) for peer in peers) + 0.2
    misses = SandwichRegressor().fit(x[:rows], score[:rows]).predict(x[rows:]) - score[rows:]
    assert np.mean(misses**2) < 1.5 * np.mean((score[:rows].mean() - score[rows:]) ** 2)


@pytest.mark.parametrize("rows", [300, 1500])
def test_light_rows_count_for_little(rows):
    rng = np.random.default_rng(5)
    x = rng.normal(size=(rows + 300, 3))
    wrong = (rng.random(len(x)) < 0.4) & (np.arange(len(x)) < rows)
    value, weights = np.where(wrong, -x[:, 0], x[:, 0]), np.where(wrong, 0.01, 1)[:rows]
    weighted = loss(SandwichClassifier(), x, value > 0, rows, sample_weight=weights)
    assert weighted < 0.6 * loss(SandwichClassifier(), x, value > 0, rows)
    model = SandwichRegressor().fit(x[:rows], value[:rows], weights)
    assert model.score(x[rows:], value[rows:]) > 0.8


def test_a_weight_for_each_class_scales_its_odds():
    x = np.random.default_rng(6).normal(size=(80, 2))
    y = x[:, 0] + np.sin(np.arange(80)) > 0.5
    plain, weighted = (
        SandwichClassifier().fit(x, y, weights).predict_proba(x) for weights in (None, 0.5 + y)
    )
    np.testing.assert_allclose(weighted[:, 1] / weighted[:, 0], 3 * plain[:, 1] / plain[:, 0], 1e-4)


def test_a_weak_column_among_many_is_kept_in_a_long_table():
    rng = np.random.default_rng(7)
    x = rng.normal(size=(9000, 60))
    slopes = np.append(3, np.full(59, 0.12))
    y = x @ slopes + rng.normal(size=9000)
    misses = SandwichRegressor().fit(x[:8000], y[:8000]).predict(x[8000:]) - y[8000:]
    assert misses.std() < 1.1  # without the weak columns, 1.36


@pytest.mark.parametrize(("values", "rows", "others"), [(1500, 9000, 0), (150, 3000, 4)])
def test_a_large_category_counts_whatever_its_size_and_company(values, rows, others):
    rng = np.random.default_rng(8)
    codes = rng.integers([values, *[400] * others], size=(rows + 500, 1 + others))
    x, effect = pd.DataFrame(codes).astype("category"), rng.normal(size=values)[codes[:, 0]]
    y = effect > 0
    assert SandwichClassifier().fit(x[:rows], y[:rows]).score(x[rows:], y[rows:]) > 0.95
    assert SandwichRegressor().fit(x[:rows], effect[:rows]).score(x[rows:], effect[rows:]) > 0.85


@pytest.mark.parametrize("rows", [1024, 1025, 6000])
def test_the_mean_of_a_target_that_is_mostly_zero(rows):
    rng = np.random.default_rng(9)
    x = rng.normal(size=(rows, 8))
    y = (rng.random(rows) < expit(x[:, 0] - 3)) * rng.lognormal(5, 1, rows)
    found = SandwichRegressor().fit(x, y).predict(rng.normal(size=(2000, 8))).mean()
    assert found == pytest.approx(y.mean(), rel=0.35)


def test_weighing_the_messages_never_ends_worse_than_it_began():
    """Rare classes whose few rows get wild messages make plain Newton steps overshoot."""
    generator = torch.Generator().manual_seed(0)
    y = torch.multinomial(torch.tensor([200.0, 4, 3, 2, 1]), 20 * 600, True, generator=generator)
    one_hot = torch.nn.functional.one_hot(y.view(20, 600)).mT.float()
    noise = torch.randn(20, 4, 5, 600, generator=generator)
    messages = 6 * one_hot[:, None] + noise * noise.abs() ** 2
    classes, prior = torch.ones(20, 5, 1), torch.full((20, 4, 1), 3.0)

    def misfit(weights):
        return -(logits_of(messages, weights, classes).log_softmax(1) * one_hot).sum((1, 2))

    assert (
        misfit(fitted(messages, one_hot, classes, prior, 0 * prior + 0.1)) <= misfit(prior)
    ).all()
