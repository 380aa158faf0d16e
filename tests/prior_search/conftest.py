import os
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import sync_playwright

import objectives
from objectives import FamilyResult
from objectives.scoring.result import combine
from prior_search.record.folder import sqlite_url
from prior_search.record.results import SeedRecord, Trial
from prior_search.tracking.mirror import ENVIRONMENT


@pytest.fixture(scope="session")
def cli():
    """Runs the real program in a process of its own."""

    def run(*arguments, cwd=None, fails=False):
        command = [sys.executable, "-m", "prior_search", *map(str, arguments)]
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=280)
        assert (done.returncode != 0) == fails, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="module")
def scheduler():
    """A real scheduler with one worker, in this process so that torch is imported only once."""
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed.")
    flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture(scope="session")
def make_trial():
    """A trial whose J is `perf` less half of `cal`, or that failed if `perf` is None."""

    def make(number, params, perf, cal=0.0):
        common = {"number": number, "params": params, "started": 0, "finished": 1}
        if perf is None:
            return Trial(**common, reason="diverged")
        family = FamilyResult(
            **dict.fromkeys(["stab", "regret", "log_loss", "brier", "roc_auc", "accuracy"], 0),
            perf=perf,
            cal=cal,
            perf_by_seed=(perf, perf),
            cal_by_seed=(cal, cal),
            baseline_skill={"forest": 0, "logistic": 0},
            baseline_log_loss={"forest": 1, "logistic": 1},
        )
        result = combine({"numeric": family}, "suite", objectives.Objective(), "log_loss")
        record = SeedRecord(
            seed=0, clipped_share=0, generate_seconds=1, train_seconds=1, score_seconds=1
        )
        return Trial(**common, result=result, seeds=(record,))

    return make


@pytest.fixture(scope="session")
def mlflow_runs():
    """A plain MLflow client on a study folder, and its runs in the order of their trials."""
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    from mlflow import MlflowClient

    def read(folder):
        client = MlflowClient(sqlite_url(folder / "mlflow.db"))
        (experiment,) = [found for found in client.search_experiments() if found.name != "Default"]
        runs = client.search_runs([experiment.experiment_id])
        runs = [run for run in runs if "trial" in run.data.tags]
        return client, sorted(runs, key=lambda run: int(run.data.tags["trial"]))

    return read
