"""The regression lane: its metrics against closed forms, its suite, and users' numeric targets."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kurtosis, norm, spearmanr

import objectives
from dagzoo import ConfigError, Task
from dagzoo.core.levels import LEVELS
from objectives import Episode, PredictionError, SuiteConfig, TableError, TableSource, build_suite
from objectives.scoring.regressors import GaussianRidge, QuantileForest
from objectives.suite.episodes import Rows, stream
from objectives.suite.numeric_stresses import NUMERIC_STRESSES
from objectives.suite.shipped import index, shipped_tables
from objectives.tables.table import ROLES, Table

GRID = norm.ppf((np.arange(4000) + 0.5) / 4000)  # a sample with no luck in it
REGRESSION = {"task": "regression"}


def scored(quantiles, y_test=GRID, y_train=GRID):
    task = Task(np.zeros((len(y_train), 1)), y_train, np.zeros((len(y_test), 1)), y_test, ("num",))
    given = np.tile(quantiles, (len(y_test), 1))
    return objectives.score(lambda _: [given], [Episode("f", "t", task)]).iloc[0]


@pytest.mark.parametrize(("mean", "spread"), [(0, 1), (0.5, 1), (0, 0.5), (-1, 2)])
def test_the_metrics_of_normal_laws_have_their_closed_forms(mean, spread):
    found = scored(mean + spread * norm.ppf(LEVELS))

    def distance(centre, scale):  # the mean of |N(centre, scale²)|
        return 2 * scale * norm.pdf(centre / scale) + centre * (2 * norm.cdf(centre / scale) - 1)

    crps = distance(mean, np.hypot(1, spread)) - spread / np.sqrt(np.pi)
    reached = norm.cdf(mean + spread * norm.ppf(LEVELS))
    tenths = np.arange(1, 10) / 10
    deciles = mean + spread * norm.ppf(tenths)
    wanted = {
        "context_crps": np.pi**-0.5,
        "crps": crps * np.sqrt(np.pi),
        "skill": 1 - crps * np.sqrt(np.pi),
        "rmse": np.hypot(1, mean),
        "mae": distance(mean, 1),
        "pinball": np.mean(norm.pdf(deciles) + deciles * (norm.cdf(deciles) - tenths)),
        "coverage": reached[94] - reached[4],
        "width": 2 * 1.6449 * spread,
        "coverage_error": np.abs(reached - LEVELS).mean(),
        "table_coverage_error": np.abs(reached - LEVELS).mean(),
    }
    assert found[list(wanted)].to_dict() == pytest.approx(wanted, abs=2e-3)


def test_a_point_prediction_has_its_absolute_error_as_crps():
    found = scored(np.zeros(99))
    assert found.crps * found.context_crps == pytest.approx(0.99 * found.mae)


def test_scores_do_not_depend_on_the_unit():
    plain = scored(1 + norm.ppf(LEVELS))
    moved = scored(1e12 + 8 * (1 + norm.ppf(LEVELS)), 1e12 + 8 * GRID, 1e12 + 8 * GRID)
    for name in ("crps", "rmse", "width", "coverage"):
        assert moved[name] == pytest.approx(plain[name], abs=1e-3)


def test_the_true_quantiles_of_repeated_values_are_calibrated():
    y = np.maximum(GRID, 0)
    found = scored(np.maximum(norm.ppf(LEVELS), 0), y, y)
    assert found.coverage_error < 1e-3
    assert found.coverage == pytest.approx(0.95, abs=1e-3)


@pytest.mark.parametrize(
    ("quantiles", "message"),
    [
        (np.zeros(3), "has shape"),
        (LEVELS * np.nan, "finite"),
        (LEVELS[::-1], "fall as their level"),
    ],
)
def test_bad_predictions_are_named(quantiles, message):
    with pytest.raises(PredictionError, match=message):
        scored(quantiles)


def test_the_baselines_cover_and_the_forest_follows_the_noise():
    rng = np.random.default_rng(0)
    x = rng.random((1400, 2))
    y = 1e-9 * (3 * x[:, 0] + x[:, 1] * rng.normal(size=1400))
    for model in (GaussianRidge(), QuantileForest()):
        low, high = model.fit(x[:700], y[:700]).predict_quantiles(x[700:], np.array([0.05, 0.95])).T
        assert 0.82 < np.mean((low <= y[700:]) & (y[700:] <= high)) < 0.94
    assert spearmanr(high - low, x[700:, 1]).statistic > 0.7


def test_a_better_predictor_wins_its_comparison():
    suite = build_suite(SuiteConfig(**REGRESSION, families=["wide", "counts"], cells=1))
    episodes = suite.test
    baselines = objectives.score_baselines(episodes)
    assert objectives.score_regressor(GaussianRidge(), episodes).crps.tolist() == pytest.approx(
        baselines[baselines.baseline == "ridge"].crps.tolist()
    )

    def seer(noise, seed):
        rng, spread = np.random.default_rng(seed), norm.ppf(LEVELS)
        blurs = [noise * e.task.y_train.std() for e in episodes]
        guesses = [
            e.task.y_test[:, None] + blur * (rng.normal(size=(len(e.task.y_test), 1)) + spread)
            for e, blur in zip(episodes, blurs, strict=True)
        ]
        return objectives.score(lambda _: guesses, episodes, seed=seed)

    good, poor = pd.concat([seer(0.1, 0), seer(0.1, 1)]), pd.concat([seer(0.2, 2), seer(0.2, 3)])
    objective = objectives.Objective(lambda_stab=0)
    result = objectives.evaluate(good, baselines, objective)
    assert result.perf == pytest.approx(1 - result.crps)
    assert result.baseline_crps.keys() == {"forest", "ridge"}
    compared = objectives.compare(good, poor, baselines, objective, suite.test_rows)
    assert compared.verdict == "gain"
    assert compared.relative_crps.value == pytest.approx(-0.5, abs=0.05)
    assert compared.by_table.startswith("CRPS is lower on 100%")
    assert objectives.Comparison.model_validate_json(compared.model_dump_json()) == compared


def test_every_family_is_built_and_no_table_changes_sides():
    suite = build_suite(SuiteConfig(**REGRESSION, cells=1))
    roles = {r["name"]: r["role"] for r in index()}
    assert suite.families == list(SuiteConfig(**REGRESSION).family_names)
    assert NUMERIC_STRESSES.keys() < {*suite.families}
    assert not NUMERIC_STRESSES.keys() & {*SuiteConfig().family_names}
    for role in ROLES:
        real = [e for e in getattr(suite, role) if e.family != "synthetic"]
        assert {roles[e.table] for e in real} == {role}
        assert {e.table for e in real} == {t.name for t in shipped_tables(role, **REGRESSION)}
        assert all(np.isfinite(e.task.y_train).all() and np.ptp(e.task.y_test) for e in real)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (REGRESSION | {"name": "uci34"}, "no numeric targets"),
        (REGRESSION | {"families": ["many_class"]}, "regression has no family 'many_class'"),
        ({"families": ["counts"]}, "classification has no family 'counts'"),
    ],
)
def test_what_only_the_other_task_has_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        SuiteConfig(**settings)


def test_each_numeric_stress_does_what_it_says():
    x = np.random.default_rng(0).random((3000, 2)).astype("f")
    table = Table("t", x, 10.0 * x[:, 0].astype(float), ("num", "num"))
    tasks = {
        name: draw(table, Rows(1000, 500), stream(0, name))
        for name, draw in NUMERIC_STRESSES.items()
    }

    def noise(task):
        return task.y_train - 10 * task.x_train[:, 0]

    assert kurtosis(noise(tasks["heavy_tails"])) > 10
    varying = tasks["varying_noise"]
    assert max(abs(spearmanr(np.abs(noise(varying)), c).statistic) for c in varying.x_train.T) > 0.6
    assert (tasks["counts"].y_train % 1 == 0).all()
    assert spearmanr(tasks["counts"].y_train, tasks["counts"].x_train[:, 0]).statistic > 0.5
    assert 0.25 < np.mean(tasks["zero_inflated"].y_train == 0) < 0.75
    train, test = tasks["extrapolation"].y_train, tasks["extrapolation"].y_test
    assert ((test < train.min()) | (test > train.max())).all()
    grouped = replace(table, groups=np.arange(3000) // 10, y=(np.arange(3000) // 10).astype(float))
    task = NUMERIC_STRESSES["extrapolation"](grouped, Rows(100, 100), stream(0))
    assert not {*task.y_train} & {*task.y_test}


def test_a_numeric_target_is_read_as_a_feature_would_be(build, patients):
    clean = build(patients, "income", REGRESSION)
    assert "118 rows; target 'income' is numeric" in clean.describe()
    assert "left out for want of a label: 2 row(s)" in clean.describe()
    assert {*clean.test[0].task.y_test} < {*patients.income}
    dressed = patients.assign(income=patients.income.map("${:,.2f}".format, "ignore").fillna("-"))
    for text in (dressed.to_csv(index=False), patients.to_csv(index=False, sep=";", decimal=",")):
        assert build(text, "income", REGRESSION).hash == clean.hash


def test_a_copy_of_a_numeric_target_is_left_out(build, patients):
    near = patients.income + 5 * np.random.default_rng(0).normal(size=len(patients))
    said = build(
        patients.assign(log=-np.log(patients.income), near=near), "income", REGRESSION
    ).describe()
    assert "left out (leak): 'log'" in said
    assert "'near' all but gives the target away" in said


def test_ratings_are_numbers_only_in_a_regression_study(build, patients):
    rated = patients.assign(stars=patients.age // 16)
    assert build(rated, "stars").test[0].task.kind == "classification"
    assert build(rated, "stars", REGRESSION).test[0].task.kind == "regression"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.outcome, "has classes as its target"),
        (lambda f: f.member.astype(int), "has classes as its target.*type num"),
        (lambda f: 0 * f.age, "fewer than 4 rows differ from 0"),
        (lambda f: f.ratio.mask(f.index == 4, np.inf), "it holds inf"),
        (lambda f: f.ratio.astype(str).mask(f.index == 4, "high"), "'high' on row"),
    ],
)
def test_a_target_that_is_no_number_is_refused(build, patients, change, message):
    with pytest.raises(TableError, match=message):
        build(patients.assign(y=change(patients)), "y", REGRESSION)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_tables_of_both_kinds_are_refused_by_name(patients, task):
    other = patients.assign(age=patients.age + 1, income=patients.income * 2, ratio=-patients.ratio)
    tables = [
        TableSource(frame="ills", target="outcome"),
        TableSource(frame="pay", target="income"),
    ]
    with pytest.raises(ConfigError, match=r"'pay' has a numeric target, and .*'ills' has classes"):
        build_suite(SuiteConfig(task=task, tables=tables), {"ills": patients, "pay": other})


@pytest.mark.parametrize("sign", [1, -1])
def test_a_target_that_is_nearly_always_zero_serves_every_family(build, sign):
    rng = np.random.default_rng(0)
    claims = pd.DataFrame(rng.normal(size=(1000, 3)).round(3), columns=[*"abc"])
    claims["claim"] = sign * (rng.random(1000) < 0.06) * rng.lognormal(8, 1, 1000).round(2)
    suite = build(claims, "claim", REGRESSION | {"families": None, "cells": 50_000})
    assert "zero_inflated" in suite.families
    few = [episode for episode in suite.test if episode.family == "few_shot"]
    constant = [episode for episode in few if not np.ptp(episode.task.y_train)]
    assert objectives.score_regressor(GaussianRidge(), constant).rmse.max() < 2


def test_a_ratings_name_is_a_leak_and_the_date_of_a_running_total_is_none(build, patients):
    stars = patients.age // 16
    named = patients.assign(stars=stars, word=stars.map(dict(enumerate("vwxyz"))))
    assert "left out (leak): 'word'" in build(named, "stars", REGRESSION).describe()
    total = patients.assign(total=patients.visit.rank() ** 2)
    assert "1 date: 'visit'" in build(total, "total", REGRESSION).describe()
