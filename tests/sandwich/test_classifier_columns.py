"""The classifier reads a column as a study does, from any kind of table."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from sandwich import SandwichClassifier

RNG = np.random.default_rng(0)
LEVEL = RNG.integers(1, 1400, 90)
Y = LEVEL + RNG.normal(0, 200, 90) > 700
DAYS = pd.Timestamp("2020") + pd.to_timedelta(LEVEL, "D")


def probabilities(x):
    x = pd.DataFrame({"x": x}) if isinstance(x, list | np.ndarray | pd.Index) else x
    return SandwichClassifier().fit(x[:60], Y[:60]).predict_proba(x[60:])


@pytest.mark.parametrize(
    "written",
    [
        *(
            [form.format(n) for n in LEVEL]
            for form in ["{} kg", "EUR {}", "${:,}.50", "{},3", "{}%"]
        ),
        [f"{n // 60}:{n % 60:02}" for n in LEVEL],
        *(DAYS.strftime(form) for form in ["%d/%m/%Y", "%m/%d/%y", "%d %b %Y", "%d.%m.%Y 08:00"]),
    ],
    ids=lambda written: written[0],
)
def test_numbers_and_dates_as_people_write_them_are_read(written):
    np.testing.assert_allclose(probabilities(written), probabilities(LEVEL), atol=1e-4)


@pytest.mark.parametrize(
    ("written", "alone", "same"),
    [
        (DAYS.strftime("%d/%m/%Y"), "01/12/2021", "2021-12-01"),
        (DAYS.strftime("%m/%d/%Y"), "01/12/2021", "2021-01-12"),
        ([f"{n},5" for n in LEVEL], "1.200", 1200),
        ([f"{n}.5" for n in LEVEL], "1.200", 1.2),
    ],
)
def test_new_rows_are_read_in_the_way_that_fit_settled(written, alone, same):
    fitted = SandwichClassifier().fit(pd.DataFrame({"x": written}), Y)
    one, other = (fitted.predict_proba(pd.DataFrame({"x": [cell]})) for cell in (alone, same))
    np.testing.assert_array_equal(one, other)


@pytest.mark.parametrize(
    ("written", "new", "message"),
    [
        ([f"{n} kg" for n in LEVEL], "12 lb", "held numbers in kg in fit, but now holds '12 lb'"),
        (DAYS.strftime("%d/%m/%Y"), "01/31/2021", "held dates in fit, but now holds '01/31/2021'"),
        (["01/02/2024", "03/02/2024"] * 45, None, "could have the day or the month first"),
        (["01/15/40", "12/25/05"] * 45, None, "'01/15/40' could be in either century"),
        (["1,200", "950"] * 45, None, "'1,200' could have decimals or thousands"),
    ],
)
def test_a_cell_with_no_one_meaning_is_refused_by_name(written, new, message):
    with pytest.raises(ValueError, match=f"Column 'x'.*{message}"):
        SandwichClassifier().fit(pd.DataFrame({"x": written}), Y).predict(
            pd.DataFrame({"x": [new]})
        )


def test_identifiers_are_named_and_numbers_that_may_matter_are_kept():
    table = pd.DataFrame(
        {
            "PATIENTID": 100_000 + LEVEL.cumsum(),
            "notes": [f"seen on day {n} of the stay" for n in range(90)],
            "year": np.arange(1930, 2020),
            "shop_id": np.arange(90) % 30,
            "LIPID": RNG.permutation(400)[:90],
        }
    )
    with pytest.warns(UserWarning, match=r"'PATIENTID' \(identifier\), 'notes' \(free text\)\."):
        fitted = SandwichClassifier().fit(table, Y)
    assert fitted.left_out_ == {"PATIENTID": "identifier", "notes": "free text"}


@pytest.mark.parametrize("library", ["arrow", "pandas on arrow", "polars"])
def test_other_tables_keep_their_categories_and_times(library):
    frame = pd.DataFrame(
        {
            "shop": pd.Categorical((1000 + 37 * (LEVEL % 7)).astype(str)),
            "day": DAYS.date,
            "seen": DAYS.tz_localize("UTC").tz_convert("Asia/Tokyo"),
            "wait": pd.to_timedelta(LEVEL % 50, "min"),
            "hour": (pd.Timestamp(0) + pd.to_timedelta(LEVEL % 90, "min")).time,
            "count": pd.array([None, *LEVEL[1:] % 11]),
        }
    )
    table = pa.table(frame).replace_schema_metadata()
    if library == "polars":
        table = pytest.importorskip("polars").from_arrow(table)
    elif library == "pandas on arrow":
        table = table.to_pandas(types_mapper=pd.ArrowDtype)
    np.testing.assert_allclose(probabilities(table), probabilities(frame), atol=1e-5)
    assert list(SandwichClassifier().fit(table, Y).feature_names_in_) == list(frame)


@pytest.mark.parametrize("slip", ["Légère", "légère ", "légère.", "le\u0301ge\u0300re"])
def test_labels_that_are_nearly_the_same_are_pointed_out(slip):
    with pytest.warns(UserWarning, match="count as two classes"):
        SandwichClassifier().fit(LEVEL[:, None], [slip, *np.where(Y, "légère", "grave")[1:]])


def test_events_that_share_their_features_keep_their_base_rate():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 4))[rng.integers(0, 100, 1000)]
    y = rng.random(1000) < 0.1
    assert SandwichClassifier().fit(x, y).predict_proba(x)[:, 1].mean() == pytest.approx(
        0.1, abs=0.03
    )


@pytest.mark.parametrize(
    "column", [np.where(Y, "+", "-"), pd.Categorical(np.where(Y, "none", "missing"))]
)
def test_a_category_that_looks_like_a_gap_stays_one_in_a_single_row(column):
    table = pd.DataFrame({"x": column})
    fitted, row = SandwichClassifier().fit(table, Y), Y.argmin()
    alone = fitted.predict_proba(table[row : row + 1].astype(str))
    np.testing.assert_allclose(alone[0], fitted.predict_proba(table)[row], atol=1e-5)
    assert alone[0, 0] > 0.9
