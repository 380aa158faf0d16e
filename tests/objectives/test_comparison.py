"""Intervals are checked on made-up scores, whose true difference is known."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from dagzoo import ConfigError
from objectives import Objective, compare, evaluate

PLAIN = Objective(lambda_cal=0, lambda_stab=0, lambda_worst=0)
ROWS = {f"t{table}": 1000 for table in range(20)}


def frame(skill, tables, families, **labels):
    """One run's scores, from a skill for each episode."""
    rest = {"rows": 100, "ece": 0.1, "table_ece": 0.1, "brier": 0, "roc_auc": 0, "accuracy": 0}
    episodes = {"family": families, "table": tables, "episode": list(map(str, range(len(tables))))}
    return episodes | {"skill": skill, "log_loss": 1 - skill} | rest | labels


def contest(ours, theirs, tables=None, families="numeric"):
    """Both priors' scores and the baselines', from skills as (seeds, episodes)."""
    tables = tables or [f"t{table}" for table in range(ours.shape[1])]
    run = pd.DataFrame(frame(np.zeros(len(tables)), tables, families))
    sides = []
    for side, skills in enumerate([ours, theirs]):
        seeds = np.repeat(np.arange(len(skills)) + 1000 * side, len(run))
        runs = run.iloc[np.tile(np.arange(len(run)), 2 * len(skills))]
        skill, budget = np.tile(skills.ravel(), 2), np.repeat([0.5, 1], skills.size)
        sides.append(
            runs.assign(seed=np.tile(seeds, 2), budget=budget, skill=skill, log_loss=1 - skill)
        )
    return *sides, run.assign(baseline="forest")


def test_with_no_noise_from_seeds_it_is_the_paired_t_interval_over_tables():
    ours, theirs = np.random.default_rng(0).uniform(0, 0.5, (2, 1, 8))
    found = compare(*contest(ours.repeat(3, 0), theirs.repeat(3, 0)), PLAIN, ROWS)
    low, high = stats.ttest_rel(ours[0], theirs[0]).confidence_interval()
    assert [found.J.low, found.J.high] == approx([low, high])
    assert [found.log_loss.low, found.log_loss.high] == approx([-high, -low])
    assert found.relative_log_loss.value == approx((1 - ours).mean() / (1 - theirs).mean() - 1)
    assert (found.unit, found.tables, found.seeds) == ("tables", 8, 3)


def test_with_no_noise_from_tables_it_is_welchs_interval_over_seeds():
    ours, theirs = np.random.default_rng(0).uniform(0, 0.5, (2, 5, 1))
    found = compare(*contest(ours.repeat(8, 1), theirs.repeat(8, 1)), PLAIN, ROWS)
    welch = stats.ttest_ind(ours[:, 0], theirs[:, 0], equal_var=False).confidence_interval()
    assert [found.J.low, found.J.high] == approx(list(welch))


def test_a_table_is_one_unit_in_all_the_families_that_it_serves():
    ours, theirs = np.random.default_rng(0).uniform(0, 0.5, (2, 3, 6))
    once = compare(*contest(ours, theirs), Objective(), ROWS)
    tables, families = list(ROWS)[:6] * 2, ["numeric"] * 6 + ["missing"] * 6
    twice = contest(np.tile(ours, 2), np.tile(theirs, 2), tables, families)
    assert dict(compare(*twice, Objective(), ROWS).J) == approx(dict(once.J))


def test_the_difference_is_that_of_evaluate_and_turns_round_with_the_priors():
    ours, theirs = np.random.default_rng(0).uniform(0, 0.1, (2, 2, 9))
    families = ["numeric"] * 6 + ["wide"] + ["missing"] * 2  # one table is a whole family
    one, other, baselines = contest(ours + 0.8, theirs, families=families)
    objective = Objective(weights={"wide": 0.5, "missing": 0})
    found = compare(one, other, baselines, objective, ROWS)
    results = [evaluate(scores, baselines, objective) for scores in (one, other)]
    assert found.J.value == approx(results[0].J - results[1].J)
    assert found.log_loss.value == approx(results[0].log_loss - results[1].log_loss)
    turned = compare(other, one, baselines, objective, ROWS)
    assert turned.J.high == approx(-found.J.low)
    assert (found.verdict, turned.verdict, found.tables) == ("gain", "loss", 7)


def test_equal_scores_are_no_gain_and_shared_seeds_are_refused():
    one, other, baselines = contest(np.zeros((2, 6)), np.zeros((2, 6)))
    assert compare(one, other, baselines, Objective(), ROWS).verdict == "no clear gain"
    with pytest.raises(ConfigError, match="its own"):
        compare(one, one, baselines, Objective(), ROWS)


def check_coverage(intervals):
    """No more misses than chance allows at 5%, and no wider than twice the ideal."""
    misses = sum(not interval.low <= 0 <= interval.high for interval in intervals)
    assert misses <= stats.binom.ppf(0.99, len(intervals), 0.05)
    ideal = 1.96 * np.std([interval.value for interval in intervals])
    assert np.median([interval.high - interval.value for interval in intervals]) < 2 * ideal


@pytest.mark.parametrize("spreads", [(1, 0, 1), (0.2, 2, 1), (0.3, 1, 3)])
def test_intervals_cover_whether_seeds_or_tables_are_the_noise(spreads):
    rng, intervals = np.random.default_rng(0), []
    for _ in range(80):
        shapes = [(2, 4, 1), (2, 1, 8), (2, 4, 8)]
        noise = sum(rng.normal(0, s / 100, shape) for s, shape in zip(spreads, shapes, strict=True))
        skills = rng.uniform(0, 0.6, 8) + noise
        families = ["numeric"] * 5 + ["wide"] * 3
        intervals.append(compare(*contest(*skills, families=families), Objective(), ROWS).J)
    check_coverage(intervals)


def test_one_small_table_gets_an_interval_for_new_rows_though_its_episodes_share_them():
    rng, intervals = np.random.default_rng(0), []
    for _ in range(80):
        by_row = rng.normal(0, 0.3, 300)  # the priors are equal, but not on each row
        by_episode = np.array([rng.choice(by_row, 100, replace=False).mean() for _ in range(12)])
        ours, theirs = rng.normal(0, 0.002, (2, 2, 12))
        found = compare(*contest(ours + by_episode, theirs, ["own"] * 12), PLAIN, {"own": 300})
        intervals.append(found.J)
    check_coverage(intervals)
    assert found.unit == "rows"
    assert "new rows of this table only" in found.covers


def test_the_luckiest_of_many_equal_challengers_is_no_more_often_a_gain():
    rng, gains = np.random.default_rng(0), 0
    for _ in range(80):
        baseline, *challengers = rng.normal(0, 0.01, (21, 6, 1)).repeat(5, 2)
        chosen = max(challengers, key=np.mean)  # its luck on validation is all there on test
        gains += compare(*contest(chosen, baseline), PLAIN, ROWS, 20).verdict == "gain"
    assert gains <= stats.binom.ppf(0.99, 80, 0.025)


def with_units(units, *skills):
    one, other, baselines = contest(*skills)
    return one, other, baselines.assign(unit=units)


def test_related_tables_count_as_one():
    ours, theirs = np.random.default_rng(0).uniform(0, 0.5, (2, 3, 6))
    once = compare(*with_units(list("abcdef"), ours, theirs), PLAIN, ROWS)
    copies = np.tile(ours, 3), np.tile(theirs, 3)
    related = compare(*with_units(list("abcdef") * 3, *copies), PLAIN, ROWS)
    assert dict(related.J) == approx(dict(once.J)) and related.tables == 6
    assert compare(*contest(*copies), PLAIN, ROWS).J.high < once.J.high


@pytest.mark.parametrize(
    ("units", "unit"),
    [("abc", "tables"), ("aabb", "rows"), ([""] * 11, "rows"), ([*"abc", ""], "tables")],
)
def test_only_three_tables_that_the_search_never_saw_speak_for_new_tables(units, unit):
    skills = np.random.default_rng(0).uniform(0, 0.5, (2, 2, len(units)))
    assert compare(*with_units(list(units), *skills), PLAIN, ROWS).unit == unit


def test_uci34_still_needs_five_tables():
    skills = np.random.default_rng(0).uniform(0, 0.5, (2, 2, 4))
    assert compare(*with_units(None, *skills), PLAIN, ROWS).unit == "rows"


@pytest.mark.parametrize("tables", [3, 6])
def test_intervals_cover_on_the_test_tables_of_a_dozen(tables):
    rng, found = np.random.default_rng(0), []
    for _ in range(100):
        by_table = rng.standard_t(4, (2, 1, tables)) / 50
        skills = rng.uniform(0, 0.6, tables) + by_table + rng.normal(0, 0.005, (2, 3, tables))
        found.append(compare(*with_units(list(ROWS)[:tables], *skills), Objective(), ROWS))
    assert {comparison.unit for comparison in found} == {"tables"}
    misses = sum(comparison.verdict != "no clear gain" for comparison in found)
    assert misses <= stats.binom.ppf(0.99, 100, 0.05)


def test_the_median_and_the_share_won_show_a_gain_that_a_few_tables_carry():
    theirs = np.full((2, 20), 0.5)
    found = compare(*contest(theirs + np.repeat([0.2, -0.01], [8, 12]), theirs), PLAIN, ROWS)
    assert (found.verdict, found.share_won) == ("gain", 0.4)
    assert found.median_relative_log_loss == approx(0.02)
    assert found.caveat == "log loss is lower on only 40% of the tables"
    assert "40% of the 20 test tables, and changes by +2.0% on the median" in found.by_table


@pytest.mark.parametrize(
    ("gain", "factor", "verdict", "caveat"),
    [
        (0, 1.11, "no clear gain", "log loss is clearly worse, by 11.0%"),
        (0.1, 1.11, "gain", "log loss is clearly worse, by 11.0%"),
        (-0.1, 0.9, "loss", "log loss is clearly better, by 10.0%"),
        (-0.1, 1.11, "loss", None),
        (0.1, 0.9, "gain", None),
    ],
)
def test_a_log_loss_that_clearly_disagrees_with_the_verdict_is_named(gain, factor, verdict, caveat):
    one, other, baselines = contest(np.full((2, 6), gain), np.zeros((2, 6)))
    found = compare(one.assign(log_loss=factor), other, baselines, PLAIN, ROWS)
    assert (found.verdict, found.caveat) == (verdict, caveat)
