"""`predict`, from files to a file."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from dagzoo import ConfigError
from prior_search.cli import app
from sandwich import SandwichRegressor
from sandwich.checkpoint import PRETRAINED

LABELS = ["=1+1", "-2", "Größe", "YES"]


@pytest.fixture(autouse=True)
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    size = rng.uniform(0, 4, 160).round(3)
    frame = pd.DataFrame({"id": range(160), "size": size, "town": rng.choice([*"abc"], 160)})
    frame["kind"] = np.array(LABELS)[size.astype(int)]
    frame["price"] = (100 * size + rng.normal(0, 10, 160)).round(2)
    frame[:120].drop(columns="price").to_csv("kinds.csv", index=False)
    frame[:120].drop(columns="kind").to_csv("prices.csv", index=False)
    frame[120:][["town", "size"]].to_csv("new.csv", index=False)
    return frame


def predict(words):
    return CliRunner().invoke(app, ["predict", *words.split()], catch_exceptions=False)


def printed(words):
    return pd.read_csv(io.BytesIO(predict(words).stdout_bytes))


def test_classes_come_in_the_files_order_and_stay_text(cli, rows):
    done = cli("predict", "--train", "kinds.csv:kind", "new.csv", "-o", "out.csv")
    assert "'id' (identifier)" in done.stderr
    found = pd.read_csv("out.csv")
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbfprediction")
    assert {*found.prediction} == {"'=1+1", "-2", "Größe", "YES"}
    assert np.mean(found.prediction.str.lstrip("'") == rows.kind[120:].to_numpy()) > 0.9
    assert found[[f"probability of {name}" for name in LABELS]].sum(axis=1).round(5).eq(1).all()
    assert found.row.tolist() == list(range(2, 42))
    predict("--train kinds.csv:kind new.csv -o out.parquet")
    assert {*pd.read_parquet("out.parquet").prediction} == {*LABELS}


def test_numbers_are_the_regressors_however_the_files_were_saved(rows):
    model = SandwichRegressor().fit(rows[["size", "town"]][:120], rows.price[:120])
    new = rows[["size", "town"]][120:]
    wanted = np.column_stack([model.predict(new), model.predict_quantiles(new, [0.1])])
    rows[:121].drop(columns="kind").assign(price=rows.price[:120]).to_csv(
        "de.csv", sep=";", decimal=","
    )
    text = rows[120:].rename(columns=str.upper).to_csv(sep=";", decimal=",", index=False)
    Path("neu.csv").write_text(f"Export\n\n{text}", "utf-16")
    for files in ("prices.csv:price new.csv", "de.csv:price neu.csv"):
        found = printed(f"--quantile 0.1 --train {files}")
        np.testing.assert_allclose(found[["prediction", "quantile 0.1"]], wanted, atol=0.01)


def test_the_model_or_the_option_decides_whether_a_rating_is_a_number(rows):
    rows[["size"]].assign(stars=rows["size"].astype(int)).to_csv("stars.csv", index=False)
    words = "--train stars.csv:stars new.csv"
    assert "probability of 3" in printed(words)
    for option in ("--task regression", f"--model {PRETRAINED['regression']}"):
        assert "quantile 0.95" in printed(f"{words} {option}")


@pytest.mark.parametrize(
    ("words", "new", "message"),
    [
        ("prices.csv:cost", None, "has no column 'cost'"),
        ("prices.csv:price", "size,city\n1,a\n", r"new\.csv has no column 'town'"),
        ("prices.csv:price", "size,town\n1,a\nbig,b\n", r"new\.csv: Column 'size'.*'big'"),
        ("prices.csv:price", "size,town\n", "no rows to predict"),
        ("kinds.csv:town --task regression", None, "column 'town'.*not a number"),
        ("prices.csv:price -o prices.csv", None, "left as it is"),
        ("prices.csv:price --model absent", None, "Cannot read absent"),
    ],
)
def test_a_fault_is_named_and_nothing_is_lost(words, new, message):
    before = Path("prices.csv").read_bytes()
    if new:
        Path("new.csv").write_text(new)
    with pytest.raises(ConfigError, match=message):
        predict(f"new.csv --train {words}")
    assert Path("prices.csv").read_bytes() == before


def test_each_file_has_its_own_decimal_mark():
    wanted = printed("--train prices.csv:price new.csv")
    new = pd.read_csv("new.csv")
    new.to_csv("short.csv", sep=";", decimal=",", index=False)
    assert printed("--train prices.csv:price short.csv").equals(wanted)
    new[new["size"] > 1].to_csv("long.csv", sep=";", decimal=",", float_format="%.3f", index=False)
    with pytest.raises(ConfigError, match=r"long\.csv, column 'size'.*--decimal"):
        predict("--train prices.csv:price long.csv")
