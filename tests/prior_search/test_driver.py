"""Studies that go wrong, bring their own model, or bring their own tables."""

import sys

import numpy as np
import pandas as pd
import pytest

from dagzoo import ConfigError
from prior_search import rerun_trial, run_study, show_study
from prior_search.driver import PATIENCE

OWN_MODEL = """
import torch

class Frequencies(torch.nn.Module):
    def __init__(self, most_columns):
        super().__init__()
        self.scale, self.most_columns = torch.nn.Parameter(torch.zeros(())), most_columns

    def forward(self, batch):
        if self.training and batch.columns.shape[1] > self.most_columns:
            raise RuntimeError("too wide")
        classes = torch.arange(batch.classes.shape[1])
        counts = (batch.y_train[:, :, None] == classes).sum(1, keepdim=True)
        return (self.scale * counts.log1p()).expand(-1, batch.x_test.shape[1], -1)
"""


@pytest.fixture
def run(scheduler, tmp_path):
    def run(trials, settings, **options):
        overrides = {"training.cells": 5000, "confirmation.finalists": 0, **settings}
        options |= {"trials": trials, "overrides": overrides, "scheduler": scheduler}
        return run_study("smoke", tmp_path / "study", **options)

    return run


def test_an_own_model_trains_and_its_faults_are_told_apart(run, tmp_path, monkeypatch, mlflow_runs):
    settings = {
        "model": {"factory": "own_model:Frequencies", "options": {"most_columns": 8}},
        "space": {"observation.features": {"choices": [[3, 8], [20, 20]]}},
        "sampler": "random",
    }
    # A module that is missing says nothing about φ, so no trial is spent on it.
    with pytest.raises(ConfigError, match=r"Trial 0 could not run.*own_modle"):
        run(6, {"model.factory": "own_modle:Frequencies", "suite.seed": 1})
    assert not show_study(tmp_path / "study").trials
    # With no trial to be ranked against, the settings can be mended in the same folder.
    (tmp_path / "own_model.py").write_text(OWN_MODEL)
    monkeypatch.syspath_prepend(tmp_path)
    trials = run(6, settings).trials
    wide = [trial.params["observation.features"] == [20, 20] for trial in trials]
    assert 0 < sum(wide) < 5
    assert [trial.reason for trial in trials] == [
        "RuntimeError: too wide" if is_wide else None for is_wide in wide
    ]
    assert trials[0].result.families["numeric"].roc_auc == 0.5  # it ignores the columns
    failed = wide.index(True)
    assert "own_model.py" in (tmp_path / f"study/trials/000{failed}/traceback.txt").read_text()
    logged = mlflow_runs(tmp_path / "study")[1][failed]
    assert (logged.info.status, logged.data.tags["reason"]) == ("FAILED", "RuntimeError: too wide")
    del sys.modules["own_model"]
    assert show_study(tmp_path / "study", {"objective.lambda_cal": 1}).best
    assert "own_model" not in sys.modules


def test_a_study_whose_every_trial_fails_stops_and_says_why(run, tmp_path, monkeypatch):
    (tmp_path / "blown_up.py").write_text(OWN_MODEL.replace("zeros(())", "tensor(torch.nan)"))
    monkeypatch.syspath_prepend(tmp_path)
    model = {"factory": "blown_up:Frequencies", "options": {"most_columns": 99}}
    with pytest.raises(ConfigError, match=rf"Every one of {PATIENCE} trials failed.*\n.*diverged"):
        run(50, {"model": model})
    ranking = show_study(tmp_path / "study")
    assert [trial.state for trial in ranking.trials] == ["FAIL"] * PATIENCE
    assert ranking.best is None
    assert not (tmp_path / "study" / "best_prior.yaml").exists()


def test_own_files_and_frames_are_read_kept_and_checked(run, tmp_path, capsys, scheduler):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=400), 7: rng.choice(["x", "y", "z"], 400)})
    frame["label"] = np.where(frame["a"] + rng.normal(size=400) > 0, "up", "down")
    table = frame.rename(columns={"a": "[bold]b"}).assign(c=rng.normal(size=400))
    table.to_csv(tmp_path / "t.csv", index=False)
    settings = {"suite.families": ["own", "missing"]}

    with pytest.raises(ConfigError, match="labl"):
        run(1, settings, tables=[f"{tmp_path / 't.csv'}:labl"])
    assert not (tmp_path / "study").exists()

    frame["mixed"] = [1, "two", None, 2.5] * 100
    frame = frame.set_index(pd.Index(rng.normal(size=400), name="a"))  # a second column "a"
    ranking = run(1, settings, tables=[f"{tmp_path / 't.csv'}:label", (frame, "label")])
    assert "400 rows" in capsys.readouterr().err
    assert list(ranking.best.result.families) == ["own", "missing"]
    recorded, again = rerun_trial(tmp_path / "study", scheduler=scheduler)
    assert again.result == recorded.result

    table.iloc[1:].to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(ConfigError, match=r"table t\S*: changed"):
        run_study(tmp_path / "study", trials=2, scheduler=scheduler)
