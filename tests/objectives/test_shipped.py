"""The tables in objectives/suite/data, their index, and the forest's predictions beside them."""

import runpy
from importlib.metadata import version
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

from objectives import SuiteConfig, build_suite, score_baselines, score_classifier
from objectives.scoring import baselines
from objectives.suite.shipped import DATA, read_plain, shipped_tables
from objectives.tables.repeats import overlap, signature
from objectives.tables.table import ROLES

INDEX = pd.read_csv(DATA / "index.csv", keep_default_na=False)


def test_every_file_has_a_row_with_its_credit_and_an_open_licence():
    files = {(path.parent.name, path.stem) for path in DATA.glob("*/*.csv")}
    assert sorted(files) == sorted(zip(INDEX.task, INDEX.name, strict=True))
    assert INDEX.name.is_unique and set(INDEX.role) == set(ROLES)
    assert set(INDEX.suites) == {"wide", "wide uci34"}
    assert set(INDEX.licence) <= {"CC BY 4.0", "CC0", "MIT", "US public domain; MIT"}
    assert (INDEX[["credit", "copied_from"]] != "").all(axis=None)


def test_every_table_can_give_episodes():
    tables = [table for role in ROLES for table in shipped_tables(role)]
    assert len(tables) > 100
    for table in tables:
        assert len(table.y) >= 150 and np.bincount(table.y).min() >= 10, table.name
        assert 1 <= table.y.max() < 10 and not np.isinf(table.x).any(), table.name
    for table in (t for role in ROLES for t in shipped_tables(role, task="regression")):
        assert np.isfinite(table.y).all() and len(np.unique(table.y)) > 5, table.name


def test_related_tables_are_on_one_side_and_no_other_two_share_rows():
    assert INDEX[INDEX.related != ""].groupby("related").role.nunique().max() == 1
    keys = {table.name: signature(table) for role in ROLES for table in shipped_tables(role)}
    assert [(a, b) for a, b in combinations(keys, 2) if overlap(keys[a], keys[b])] == []


def test_a_plain_file_has_text_as_categories_and_only_empty_cells_missing(tmp_path):
    (tmp_path / "t.csv").write_text("size,target,kind\n1.5,yes,NA\n,no,\n3,yes,Big\n")
    table = read_plain(tmp_path / "t.csv")
    np.testing.assert_array_equal(table.x, [[1.5, 1], [np.nan, np.nan], [3, 0]])
    assert (list(table.y), table.feature_types) == ([1, 0, 1], ("num", "cat"))


@pytest.mark.parametrize(
    ("derived", "released"), [(0, "8ec33afed543a942"), (0.5, "dd422bbada1486c1")]
)
def test_uci34_has_the_episodes_of_the_first_release(derived, released):
    assert build_suite(SuiteConfig(name="uci34", cells=800_000, derived=derived)).hash == released


def test_the_forest_is_shipped_for_every_task_of_the_shipped_studies():
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "predict_forest.py"))
    stale = script["shipped_tasks"]().keys() ^ baselines.shipped_predictions().keys()
    assert not stale, "Run python scripts/predict_forest.py"


def test_the_shipped_forest_is_scikit_learns_own(tmp_path, monkeypatch):
    monkeypatch.setenv("PRIOR_SEARCH_CACHE", str(tmp_path))
    episodes = [piece[-1] for piece in build_suite(SuiteConfig()).pieces("validation")]
    fitted = score_classifier(RandomForestClassifier(random_state=0), episodes).log_loss
    monkeypatch.setattr(RandomForestClassifier, "fit", None)
    shipped = score_baselines(episodes).query("baseline == 'forest'").log_loss
    if pd.read_parquet(baselines.SHIPPED).attrs["scikit-learn"] == version("scikit-learn"):
        assert list(shipped) == pytest.approx(list(fitted))
    else:  # another release may draw other trees
        assert shipped.mean() == pytest.approx(fitted.mean(), rel=0.1)
