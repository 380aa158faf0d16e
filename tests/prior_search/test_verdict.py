"""What qualifies a verdict reaches the terminal, the JSON, MLflow and the report."""

import json
import shutil
from pathlib import Path

import pytest
from rich.console import Console
from sklearn.datasets import load_iris

from dagzoo import ConfigError
from prior_search import run_study, show_study, write_report
from prior_search.cli.summary import print_comparison
from prior_search.record.folder import StudyFolder
from prior_search.tracking.runs import confirmation_run


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).parent / "released/format-1", tmp_path / "study")


def outputs(folder):
    confirmation, console = show_study(folder).confirmation, Console(record=True, width=400)
    print_comparison(console, confirmation)
    metrics = confirmation_run(confirmation, StudyFolder(folder), 0).metrics
    page = write_report(folder).read_text("utf-8")
    return console.export_text(), page, confirmation.to_json(), metrics


@pytest.mark.parametrize(("low", "verdict"), [(-0.1, "no clear gain"), (0.001, "gain")])
def test_a_clearly_worse_log_loss_and_the_tables_won_are_told_everywhere(folder, low, verdict):
    stored = json.loads((folder / "confirmation.json").read_text())
    stored["comparison"]["J"]["low"] = low
    stored["comparison"] |= {
        "relative_log_loss": {"value": 0.11, "low": 0.05, "high": 0.17},
        "median_relative_log_loss": 0.08,
        "share_won": 0.25,
    }
    (folder / "confirmation.json").write_text(json.dumps(stored))
    terminal, page, data, metrics = outputs(folder)
    assert f"Verdict: {verdict}. But log loss is clearly worse, by 11.0%." in terminal
    assert "but log loss is clearly worse, by 11.0%" in page.partition("</h2>")[0]
    assert 'id="verdict" class="unclear"' in page
    for text in (terminal, page):
        assert "lower on 25% of the" in text and "+8.0% on the median one" in text
    assert data["caveat"] == "log loss is clearly worse, by 11.0%"
    assert data["comparison"]["share_won"] == metrics["difference/share_won"] == 0.25
    assert metrics["difference/median_relative_log_loss"] == 0.08


def test_a_confirmation_that_lacks_them_says_nothing_of_them(folder):
    terminal, page, data, metrics = outputs(folder)
    assert "median one" not in terminal + page and "difference/share_won" not in metrics
    assert data["caveat"] is data["comparison"]["share_won"] is None


def test_a_weight_on_a_family_that_no_table_fits_is_refused_before_any_training(tmp_path):
    settings = {"suite.families": ["own", "wide"], "objective.weights": {"wide": 2}}
    tables = [(load_iris(as_frame=True).frame, "target")]
    with pytest.raises(ConfigError, match=r"weights\.wide: the suite has no such family"):
        run_study("smoke", tmp_path / "study", tables=tables, overrides=settings)
    assert not (tmp_path / "study").exists()
