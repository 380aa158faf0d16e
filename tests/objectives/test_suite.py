import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

import objectives
from dagzoo import ConfigError
from dagzoo.core.settings import validate
from objectives import SuiteConfig, build_suite, score_baselines, score_classifier
from objectives.scoring import baselines
from objectives.suite.config import FAMILIES
from objectives.suite.derived import derive
from objectives.suite.episodes import Rows, cells, split
from objectives.suite.numeric_stresses import NUMERIC_STRESSES
from objectives.suite.shipped import shipped_tables
from objectives.suite.stresses import STRESSES
from objectives.tables.table import ROLES, Table

TINY = {"cells": 1, "families": ["categorical", "missing"], "context_rows": 32, "test_rows": 32}


@pytest.fixture(scope="module")
def suite():
    return build_suite(SuiteConfig())


def numbered(rows=3000):
    """Column 0 names the row; column 1 decides the label."""
    x = np.column_stack([np.arange(rows), np.random.default_rng(0).normal(size=rows)])
    return Table("numbered", x.astype(np.float32), (x[:, 1] > 0).astype(np.int64), ("num", "num"))


def of_family(suite, family):
    return [episode for episode in suite.validation if episode.family == family]


@pytest.mark.parametrize("name", ["wide", "uci34"])
def test_the_benchmark_protocol(name):
    episodes = objectives.benchmark_episodes("validation", suite=name)
    tables = {table.name: table for table in shipped_tables("validation", name)}
    assert len({episode.hash for episode in episodes}) == 3 * len(tables)
    for episode in episodes:
        task, table = episode.task, tables[episode.table]
        assert len(task.y_train) == min(128, 2 * len(table.y) // 3)
        assert len(task.y_test) == min(256, len(table.y) - len(task.y_train))
        assert set(task.y_train) == set(task.y_test) == set(table.y)


def test_both_roles_have_every_family_from_disjoint_tables(suite):
    for role in ROLES:
        assert [piece[0].family for piece in suite.pieces(role)] == [
            name for name in FAMILIES[1:] if name not in NUMERIC_STRESSES
        ]
        assert cells(e.task for e in getattr(suite, role)) == pytest.approx(1_500_000, rel=0.05)
    assert not {e.table for e in suite.validation} & {e.table for e in suite.test}
    assert not any(episode.derived for episode in suite.validation + suite.test)


def test_derived_tasks_take_their_share_of_validation_and_none_of_test():
    suite = build_suite(SuiteConfig(families=["many_class", "missing"], cells=400_000, derived=0.5))
    assert 0.35 < np.mean([episode.derived for episode in suite.validation]) < 0.65
    assert not any(episode.derived for episode in suite.test)
    assert min(episode.task.y_train.max() + 1 for episode in suite.pieces("validation")[0]) >= 5


def test_every_episode_is_a_valid_task(suite):
    episodes = suite.validation + suite.test
    assert len({episode.hash for episode in episodes}) == len(episodes)
    for task in (episode.task for episode in episodes):
        assert task.x_train.dtype == task.x_test.dtype == np.float32
        assert task.y_train.dtype == task.y_test.dtype == np.int64
        assert task.x_train.shape == (len(task.y_train), len(task.feature_types))
        assert set(task.y_train) == set(task.y_test) == set(range(task.y_train.max() + 1))


def test_the_regimes_hold_what_they_are_named_for(suite):
    tasks = {p[0].family: [episode.task for episode in p] for p in suite.pieces("validation")}
    assert min(task.y_train.max() + 1 for task in tasks["many_class"]) >= 5
    assert min(task.x_train.shape[1] for task in tasks["wide"]) >= 30
    assert min(np.bincount(t.y_train).max() / len(t.y_train) for t in tasks["imbalanced"]) > 0.55
    assert min(np.mean(np.array(t.feature_types) == "cat") for t in tasks["categorical"]) >= 0.5
    assert max(len(task.y_train) for task in tasks["small_context"]) == 32
    assert min(len(task.y_train) for task in tasks["large_context"]) >= 256
    assert {len(task.y_train) for task in tasks["long_context"]} == {1024}
    assert {np.bincount(task.y_train).max() for task in tasks["few_shot"]} == {1, 2, 4}
    assert max(task.x_train.shape[1] for task in tasks["few_columns"]) == 6
    for task in tasks["high_cardinality"]:
        x = np.concatenate([task.x_train, task.x_test])[:, np.array(task.feature_types) == "cat"]
        assert max(len(np.unique(column)) for column in x.T) >= 100


def test_the_low_skill_tables_are_hard_for_other_learners_too(suite):
    scores = pd.concat(map(score_baselines, suite.pieces("validation")[:6]))
    best = scores.groupby(["table", "baseline"]).skill.mean().groupby("table").max()
    noisy = best.index.isin([episode.table for episode in of_family(suite, "low_skill")])
    assert noisy.sum() >= 12 and best[noisy].median() < 0.15 < 0.4 < best[~noisy].median()


def test_every_synthetic_problem_can_be_learnt(suite):
    scores = score_classifier(KNeighborsClassifier(15), suite.pieces("validation")[-1])
    assert scores.table.nunique() == 6
    assert scores.groupby("table").roc_auc.mean().min() > 0.6


def test_the_hash_follows_the_content():
    suite = build_suite(SuiteConfig(**TINY))
    assert pickle.loads(pickle.dumps(suite)).hash == build_suite(SuiteConfig(**TINY)).hash
    changes = [{"seed": 1}, {"derived": 1}, {"test_rows": 31}, {"cells": 100_000}]
    hashes = {build_suite(SuiteConfig(**TINY | change)).hash for change in changes}
    assert len(hashes | {suite.hash}) == 5


def test_a_familys_episodes_do_not_depend_on_the_others_or_on_the_size(suite):
    alone = build_suite(SuiteConfig(families=["label_noise"], cells=400_000)).validation
    within = [episode.hash for episode in of_family(suite, "label_noise")]
    assert [episode.hash for episode in alone[: len(within)]] == within


def test_a_split_is_disjoint_and_finds_room_for_a_rare_class():
    table = numbered(300)
    table.y[:2] = 2
    for seed in range(20):
        task = split(table, Rows(20, 20), np.random.default_rng(seed))
        assert len({*task.x_train[:, 0], *task.x_test[:, 0]}) == 40
        assert 2 in task.y_train and 2 in task.y_test
        assert (table.y[task.x_test[:, 0].astype(int)] == task.y_test).all()


def test_each_stress_does_what_it_says():
    table, rng = numbered(), np.random.default_rng(0)
    tasks = {name: draw(table, Rows(400, 400), rng) for name, draw in STRESSES.items()}
    assert table.hash == numbered().hash

    def wrong(task):
        return np.mean(
            np.append(task.y_train, task.y_test)
            != (np.append(task.x_train[:, 1], task.x_test[:, 1]) > 0)
        )

    assert np.isnan(tasks["missing"].x_test).mean() == pytest.approx(0.25, abs=0.05)
    assert wrong(tasks["label_noise"]) == pytest.approx(0.1, abs=0.03)
    nuisance = tasks["nuisance"]
    links = np.abs(np.corrcoef(nuisance.x_train.T, nuisance.y_train)[-1, :-1])
    assert (len(links), (links > 0.2).sum()) == (18, 1)
    covariate, label = tasks["covariate_shift"], tasks["label_shift"]
    assert abs(covariate.x_train[:, 0].mean() - covariate.x_test[:, 0].mean()) > 600
    assert abs(label.y_train.mean() - label.y_test.mean()) > 0.3
    assert abs(label.x_train[:, 0].mean() - label.x_test[:, 0].mean()) < 200
    assert wrong(covariate) == wrong(label) == 0


def test_repeated_measures_have_a_few_subjects_in_the_context_and_new_ones_at_test():
    rng = np.random.default_rng(0)
    table = Table("t", rng.random((900, 6), np.float32), rng.integers(2, size=900), ("num",) * 6)
    task = STRESSES["repeated_measures"](table, Rows(128, 128), rng)
    steady = [column for column in range(6) if len(set(task.x_train[:, column])) == 32]
    context = pd.DataFrame(task.x_train).assign(y=task.y_train).groupby(steady[0])
    assert (len(task.y_train), len(steady), context["y"].nunique().max()) == (128, 3, 1)
    assert 0.1 < (context.max() - context.min()).max(axis=None) < 0.3
    assert not set(task.x_train[:, steady[0]]) & set(task.x_test[:, steady[0]])


def test_a_category_of_many_values_holds_the_signal_but_its_codes_do_not():
    table = numbered().keep(np.array([1]))
    task = STRESSES["high_cardinality"](table, Rows(400, 400), np.random.default_rng(0))
    assert task.feature_types == ("cat",)
    assert (pd.Series(task.y_train).groupby(task.x_train[:, 0]).nunique() > 1).sum() <= 1
    assert abs(np.corrcoef(task.x_train[:, 0], task.y_train)[0, 1]) < 0.3


def test_a_derived_task_hides_its_column_and_can_be_learnt():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 3)).astype(np.float32)
    noise = Table("t", x, rng.integers(2, size=400), ("num",) * 3)
    assert derive(noise, lambda table: True, rng) is None
    linked = replace(noise, x=np.column_stack([x[:, 0], x[:, 0] + x[:, 1] / 4, x[:, 2]]))
    derived = derive(linked, lambda table: table.y.max() == 2, rng)
    column = derived.feature_types.index("cat")
    assert column in (0, 1) and derived.y.max() == 2
    assert (derived.x[:, column] == linked.y).all()


def test_any_classifier_is_scored_on_the_same_episodes(suite):
    episodes = of_family(suite, "missing")  # categories, numbers and missing cells
    assert score_classifier(DummyClassifier(), episodes).skill.abs().max() < 1e-12
    assert score_classifier(LogisticRegression(max_iter=500), episodes).roc_auc.mean() > 0.7


def test_baselines_are_fitted_once_for_each_content_and_library_version(tmp_path, monkeypatch):
    monkeypatch.setenv("PRIOR_SEARCH_CACHE", str(tmp_path))
    fits, fit = [], baselines._fit_baselines
    monkeypatch.setattr(baselines, "_fit_baselines", lambda *given: fits.append(1) or fit(*given))
    piece = build_suite(SuiteConfig(**TINY)).validation[:1]
    first = score_baselines(piece)
    assert list(first.baseline) == ["forest", "logistic"]
    pd.testing.assert_frame_equal(score_baselines(piece), first)
    assert set(score_baselines([replace(piece[0], table="renamed")]).table) == {"renamed"}
    assert len(fits) == 1
    next(tmp_path.rglob("*.parquet")).write_bytes(b"torn")
    pd.testing.assert_frame_equal(score_baselines(piece), first)
    monkeypatch.setattr(baselines, "version", lambda name: "99")
    score_baselines(piece)
    assert len(fits) == 3


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PRIOR_SEARCH_CACHE", str(tmp_path / "file"))
    assert len(score_baselines(build_suite(SuiteConfig(**TINY)).validation[:1])) == 2


TABLE = {"path": "a.csv", "target": "y"}


def test_in_uci34_own_tables_stand_in_for_the_regimes_unless_the_shipped_ones_stay():
    config = {"name": "uci34", "families": ["missing", "wide"], "tables": [TABLE]}
    assert SuiteConfig(**config).family_names == ("own", "missing")
    assert SuiteConfig(**config, shipped=True).family_names == ("own", "wide", "missing")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"families": ["numerc"]}, "Did you mean numeric"),
        ({"families": ["own"]}, "needs tables of your own"),
        ({"name": "uci43"}, "uci34"),
        ({"name": "uci34", "families": ["few_shot"]}, "no family 'few_shot'"),
        ({"name": "uci34", "tables": [TABLE | {"related": "a"}]}, "knows no `related`"),
        ({"shipped": False}, "no tables are given"),
        ({"tables": [{"path": "a.csv"}]}, "with target"),
        ({"tables": [TABLE | {"openml": 3}]}, "exactly one"),
        ({"tables": [TABLE | {"group": "a", "time": "b"}]}, "not both"),
        ({"tables": [TABLE | {"encoding": "ansii"}]}, "unknown encoding"),
        ({"tables": [TABLE | {"date_format": "dd/mm/yyyy"}]}, "%d/%m/%Y"),
    ],
)
def test_a_wrong_suite_is_refused_with_the_cause(data, message):
    with pytest.raises(ConfigError, match=message):
        validate(SuiteConfig, data, "study.yaml")


def test_importing_the_package_is_light_and_every_public_name_exists():
    code = "import sys, objectives; print({'pandas', 'sklearn', 'duckdb'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
    assert all(callable(getattr(objectives, name)) for name in objectives.__all__)


def test_a_small_table_of_groups_is_still_shifted():
    table, rng = replace(numbered(120), groups=np.arange(120) // 2), np.random.default_rng(0)
    tasks = [split(table, Rows(128, 128), rng, tilt=table.x[:, 0] / 30 - 2) for _ in range(10)]
    assert np.mean([t.x_test[:, 0].mean() - t.x_train[:, 0].mean() for t in tasks]) > 25
