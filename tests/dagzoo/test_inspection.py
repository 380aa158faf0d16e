"""The page that draws a prior."""

import re

import numpy as np
import pytest

from dagzoo import ConfigError, Prior, Task
from prior_search.inspection import page, write_inspection
from prior_search.inspection.measures import MEANINGS, measure

ROWS = {"train_rows": 40, "test_rows": 10}


@pytest.fixture(autouse=True)
def few_tasks(monkeypatch):
    monkeypatch.setattr(page, "TASKS", 12)


def test_measures_of_a_known_table():
    y = np.repeat([0, 1], [30, 10])
    x = np.float32([10 * y, y, np.where(np.arange(40) < 4, np.nan, 1)]).T
    assert measure(Task(x, y, x, y, ("num", "cat", "cat"))) == pytest.approx(
        {
            "Neighbour skill": 1 - 1 / 64,
            "Columns": 3,
            "Categorical share": 2 / 3,
            "Classes": 2,
            "Largest class": 0.75,
            "Missing cells": 4 / 120,
            "Correlation": 1 / 3,
            "Skew": 0.5 / np.sqrt(0.25 * 0.75),
            "Distinct values": 2 / 40,
        }
    )


def test_the_page_is_offline_whole_and_keeps_a_name_as_text(tmp_path):
    prior = Prior(task=ROWS, observation={"features": [2, 6], "missing_rate": 0.25})
    write_inspection(prior, tmp_path / "new" / "prior.html", name="<script>x</script>")
    html = (tmp_path / "new" / "prior.html").read_text("utf-8")
    assert "<h1>Prior: &lt;script&gt;x&lt;/script&gt;</h1>" in html
    assert not re.search(r"<script|https?:|src=|\bnan\b", html)
    absent = [statistic for statistic in MEANINGS if f"<b>{statistic}</b>" not in html]
    assert absent == ["Target's skew", "Distinct targets"]
    assert html.count("Graph and rows of task") == 8
    assert "<code>observation.missing_rate</code></td><td>0.25</td>" in html


def test_the_narrowest_regression_prior_can_be_drawn(tmp_path):
    prior = Prior(
        layout={"nodes": 1},
        observation={"features": 1, "categorical_share": 1, "missing_rate": 0.9},
        task={"kind": "regression", "train_rows": 4, "test_rows": 4},
    )
    write_inspection(prior, tmp_path / "prior.html")
    html = (tmp_path / "prior.html").read_text("utf-8")
    assert "numeric target" in html
    assert not re.search(r"<b>Classes|\bnan\b", html)


def test_a_folder_in_the_way_is_named(tmp_path):
    with pytest.raises(ConfigError, match="Cannot write"):
        write_inspection(Prior(task=ROWS, layout={"nodes": 1}), tmp_path)
