import datetime as dt
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from sandwich import SandwichClassifier
from sandwich.checkpoint import PRETRAINED

Y = np.arange(60) % 2
LEVEL = Y * 100 + np.arange(60) // 2  # tells the classes apart, and never repeats
DAYS = pd.Series(pd.to_datetime("2024-01-01") + pd.to_timedelta(LEVEL, "D"))
WORDS = pd.Series(np.array(["no", "yes"])[Y])
COLUMNS = {
    "text": WORDS,
    "object": WORDS.astype(object),
    "mixed": pd.Series([[1, "one"][label] for label in Y]),
    "category": WORDS.astype("category"),
    "numbered category": pd.Series(Y).astype("category"),
    "ordered": pd.Series(pd.cut(LEVEL, 8)),
    "bool": pd.Series(Y == 1),
    "nullable bool": pd.Series(Y == 1, dtype="boolean"),
    "nullable int": pd.Series(LEVEL, dtype="Int64"),
    "arrow": pd.Series(LEVEL, dtype="int64[pyarrow]"),
    "decimal": pd.Series([Decimal(int(value)) for value in LEVEL]),
    "numbers as text": pd.Series(LEVEL / 7).astype(str),
    "marks among numbers": pd.Series(LEVEL).astype(str).mask(LEVEL % 100 == 5, " ?"),
    "dates as text": DAYS.astype(str),
    "time of day": pd.Series([dt.time(*divmod(int(minute), 60)) for minute in LEVEL]),
    "large offset": pd.Series(1e12 + LEVEL),
    "huge": pd.Series(LEVEL * 1e300),
    "infinite": pd.Series(np.where(Y, np.inf, LEVEL)),
    "datetime": DAYS,
    "zoned": DAYS.dt.tz_localize("Asia/Tokyo"),
    "date": pd.Series([dt.date(1500, 1, 1) + dt.timedelta(int(day)) for day in LEVEL]),
    "old dates as text": pd.Series([f"{1500 + day}-03-01" for day in LEVEL]),
    "numpy text": pd.Series(list(np.array(["no", "yes"])[Y]), dtype=object),
    "numpy text of numbers": pd.Series(list(LEVEL.astype(str)), dtype=object),
    "none or some": pd.Series(np.array(["None", "Stone"])[Y]),
    "scale from none": pd.Series(pd.Categorical.from_codes(Y, ["none", "mild"], ordered=True)),
    "quarters": pd.Series(pd.period_range("1990", periods=130, freq="Q")[LEVEL]),
    "period": DAYS.dt.to_period("D"),
    "timedelta": DAYS - DAYS[0],
    "present or not": pd.Series(np.where(Y, 1.0, np.nan)),
}


def probabilities(x_train, x_test, y=Y):
    return SandwichClassifier().fit(x_train, y).predict_proba(x_test)


@pytest.fixture
def noisy():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"a": Y + rng.normal(size=60), "b": rng.choice(list("xyz"), 60)})


@parametrize_with_checks([SandwichClassifier()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_the_shipped_model_is_small_and_beats_a_forest():
    assert PRETRAINED["classification"].stat().st_size <= 2_000_000
    x, y = load_breast_cancer(return_X_y=True)
    ours, forest = (
        cross_val_score(model, x[::3], y[::3], scoring="neg_log_loss", cv=3).mean()
        for model in (SandwichClassifier(), RandomForestClassifier(random_state=0))
    )
    assert ours > forest


@pytest.mark.parametrize("kind", COLUMNS)
def test_each_kind_of_column_is_read(kind):
    table = COLUMNS[kind].to_frame("x")
    if kind != "present or not":
        table["x"] = table["x"].mask(table.index == 7)
    classifier = SandwichClassifier().fit(table[:48], Y[:48])
    assert (classifier.predict(table[48:]) == Y[48:]).all()
    for empty in (None, np.nan, pd.NA, pd.NaT):
        assert classifier.predict_proba(pd.DataFrame({"x": [empty]})).sum() == pytest.approx(1)


def test_arrays_lists_and_frames_agree(noisy):
    wanted = probabilities(noisy, noisy)
    for x in (noisy.to_numpy(), noisy.to_numpy().tolist(), noisy.to_numpy().astype(str)):
        np.testing.assert_allclose(probabilities(x, x), wanted, atol=1e-5)


def test_the_order_of_rows_and_of_categories_does_not_matter(noisy):
    declared = noisy.astype({"b": pd.CategoricalDtype(list("zwyx"))})
    np.testing.assert_allclose(
        probabilities(declared[::-1], noisy, Y[::-1]), probabilities(noisy, declared), atol=1e-4
    )


@pytest.mark.parametrize("useless", [np.nan, None, 3, "same", [f"id{row}" for row in range(60)]])
def test_a_column_that_says_nothing_in_training_is_ignored(noisy, useless):
    with pytest.warns(UserWarning, match=r"left out: 'c' \((empty|constant|identifier)\)"):
        found = probabilities(noisy.assign(c=useless), noisy.assign(c=WORDS))
    np.testing.assert_array_equal(found, probabilities(noisy, noisy))


def test_a_category_typed_in_another_way_is_the_known_one_unless_two_could_be_meant():
    def chances(known, new):
        x = pd.DataFrame({"town": np.resize(known, 60)})
        fitted = SandwichClassifier().fit(x, x.town == known[0])
        return fitted.predict_proba(pd.DataFrame({"town": new}))[:, 1]

    exact, *typed, unseen = chances(["Ulm", "Bonn"], ["Ulm", "ULM", "Ulm.", "Kiel"])
    assert typed == pytest.approx([exact] * 2, abs=1e-5) and unseen < exact - 0.1
    ambiguous, unseen = chances(["AA", "Aa"], ["aa", "Kiel"])
    assert ambiguous == pytest.approx(unseen, abs=1e-5)


def test_an_unseen_category_is_taken_for_no_seen_one():
    seen, unseen = np.split(probabilities(WORDS.to_frame(), [["no"], ["yes"], ["?"]])[:, 1], [2])
    assert seen[0] + 0.1 < unseen[0] < seen[1] - 0.1


def test_a_label_is_the_same_as_text_and_as_a_number():
    codes = pd.DataFrame({"x": ["X", "2", *np.where(Y, "2", "1")[2:]]})
    wanted = probabilities(codes, pd.DataFrame({"x": ["1", "2"]}))
    assert wanted.argmax(1).tolist() == [0, 1]
    for same in ([1, 2], [1.0, 2.0]):
        np.testing.assert_array_equal(probabilities(codes, pd.DataFrame({"x": same})), wanted)
    assert probabilities(Y[:, None] == 1, [[0.0], [1.0]]).argmax(1).tolist() == [0, 1]


def test_counts_of_coarse_rows_add_confidence():
    coarse = np.arange(120)[:, None] % 6
    mostly = (coarse[:, 0] % 2) ^ (np.arange(120) < 12)
    assert probabilities(coarse, [[1]], mostly)[0, 1] > 0.75


def test_the_callers_default_dtype_does_not_matter(noisy):
    wanted = probabilities(noisy, noisy)
    torch.set_default_dtype(torch.float64)
    try:
        np.testing.assert_array_equal(probabilities(noisy, noisy), wanted)
    finally:
        torch.set_default_dtype(torch.float32)


def test_constant_features_give_the_class_shares():
    found = probabilities(np.ones((4, 3)), [[1, 2, 3]], ["b", "a", "b", "b"])
    np.testing.assert_allclose(found, [[0.25, 0.75]])


def test_one_class(noisy):
    classifier = SandwichClassifier().fit(noisy, ["only"] * 60)
    assert classifier.predict(noisy[:1]).tolist() == ["only"]
    assert classifier.predict_proba(noisy[:1]).tolist() == [[1]]


@pytest.mark.parametrize("kind", ["text", "category", "ordered", "bool", "nullable bool"])
def test_labels_come_back_as_given(kind):
    labels = COLUMNS[kind]
    classifier = SandwichClassifier().fit(LEVEL[:, None], labels)
    assert classifier.predict(LEVEL[:2, None]).tolist() == labels[:2].tolist()


def test_bad_input_names_its_cause(noisy):
    with pytest.raises(ValueError, match="no label at row 1"):
        SandwichClassifier().fit(noisy[:3], ["a", None, "b"])
    with pytest.raises(ValueError, match="'a' held numbers in fit, but now holds 'low'"):
        probabilities(noisy, noisy.assign(a="low"))
    with pytest.raises(ValueError, match="'a' holds numbers, but also '<1'"):
        probabilities(noisy.assign(a=["<1", *range(59)]), noisy)
    with pytest.raises(ValueError, match="several types"):
        SandwichClassifier().fit(noisy[:2], pd.Series([1, "a"]))
    with pytest.raises(ValueError, match="feature names should match"):
        probabilities(noisy, noisy[["b", "a"]])


@pytest.mark.parametrize(
    ("shape", "classes", "message"),
    [
        ((500_001, 1), 2, "500,001 training rows"),
        ((4, 2001), 2, "2,001 training columns"),
        ((200_000, 200), 2, "40,000,000 training cells"),
        ((100_000, 1), 200, "row-class pairs"),
    ],
)
def test_limits(shape, classes, message):
    with pytest.raises(ValueError, match=message):
        SandwichClassifier().fit(np.zeros(shape, "f"), np.arange(shape[0]) % classes)


def test_a_checkpoint_of_the_first_release_keeps_its_limits_and_takes_counts(noisy):
    old = SandwichClassifier(Path(__file__).parent / "released/format-1.safetensors")
    assert old.fit(noisy, Y, 1 + 3 * Y).predict_proba(noisy)[:, 1].mean() > 0.55
    with pytest.raises(ValueError, match="only as small whole numbers"):
        old.fit(noisy, Y, 0.5 + Y)
    with pytest.raises(ValueError, match="50,001 training rows"):
        old.fit(np.zeros((50_001, 1)), np.arange(50_001) % 2)
