"""A study folder as release 0.1.0 wrote it. It must open, whole, in every later one."""

import shutil
from pathlib import Path

import optuna
import pytest

from prior_search import load_prior, rerun_trial, run_study, show_study, write_report
from prior_search.record.folder import sqlite_url

RECORDED = pytest.approx([0.2175, 0.2224, 0.2178, 0.2237], abs=1e-4)
VERDICT = "trial 3 against the reference: J +0.0139 [-0.1230, +0.1507]"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).parent / "released/format-1", tmp_path / "study")


def test_its_results_and_its_prior_are_read(folder):
    ranking = show_study(folder)
    assert [trial.result.J for trial in ranking.trials] == RECORDED
    assert ranking.confirmed
    assert VERDICT in ranking.confirmation.sentence
    best = load_prior(folder / "best_prior.yaml")
    assert best.layout.edge_bias == ranking.trials[3].params["layout.edge_bias"]
    assert "+0.0139" in write_report(folder).read_text("utf-8")


def test_its_trials_run_again(folder, scheduler):
    recorded, again = rerun_trial(folder, scheduler=scheduler)
    # Another processor rounds differently.
    assert again.scores == pytest.approx(recorded.scores, abs=0.01)


def test_it_carries_on_with_its_stores_and_its_stored_models(folder, scheduler, mlflow_runs):
    for path in [folder / "confirmation.json", *folder.glob("confirmation/*/*/test.parquet")]:
        path.unlink()
    judged = run_study(folder, scheduler=scheduler, quiet=True).confirmation.comparison
    assert judged.J.value == pytest.approx(0.0139, abs=1e-3)

    before = {path.name for path in (folder / "artifacts").iterdir()}
    unconfirmed = {"confirmation.finalists": 0}
    run_study(folder, trials=5, overrides=unconfirmed, scheduler=scheduler, quiet=True)
    *old, _ = optuna.load_study(study_name="smoke", storage=sqlite_url(folder / "optuna.db")).trials
    assert [trial.value for trial in old] == RECORDED
    *old, _ = mlflow_runs(folder)[1]
    assert [run.data.metrics["J"] for run in old] == RECORDED
    assert {run.info.run_id for run in old} < before
