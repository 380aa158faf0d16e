"""A metric is added in one place, and nothing outside a lane assumes classes."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge

import objectives
from dagzoo import Task
from objectives import Episode, Objective, Result
from objectives.scoring.classification import CLASSIFICATION
from objectives.scoring.lane import Lane
from objectives.scoring.metrics import mean_by
from prior_search.record.folder import StudyFolder
from prior_search.record.results import Ranking, Trial
from prior_search.settings.loading import load_study
from prior_search.tracking.runs import trial_run

OBJECTIVE = Objective(lambda_stab=0)


@pytest.fixture
def episodes(tmp_path, monkeypatch):
    monkeypatch.setenv("PRIOR_SEARCH_CACHE", str(tmp_path / "cache"))
    x = np.random.default_rng(0).normal(size=(2, 40, 1)).astype(np.float32)
    y = (x[..., 0] > 0).astype(np.int64)
    return [
        Episode("numeric", f"table {i}", Task(x[i, :20], y[i, :20], x[i, 20:], y[i, 20:], ("num",)))
        for i in range(2)
    ]


def guess(tasks):
    return [np.tile([0.75, 0.25], (len(task.x_test), 1)) for task in tasks]


def add_metric(monkeypatch):
    monkeypatch.setitem(CLASSIFICATION.metrics, "sure", lambda p: mean_by(p.owner, p.confidence))


def test_a_new_metric_reaches_the_files_the_json_and_mlflow(episodes, tmp_path, monkeypatch):
    old_baselines = objectives.score_baselines(episodes)
    add_metric(monkeypatch)
    scores = objectives.score(guess, episodes)
    result = objectives.evaluate(scores, old_baselines, OBJECTIVE)
    objectives.write_scores(tmp_path / "scores.parquet", scores)
    written = Trial(number=1, params={}, result=result, started=0, finished=1).model_dump_json()
    trial = Trial.model_validate_json(written)

    assert list(objectives.read_scores(tmp_path / "scores.parquet")["sure"]) == [0.75, 0.75]
    assert trial.result.families["numeric"].sure == 0.75
    assert objectives.reweigh(trial.result, OBJECTIVE) == result
    assert "sure" in objectives.score_baselines(episodes)
    monkeypatch.setattr(Trial, "breaches", lambda *_: [])  # this trial trained nothing
    shown = json.dumps(Ranking(tmp_path, "study", OBJECTIVE, (trial,)).to_json())
    assert json.loads(shown)["trials"][0]["families"]["numeric"]["sure"] == 0.75
    run = trial_run(trial, load_study("smoke"), StudyFolder(tmp_path))
    assert run.metrics["numeric/sure"] == 0.75


def test_scores_from_before_a_metric_was_added_give_the_same_result(episodes, monkeypatch):
    baselines = objectives.score_baselines(episodes)
    old = [objectives.score(guess, episodes, seed=seed) for seed in (0, 1)]
    before = objectives.evaluate(pd.concat(old), baselines, OBJECTIVE)
    add_metric(monkeypatch)
    for second in (old[1], objectives.score(guess, episodes, seed=1)):
        assert objectives.evaluate(pd.concat([old[0], second]), baselines, OBJECTIVE) == before


def test_a_lane_without_classes_is_scored_and_ranked(episodes):
    def errors(given, episodes):
        return np.array([p - e.task.y_test for p, e in zip(given, episodes, strict=True)])

    lane = Lane(
        check=errors,
        metrics={
            "mae": lambda error: abs(error).mean(axis=1),
            "fit": lambda error: 1 - abs(error).mean(axis=1),
            "bias": lambda error: abs(error.mean(axis=1)),
        },
        details={},
        loss="mae",
        perf="fit",
        cal="bias",
        episode_cal="bias",
        baselines=lambda: {"mean": DummyRegressor(), "ridge": Ridge(), "tight": Ridge(1e-9)},
        predict=lambda regressor, x: regressor.predict(x),
    )
    tasks = [
        replace(e.task, y_train=e.task.x_train[:, 0], y_test=e.task.x_test[:, 0]) for e in episodes
    ]
    numeric = [replace(e, task=task) for e, task in zip(episodes, tasks, strict=True)]
    scores = objectives.score(lambda ts: [t.x_test[:, 0] + 0.2 for t in ts], numeric, lane=lane)
    result = objectives.evaluate(scores, objectives.score_baselines(numeric, lane), OBJECTIVE, lane)
    assert [result.loss, result.mae, result.J] == pytest.approx([0.2, 0.2, 0.8 - 0.1 - 0.05], 1e-5)
    assert result.baseline_loss["tight"] == pytest.approx(0, abs=1e-6)
    assert Result.model_validate_json(result.model_dump_json()) == result
