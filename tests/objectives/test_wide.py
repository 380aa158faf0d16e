"""Every table is scored, and the user's tables are dealt so that a dozen are enough."""

import numpy as np
import pandas as pd
import pytest

from objectives import SuiteConfig, TableError, TableSource, build_suite, score
from objectives.suite.episodes import cells
from objectives.suite.own import sides
from objectives.suite.shipped import shipped_tables
from objectives.tables.table import ROLES


def frame(seed, rows=90, columns=3, classes=2):
    x = np.random.default_rng(seed).normal(size=(rows, columns)).round(3)
    y = np.argsort(np.argsort(x[:, 0])) * classes // rows
    return pd.DataFrame(x).add_prefix("x").assign(y=[f"class {label}" for label in y])


def own(frames, options=None, **settings):
    options = options or {}
    tables = [TableSource(frame=name, target="y", **options.get(name, {})) for name in frames]
    return build_suite(SuiteConfig(tables=tables, **{"cells": 1} | settings), frames)


def names(episodes):
    return {episode.table for episode in episodes if episode.family != "synthetic"}


@pytest.mark.parametrize("families", [None, ["wide", "missing"], ["long_context", "few_shot"]])
@pytest.mark.parametrize("budget", [1, 800_000])
def test_every_shipped_table_is_scored_on_any_budget(budget, families):
    suite = build_suite(SuiteConfig(cells=budget, families=families))
    for role in ROLES:
        assert names(getattr(suite, role)) == {table.name for table in shipped_tables(role)}


def test_a_smaller_budget_takes_fewer_stresses_then_test_rows_then_context_rows():
    def shape(budget):
        suite = build_suite(SuiteConfig(cells=budget, families=["numeric", "missing"]))
        plain, stressed = suite.pieces("validation")
        rows = np.max([(len(e.task.y_train), len(e.task.y_test)) for e in plain], axis=0)
        return len(stressed), *rows, "So that every validation table" in suite.describe()

    large, medium, small, tiny = map(shape, [900_000, 450_000, 300_000, 100_000])
    assert large[0] > medium[0] and large[1:] == medium[1:] == (128, 128, False)
    assert small[1] == 128 and 32 < small[2] < 128 and small[3]
    assert tiny[1] < 128 and tiny[2] == 32


def test_no_table_weighs_much_in_the_default_suite():
    episodes = pd.DataFrame(
        {(e.family, e.table) for e in build_suite(SuiteConfig()).test}, columns=["family", "table"]
    )
    weights = 1 / episodes.groupby("family").table.transform("size") / episodes.family.nunique()
    assert weights.groupby(episodes.table).sum().nlargest(5).sum() < 0.2


def test_a_task_that_serves_several_regimes_is_predicted_once():
    episodes = build_suite(SuiteConfig(cells=1, families=["numeric", "imbalanced"])).validation
    seen = []

    def frequencies(tasks):
        seen.extend(tasks)
        return [np.tile(np.bincount(t.y_train) / len(t.y_train), (len(t.x_test), 1)) for t in tasks]

    assert score(frequencies, episodes, once=True).skill.abs().max() < 1e-12
    assert len(seen) == len(names(episodes)) < len(episodes)
    assert cells(seen) == cells(episode.task for episode in episodes)


def test_own_tables_serve_in_the_regimes_that_they_fit():
    suite = own({"five": frame(0, 300, classes=5), "broad": frame(1, columns=30)})
    served = {piece[0].family: names(piece) for piece in suite.pieces("test")}
    assert served["own"] == served["numeric"] == {"five", "broad"}
    assert (served["many_class"], served["wide"]) == ({"five"}, {"broad"})
    assert "each side: categorical, imbalanced, long_context." in suite.describe().replace(
        "low_skill, ", ""
    )


def test_fewer_than_a_dozen_tables_are_halved_and_a_dozen_are_dealt():
    frames = {f"t{seed}": frame(seed) for seed in range(12)}
    dealt = own(frames, families=["own"])
    assert names(dealt.validation) ^ names(dealt.test) == set(frames)
    assert all(episode.unit for episode in dealt.test)
    del frames["t0"]
    halved = own(frames, families=["own"])
    assert names(halved.validation) == names(halved.test) == set(frames)
    assert {episode.unit for episode in halved.test} == {""}


def test_a_dozen_always_leave_three_on_each_side_and_one_more_then_moves_no_other():
    units, moved = list("abcdefghijklm"), []
    for seed in range(300):
        before, after = sides(units[:12], {}, seed), sides(units, {}, seed)
        least = min(map(list(before.values()).count, ROLES))
        assert least >= 3
        if not before.items() <= after.items():
            moved.append(least)
    assert set(moved) == {3} and len(moved) < 15  # only where a side had been filled up


def test_adding_a_table_leaves_the_others_sides_and_episodes_as_they_were():
    frames = {f"t{seed}": frame(seed) for seed in range(14)}
    before = own(frames, families=["own"])
    after = own({"added": frame(99)} | frames, families=["own"])
    for role in ROLES:
        assert {e.hash for e in getattr(before, role)} <= {e.hash for e in getattr(after, role)}


def test_related_tables_stay_together_and_are_one_unit():
    frames = {f"t{seed}": frame(seed) for seed in range(17)}
    waves = {name: {"related": "survey"} for name in list(frames)[:6]}
    suite = own(frames, waves, families=["own"])
    units = [{e.unit for e in getattr(suite, role) if e.table in waves} for role in ROLES]
    assert sorted(map(len, units)) == [0, 1]
    waves["t0"], waves["t1"] = ({"related": "survey", "role": role} for role in ROLES)
    with pytest.raises(TableError, match="another `role`"):
        own(frames, waves)


def test_tables_that_hold_the_same_rows_are_one_unit():
    frames = {"a": frame(0), "b": frame(1), "b again": frame(1, classes=3), "c": frame(2)}
    roles = {name: {"role": "validation" if name == "a" else "test"} for name in frames}
    units = {e.table: e.unit for e in own(frames, roles, families=["own"]).test}
    assert units["b"] == units["b again"] != units["c"]
