"""Column types, refusals, and the division of the user's rows between validation and test."""

import numpy as np
import pandas as pd
import pytest

from objectives import SuiteConfig, TableError, TableSource, build_suite, score_baselines
from objectives.tables import entries

MANY = {"cells": 200_000, "families": ["own", "covariate_shift", "label_shift", "small_context"]}


def marked(rows=240, seed=0):
    """One feature, which names the row."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame({"row": np.arange(rows) + 0.5, "outcome": rng.choice(["a", "b"], rows)})


def rows_of(*arrays):
    return np.concatenate(arrays)[:, 0].astype(int)


def rows_in(episodes):
    return rows_of(*(x for e in episodes for x in (e.task.x_train, e.task.x_test)))


def test_the_summary_accounts_for_every_row_and_column(build, patients):
    rng = np.random.default_rng(0)
    frame = patients.assign(
        serial=np.arange(120) + 500,
        customerId=rng.integers(10_000, size=120),
        code=[f"K{n}" for n in rng.permutation(120)],
        notes=[f"seen again on day {n} of the stay" for n in range(120)],
        site="north",
        doors=rng.choice(["2", "4", "5more"], 120),
        rate=np.append(np.inf, rng.random(119)),
    )
    frame.loc[[1, 2], "outcome"] = None
    counts = frame.outcome.value_counts()
    assert build("Clinic\n" + frame.to_csv(index=False)).describe().splitlines()[1:-3] == [
        f"  118 rows; target 'outcome' has 3 classes: 'mild' ({counts['mild']}), "
        f"'None' ({counts['None']}), 'severe' ({counts['severe']})",
        "  skipped above the header: 1 row(s)",
        "  left out for want of a label: 2 row(s): 4, 5",
        "  4 numeric: 'age', 'income', 'ratio', 'rate'",
        "  3 categorical: 'city', 'member', 'doors'",
        "  1 date: 'visit'",
        "  missing cells: 'income' (2), 'city' (1), 'rate' (1)",
        "  'doors': holds numbers, but is read as categories because of '5more'",
        "  'rate': infinite values are read as missing",
        "  left out (identifier): 'serial', 'customerId', 'code'",
        "  left out (free text): 'notes'",
        "  left out (constant): 'site'",
        "  59 rows for validation and 59 others for test",
    ]


def test_values_arrive_as_they_were_written(build):
    frame = marked().assign(row=lambda f: f.row * 100)
    suite = build(frame.to_csv(index=False, sep=";", decimal=","))
    for task in (episode.task for episode in suite.validation):
        labels = frame.set_index("row").outcome[task.x_test[:, 0].astype(float)]
        assert list(task.y_test) == list(labels == "b")


def test_whole_numbers_that_never_repeat_are_not_always_an_identifier(build):
    sparse = np.full(240, np.nan)
    sparse[:30] = np.arange(30) * 7
    assert "3 numeric" in build(marked().assign(price=np.arange(240) ** 2, dose=sparse)).describe()


def test_durations_times_and_months_are_numbers_and_dates(build):
    minutes = np.random.default_rng(0).integers(1440, size=240)
    months = pd.period_range("2000-01", periods=240, freq="M")
    typed = marked().assign(wait=pd.to_timedelta(minutes, "min"), month=months.to_timestamp())
    written = marked().assign(wait=[f"{m // 60}:{m % 60:02}" for m in minutes], month=months)
    assert "2 numeric: 'row', 'wait'\n  1 date: 'month'" in build(written).describe()
    assert build(written).hash == build(typed).hash
    clock = (pd.Timestamp(0) + typed.wait).dt.strftime("%I:%M %p")
    assert (
        build(written.assign(wait=clock, month=months.strftime("%b %Y"))).hash == build(typed).hash
    )


def test_numbers_never_become_categories_because_a_word_is_common(build):
    dose = [f"{n},5" if n < 40 else "unknown" for n in range(240)]
    with pytest.raises(TableError, match="column 'dose': 'unknown' on row 41"):
        build(marked().assign(dose=dose))


@pytest.mark.parametrize(
    "forms",
    [
        ["{}.5", "{},5"],
        ["{} kg", "{} lb"],
        ["{}.5", "{}.5", "<{}.5"],
        ["{}", "{}", ">{}"],
        ["'{}.5"],
    ],
)
def test_numbers_in_mixed_forms_are_refused_and_never_left_out_as_identifiers(build, forms):
    dose = [forms[n % len(forms)].format(3 * n) for n in range(240)]
    with pytest.raises(TableError, match=r"column 'dose': .* on row \d is not a number"):
        build(marked().assign(dose=dose))


def test_names_with_digits_are_not_taken_for_measurements_or_dates(build):
    frame = marked().assign(
        address=[f"{n} Mill Lane" for n in range(240)],
        host=[f"10.0.{n}.1" for n in range(240)],
        ticket=[f"PC {n}" if n % 4 == 0 else str(7 * n) for n in range(240)],
        code=[f"E{n % 40}.9" for n in range(240)],
        campaign=["Marketing 2023", "Decathlon 2024"] * 120,
    )
    summary = build(frame).describe()
    assert "2 categorical: 'code', 'campaign'" in summary
    assert "left out (identifier): 'address', 'host', 'ticket'" in summary


def test_a_measured_index_is_not_an_identifier(build):
    assert "2 numeric" in build(marked().assign(mass_index=np.arange(240) % 30)).describe()


def test_a_label_that_is_read_as_missing_is_named(build):
    summary = build(marked().assign(outcome=["EU", "NA", "ASIA"] * 80)).describe()
    assert "80 row(s): 2, 5" in summary and "('NA' is read as missing)" in summary


def test_a_copy_of_the_target_is_pointed_out(build):
    assert "gives the target away" not in build(marked().assign(code=[0, 1] * 120)).describe()
    frame = marked().assign(code=lambda f: (f.outcome == "a") * 1)
    assert "'code' gives the target away" in build(frame).describe()


def test_types_can_be_overridden(build, patients):
    frame = patients.assign(serial=range(120))
    types = {"AGE": "cat", "serial": "num", "income": "drop"}
    summary = build(frame, types=types).describe()
    assert "2 numeric: 'ratio', 'serial'\n  3 categorical: 'age', 'city', 'member'" in summary
    assert "left out (as asked): 'income'" in summary
    with pytest.raises(TableError, match=r"no column 'agee'.*Did you mean 'age'"):
        build(frame, types={"agee": "cat"})
    with pytest.raises(TableError, match=r"column 'city'.* is not a number"):
        build(frame, types={"city": "num"})


def test_more_missing_marks_can_be_named(build, patients):
    for mark in [-999, "refused"]:
        frame = patients.assign(income=patients.income.astype(object).fillna(mark))
        for table in [frame, frame.to_csv(index=False)]:
            assert build(table, missing=[mark]).hash == build(patients).hash


def test_pandas_dtypes_are_read(build, patients):
    frame = patients.convert_dtypes().astype({"city": "category", "outcome": "category"})
    frame["visit"] = frame.visit.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    assert build(frame.set_index("age")).hash == build(patients).hash
    with pytest.raises(TableError, match="column 'tags': it holds lists"):
        build(patients.assign(tags=[[1]] * 120))


def test_one_number_is_one_class_and_a_minus_sign_is_a_class(build):
    frame = marked().assign(outcome=["1", "1.0", "2", "-"] * 60)
    assert "2 classes: '1' (120), '2' (60)" in build(frame).describe()
    assert "'+' (120), '-' (120)" in build(frame.assign(outcome=["+", "-"] * 120)).describe()


def test_ambiguous_numbers_need_a_word_from_the_user(build):
    numbers = np.random.default_rng(0).integers(500, 9000, 240)
    frame = marked().assign(row=[f"{n:,}" for n in numbers])
    with pytest.raises(TableError, match=r"column 'row'.*could have decimals or thousands"):
        build(frame)
    with pytest.raises(TableError, match="could have decimals or thousands"):
        build(points := frame.assign(row=frame.row.str.replace(",", ".")))
    expected = build(frame.assign(row=numbers)).hash
    assert build(frame, decimal=".").hash == build(points, decimal=",").hash == expected
    settled = {"other": ["0.5", "1.25"] * 120}  # another column shows the file's decimal mark
    assert build(frame.assign(**settled)).hash == build(frame.assign(row=numbers, **settled)).hash


def test_ambiguous_dates_need_a_format(build):
    frame = marked().assign(day=pd.to_datetime(["2024-01-02", "2024-03-01", "2024-02-11"] * 80))
    for form in ["%d/%m/%Y", "%d%b%Y"]:
        saved = frame.to_csv(index=False, date_format=form)
        assert build(saved, date_format=form).hash == build(frame).hash
    with pytest.raises(TableError, match="'02/01/2024' could have the day or the month first"):
        build(frame.to_csv(index=False, date_format="%d/%m/%Y"))


@pytest.mark.parametrize(
    ("change", "target", "message"),
    [
        (lambda f: f, "outcom", "no column 'outcom'. Did you mean 'outcome'"),
        (lambda f: f, "income", "continuous target.*task: regression"),
        (lambda f: f, "age", "continuous target.*type cat"),
        (lambda f: f, "visit", "column 'visit'.*limit of 50 classes"),
        (lambda f: f.assign(outcome="mild"), "outcome", "single class, 'mild'"),
        (lambda f: f.assign(outcome=["a"] * 117 + ["b"] * 3), "outcome", "fewer than two classes"),
        (lambda f: f[:59], "outcome", "too few rows have a label: 59. Give at least 60"),
        (lambda f: f[["outcome"]].assign(id=range(120)), "outcome", "no column to predict from"),
        (lambda f: f.rename(columns={"age": "outcome"}), "outcome", "2 columns named 'outcome'"),
    ],
)
def test_a_table_that_cannot_be_scored_is_refused(build, patients, change, target, message):
    with pytest.raises(TableError, match=f"table.csv.*{message}"):
        build(change(patients).to_csv(index=False), target)


def test_many_numbered_classes_are_accepted_when_declared(build):
    frame = marked(520).assign(outcome=np.arange(520) % 26)
    assert build(frame, types={"outcome": "cat"}).test[0].task.y_train.max() == 25


def test_one_table_is_divided_by_rows(build):
    suite = build(marked(), suite=MANY)
    validation, test = set(rows_in(suite.validation)), set(rows_in(suite.test))
    assert (len(validation), len(test), len(validation | test)) == (120, 120, 240)


def test_a_group_never_straddles_a_split(build):
    frame = marked().assign(patient=lambda f: [f"{'Pp'[row % 2]}{row // 6}" for row in f.index])
    suite = build(frame, suite=MANY, group="Patient")
    assert not set(rows_in(suite.validation) // 6) & set(rows_in(suite.test) // 6)
    for task in (episode.task for episode in suite.validation + suite.test):
        assert task.x_train.shape[1] == 1
        assert not set(rows_of(task.x_train) // 6) & set(rows_of(task.x_test) // 6)


def test_copies_of_a_row_never_straddle_a_split(build):
    frame = marked().assign(other=np.arange(240) % 3)
    suite = build(pd.concat([frame, frame[:200]]), suite=MANY)
    assert "200 row(s) repeat another" in suite.describe()

    def rows(*arrays):
        return {tuple(row) for x in arrays for row in x}

    sides = [
        rows(*(x for e in side for x in (e.task.x_train, e.task.x_test)))
        for side in (suite.validation, suite.test)
    ]
    assert not sides[0] & sides[1]
    assert not any(rows(e.task.x_train) & rows(e.task.x_test) for e in suite.validation)


def test_rows_that_agree_by_chance_are_not_copies(build, patients):
    assert "repeat" not in build(patients[["city", "member", "outcome"]]).describe()


def test_a_file_that_is_part_of_another_is_refused(build, patients, tmp_path):
    patients[:60].to_csv(tmp_path / "first.csv", index=False)
    patients[60:].to_csv(tmp_path / "second.csv", index=False)
    assert len(build(tmp_path).table_hashes) == 2
    patients.sort_values("age").to_parquet(tmp_path / "whole.parquet", index=False)
    with pytest.raises(TableError, match=r"whole\.parquet holds some of the same rows as .*first"):
        build(tmp_path)


def test_time_always_runs_forward(build):
    frame = marked().assign(day=pd.date_range("2024-01-01", periods=60).repeat(4))
    saved = frame.sample(frac=1, random_state=0).to_csv(index=False, date_format="%d/%m/%Y")
    suite = build(saved, suite=MANY, time="day")
    assert rows_in(suite.validation).max() // 4 < rows_in(suite.test).min() // 4
    for task in (episode.task for episode in suite.validation + suite.test):
        assert rows_of(task.x_train).max() // 4 < rows_of(task.x_test).min() // 4


@pytest.mark.parametrize(
    ("values", "option", "message"),
    [
        ([None, *range(239)], "group", "row 1 has no value"),
        ([1, 2, 3] * 80, "group", "at least 4 different values"),
        (list("abcd") * 60, "time", "'a' on row 1 is not a date or a number.*date_format"),
        (range(240), "time", "two classes on both sides"),
    ],
)
def test_a_split_that_cannot_be_honest_is_refused(build, values, option, message):
    with pytest.raises(TableError, match=message):
        build(marked().assign(by=values, outcome=["a"] * 120 + ["b"] * 120), **{option: "by"})


def test_a_folder_of_many_tables_is_divided_by_table(build, tmp_path):
    for seed in range(7):
        marked(80, seed).to_csv(tmp_path / f"site{seed}.csv", index=False)
    for litter in ["~$site0.xlsx", "._site0.csv", "README.md"]:
        (tmp_path / litter).write_bytes(b"\xff")
    suite = build(tmp_path, suite={"name": "uci34"})
    validation, test = ({e.table for e in side} for side in (suite.validation, suite.test))
    assert (len(validation), len(test)) == (5, 2)
    assert validation | test == set(suite.table_hashes)


def test_roles_can_be_given_and_no_rows_serve_in_both():
    frames = {"a": marked(80), "b": marked(80, seed=1), "copy": marked(80)}

    def suite(**roles):
        tables = [TableSource(frame=name, target="outcome", role=roles[name]) for name in roles]
        return build_suite(SuiteConfig(tables=tables, cells=1), frames)

    assert {episode.table for episode in suite(a="validation", b="test").test} == {"b"}
    with pytest.raises(TableError, match="same rows"):
        suite(a="validation", copy="test")
    with pytest.raises(TableError, match="left for test"):
        suite(a="validation")
    with pytest.raises(TableError, match="No DataFrame named 'c'"):
        suite(c=None)


def test_a_long_and_wide_table_is_sampled_and_says_so(build, patients, monkeypatch):
    monkeypatch.setattr(entries, "SAMPLE_ROWS", 200)
    suite = build(pd.concat([patients] * 3), suite={"max_columns": 4, "context_rows": 16})
    assert "a random 200 of the rows" in suite.describe()
    assert "takes 4 of the 6 columns" in suite.describe()
    assert {episode.task.x_test.shape[1] for episode in suite.validation} == {4}


def test_the_smallest_table_gives_every_family(build):
    frame = marked(60).assign(outcome=["a"] * 55 + ["b"] * 4 + ["c"])
    suite = build(frame, suite={"families": None, "cells": 1_500_000, "derived": 1})
    assert {"own", "numeric", "imbalanced", "few_shot", "repeated_measures"} < {*suite.families}
    assert max(map(len, suite.pieces("validation"))) == 15  # though hundreds would fit
    assert not any(episode.derived for episode in suite.validation)
    assert all(score_baselines(piece[:1])["skill"].notna().all() for piece in suite.pieces("test"))


def test_own_tables_can_join_the_shipped_ones():
    tables = [TableSource(frame="magic", target="outcome")]
    config = SuiteConfig(tables=tables, shipped=True, families=["own", "missing"], cells=250_000)
    names = {episode.table for episode in build_suite(config, {"magic": marked()}).validation}
    assert {"magic", "magic (2)"} <= names
