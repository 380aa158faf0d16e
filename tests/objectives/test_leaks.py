"""Dates that could mean two things, and all that would let a model see its test labels."""

import numpy as np
import pandas as pd
import pytest

from objectives import TableError

RNG = np.random.default_rng(0)
Y = np.repeat([0, 1, 2], 40)
PLAIN = pd.DataFrame({"a": RNG.normal(size=120), "outcome": Y})


def dated(first, last):
    return PLAIN.assign(day=pd.date_range(first, last, periods=120).normalize())


def rows_in(*arrays):
    return {row.tobytes() for x in arrays for row in x}


@pytest.mark.parametrize(
    ("form", "options"),
    [("%m/%d/%y", {}), ("%d-%b-%y", {}), ("%d.%m.%y", {"date_format": "%d.%m.%y"})],
)
def test_a_year_that_could_be_in_either_century_needs_a_word(build, form, options):
    births = dated("1940-01-15", "2005-12-25")
    saved = births.to_csv(index=False, date_format=form)
    with pytest.raises(TableError, match=r"column 'day': '.*40' could be in either.*last_year"):
        build(saved, **options)
    assert build(saved, last_year=2025, **options).hash == build(births).hash


def test_a_year_that_could_come_first_needs_a_format(build):
    visits = dated("2023-01-05", "2024-12-25")
    saved = visits.to_csv(index=False, date_format="%y-%m-%d")
    with pytest.raises(TableError, match="'23-01-05' could have the day or the year first"):
        build(saved)
    assert build(saved, date_format="%y-%m-%d").hash == build(visits).hash


@pytest.mark.parametrize(
    ("form", "first", "last"),
    [("%d/%m/%y", "2023", "2025"), ("%m/%d/%y", "1985", "2010"), ("%y-%m-%d", "1985", "2010")],
)
def test_short_years_that_have_one_meaning_are_read(build, form, first, last):
    frame = dated(first, last)
    assert build(frame.to_csv(index=False, date_format=form)).hash == build(frame).hash


@pytest.mark.parametrize(
    "column",
    [
        Y * 10,
        np.where(np.arange(120) == 3, np.nan, Y),
        [f"C{label}{part}" for label, part in zip(Y, RNG.choice(list("ab"), 120), strict=True)],
        np.array([None, "stroke", "sepsis"])[Y],
    ],
    ids=["copy", "copy with a blank", "sub-code", "blank for one class"],
)
def test_a_column_that_determines_the_target_is_left_out_unless_it_has_a_type(build, column):
    suite = build(PLAIN.assign(code=column))
    assert suite.hash == build(PLAIN).hash
    assert "'code' gives the target away" in suite.describe()
    assert build(PLAIN.assign(code=column), types={"code": "cat"}).test[0].task.x_test.shape[1] == 2


def test_a_near_copy_of_the_target_is_pointed_out_and_kept(build):
    summary = build(PLAIN.assign(code=[1, *Y[1:]])).describe()
    assert "'code' all but gives the target away" in summary and "2 numeric" in summary


def test_chance_and_repeated_rows_make_no_leak(build):
    rng = np.random.default_rng(1)
    wide = pd.DataFrame(rng.integers(0, [2, 5, 12, 20] * 10, (60, 40))).add_prefix("q")
    frame = wide.assign(outcome=[0] * 55 + [1] * 5, town=[f"t{n % 55}" for n in range(60)])
    assert "target away" not in build(pd.concat([frame] * 4)).describe()


@pytest.mark.parametrize("name", ["PATIENTID", "visitid", "SUBJID", "Patient No.", "MRN"])
def test_an_identifier_is_known_without_a_break_in_its_name(build, name):
    suite = build(PLAIN.assign(**{name: 100_000 + np.arange(120) ** 2}))
    assert suite.hash == build(PLAIN).hash
    assert f"left out (identifier): {name!r}" in suite.describe()


def test_a_measurement_whose_name_ends_in_id_is_kept(build):
    values = np.random.default_rng(0).permutation(90_000)[:120]
    assert "3 numeric" in build(PLAIN.assign(PAID=values, lipid=values % 300)).describe()


@pytest.mark.parametrize("questions", [5, 20])
def test_copies_stay_on_one_side_though_no_column_names_the_row(build, questions):
    answers = np.random.default_rng(0).integers(1, 6, (100, questions))
    survey = pd.DataFrame(answers).add_prefix("q").assign(outcome=["a", "b"] * 50)
    suite = build(pd.concat([survey] * 3), suite={"cells": 50_000})
    sides = [[e.task for e in side] for side in (suite.validation, suite.test)]
    validation, test = (
        rows_in(*(x for t in side for x in (t.x_train, t.x_test))) for side in sides
    )
    assert not validation & test
    assert not any(rows_in(t.x_train) & rows_in(t.x_test) for side in sides for t in side)


def test_coarse_rows_that_repeat_by_chance_are_split_freely(build):
    answers = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (600, 4))).add_prefix("q")
    assert "repeat" not in build(answers.assign(outcome=["a", "b"] * 300)).describe()


def test_two_files_of_one_survey_are_refused_only_if_they_share_rows(build, tmp_path):
    rng = np.random.default_rng(0)
    survey = pd.DataFrame(rng.integers(1, 6, (200, 8))).add_prefix("q")
    survey = survey.assign(town=rng.choice(list("bcd"), 200), outcome=["a", "b"] * 100)
    survey.loc[0, "town"] = "a"  # moves the codes of the first file alone
    survey[:100].to_csv(tmp_path / "first.csv", index=False)
    survey[100:].to_csv(tmp_path / "second.csv", index=False)
    assert len(build(tmp_path).table_hashes) == 2
    survey.iloc[20:, ::-1].to_csv(tmp_path / "second.csv", index=False)
    with pytest.raises(TableError, match=r"second\.csv holds some of the same rows as .*first"):
        build(tmp_path)
