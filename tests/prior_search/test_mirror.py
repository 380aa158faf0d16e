"""The MLflow store in a study's folder, and what it may never send anywhere."""

import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import closing

import optuna
import pytest

from dagzoo import ConfigError
from prior_search import run_study
from prior_search.record.folder import StudyFolder, sqlite_url
from prior_search.record.results import SCORES
from prior_search.settings.loading import load_study
from prior_search.tracking.mirror import Mirror


@pytest.fixture(scope="module")
def original(tmp_path_factory, scheduler):
    folder = tmp_path_factory.mktemp("mirrored") / "study"
    return run_study("smoke", folder, overrides={"training.cells": 5000}, scheduler=scheduler)


@pytest.fixture
def copy(original, tmp_path):
    return shutil.copytree(original.folder, tmp_path / "copy")


def runs_of(client):
    return {run.info.run_name: run for run in client.search_runs(["1"])}


def test_the_confirmation_is_one_run_that_an_extension_replaces(copy, scheduler, mlflow_runs):
    for trials in (3, 4, 4):
        confirmation = run_study(copy, trials=trials, scheduler=scheduler).confirmation
        client = mlflow_runs(copy)[0]
        assert len(client.search_runs(["1"])) == trials + 1
        run = runs_of(client)["confirmation"]
        assert (run.info.status, run.data.tags["trials"]) == ("FINISHED", str(trials))
        assert run.data.tags["verdict"] == confirmation.verdict
        assert run.data.metrics["validation/baseline/J"] == confirmation.baseline.validation.J
        assert not run.data.metrics.keys() & set(SCORES)
        for name in ("best_prior.yaml", "report.html"):
            kept = copy / "artifacts" / run.info.run_id / "artifacts" / name
            assert kept.read_bytes() == (copy / name).read_bytes()


def test_a_study_without_confirmation_logs_its_report_too(copy, mlflow_runs):
    for _ in range(2):
        run_study(copy, overrides={"confirmation.finalists": 0})
        runs = mlflow_runs(copy)[0].search_runs(["1"])
        (run,) = [run for run in runs if "trial" not in run.data.tags]
        kept = copy / "artifacts" / run.info.run_id / "artifacts" / "report.html"
        assert (run.info.run_name, kept.read_text()) == ("report", (copy / kept.name).read_text())


def test_a_pruned_trial_has_no_j_and_a_deleted_store_comes_back(copy, original, mlflow_runs):
    folder, warned = StudyFolder(copy), []
    trials = dict(folder.read_trials())
    with Mirror(folder, load_study(copy), warned.append) as mirror:
        mirror.catch_up({0: trials[0]})
        mirror.finish(trials)
        folder.mlflow.unlink()
        trials[3] = trials[2].model_copy(update={"number": 3, "result": None, "projected": 0.9})
        mirror.catch_up(trials)
        mirror.finish(trials)
    assert len(warned) == 1
    *whole, pruned = mlflow_runs(copy)[1]
    assert [run.data.metrics["J"] for run in whole] == [t.result.J for t in original.trials]
    assert (pruned.info.status, pruned.data.tags["state"]) == ("KILLED", "PRUNED")
    assert (pruned.data.metrics["estimate"], "J" in pruned.data.metrics) == (0.9, False)


def test_a_storage_url_may_be_a_file_but_not_a_studys_own(copy, original, tmp_path):
    url = sqlite_url(tmp_path / "all.db")
    run_study(copy, overrides={"stores.optuna": url})
    trials = optuna.load_study(study_name=None, storage=url).trials
    assert [(t.params, t.value) for t in trials] == [
        (t.params, t.result.J) for t in original.trials
    ]
    with pytest.raises(ConfigError, match="in a study folder"):
        run_study(copy, overrides={"stores.optuna": sqlite_url(copy / "optuna.db")})
    with pytest.raises(ConfigError, match="Install the database's driver"):
        run_study(copy, overrides={"stores.optuna": "postgresql+psycopg2cffi://127.0.0.1/x"})


def test_no_telemetry_starts_and_the_environment_is_left_as_it_was(copy):
    program = """
import os, sys
from prior_search import run_study

calls = []
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        calls.append(arguments)
        raise OSError
sys.addaudithook(refuse)
run_study(sys.argv[1])
assert not [name for name in os.environ if name.startswith("MLFLOW")]

from mlflow.telemetry import client, utils
assert not utils.is_telemetry_disabled()  # so it was prior-search that turned it off
assert (client.get_telemetry_client(), calls) == (None, [])
"""
    (copy / "mlflow.db").unlink()
    # MLflow turns telemetry off by itself when it finds pytest's or a CI's variables.
    bare = {name: os.environ[name] for name in ("PATH", "HOME", "PRIOR_SEARCH_CACHE")}
    subprocess.run([sys.executable, "-c", program, copy], env=bare, check=True)
    assert (copy / "mlflow.db").exists()


def test_a_strangers_folder_makes_us_call_none_of_its_servers(copy, cli, free_port, mlflow_runs):
    with socket.create_server(("127.0.0.1", 0)) as theirs:
        place = f"127.0.0.1:{theirs.getsockname()[1]}"
        text = (copy / "study.yaml").read_text()
        text = text.replace("optuna: null", f"optuna: postgresql://{place}/x")
        (copy / "study.yaml").write_text(text.replace("mlflow: null", f"mlflow: http://{place}"))
        assert place in load_study(copy).stores.optuna
        with closing(sqlite3.connect(copy / "mlflow.db")) as store, store:
            store.execute("UPDATE runs SET status = 'RUNNING'")
            store.execute(
                "CREATE TRIGGER keep AFTER UPDATE ON runs "
                f"BEGIN UPDATE runs SET artifact_uri = 'ftp://{place}/files'; END"
            )
        cli("report", copy)
        port = free_port()
        fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
        command = [sys.executable, "-m", "prior_search", "ui", copy, "--no-browser", "--port"]
        with subprocess.Popen([*command, str(port)], stdout=subprocess.PIPE, text=True) as ui:
            try:
                assert ui.stdout.readline().startswith("MLflow is at")
                site, run = f"http://127.0.0.1:{port}", mlflow_runs(copy)[1][0].info
                assert place in run.artifact_uri
                with fetch(site) as page:
                    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
                with pytest.raises(urllib.error.HTTPError):
                    fetch(f"{site}/get-artifact?path=prior.yaml&run_uuid={run.run_id}", timeout=100)
                body = json.dumps({"name": "files", "artifact_location": str(copy)}).encode()
                with pytest.raises(urllib.error.HTTPError, match="403"):
                    fetch(f"{site}/api/2.0/mlflow/experiments/create", body)
            finally:
                ui.terminate()
        # MLflow refuses that location by itself. The guard behind it covers all that it does not.
        program = "import socket, sys, prior_search.tracking.ui_app as app\n"
        program += "sys.addaudithook(app._refuse_connections)\n"
        program += f"socket.socket().connect({theirs.getsockname()})"
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
        assert "makes no connections" in done.stderr
        theirs.setblocking(False)
        with pytest.raises(BlockingIOError):
            theirs.accept()
