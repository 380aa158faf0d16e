"""A real PostgreSQL and a real `mlflow server`, both on loopback and both behind a password."""

import base64
import http.client
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import optuna
import pytest

from dagzoo import ConfigError
from prior_search import run_study
from prior_search.record.folder import StudyFolder
from prior_search.settings.loading import load_study
from prior_search.tracking import mirror
from prior_search.tracking.mirror import ENVIRONMENT, Mirror
from prior_search.tracking.ui import SERVER_ENVIRONMENT

PASSWORD, ESCAPED = "hun@ter/2-xyzzy", "hun%40ter%2F2-xyzzy"


@pytest.fixture(scope="module")
def postgres(free_port):
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not (initdb := shutil.which("initdb") or (debian and debian[-1])):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed.")
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as home:
        Path(home, "password").write_text(PASSWORD)
        for path in [home, Path(home, "password")] if user else []:
            shutil.chown(path, user)

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=home, user=user, check=True, stdout=subprocess.DEVNULL)

        port = free_port()
        options = f"-h 127.0.0.1 -p {port} -k '' -F"
        server = SimpleNamespace(
            url=f"postgresql://me:{ESCAPED}@127.0.0.1:{port}/postgres",
            start=lambda: run("pg_ctl", "start", "--log", "log", "-o", options),
            stop=lambda: run("pg_ctl", "stop", "--mode", "fast"),
        )
        run("initdb", "-U", "me", "--pwfile", "password", "-A", "scram-sha-256", "--no-sync")
        server.start()
        yield server
        server.stop()


class Gate(BaseHTTPRequestHandler):
    """A proxy that asks for a password, as teams put before MLflow. It can be made to fail."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.answers.wait()
        login = "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()
        status, data = 503 if self.server.down else 401, b""
        if self.headers.get("Authorization") == login and not self.server.down:
            with closing(http.client.HTTPConnection("127.0.0.1", self.server.behind)) as server:
                server.request(self.command, self.path, body, self.headers)
                answer = server.getresponse()
                status, data = answer.status, answer.read()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def tracking(tmp_path_factory, free_port, wait_until, mlflow_runs):
    from mlflow import MlflowClient

    from prior_search.tracking.ui import _is_listening

    home, port = tmp_path_factory.mktemp("mlflow"), free_port()
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--backend-store-uri", "sqlite:///server.db", "--workers", "1"]
    environment = os.environ | ENVIRONMENT | SERVER_ENVIRONMENT
    with (
        subprocess.Popen(command, cwd=home, env=environment, start_new_session=True) as server,
        ThreadingHTTPServer(("127.0.0.1", 0), Gate) as gate,
    ):
        try:
            gate.behind, gate.down, gate.answers, gate.home = port, False, threading.Event(), home
            gate.answers.set()
            gate.url = f"http://me:{PASSWORD}@127.0.0.1:{gate.server_port}"
            threading.Thread(target=gate.serve_forever, daemon=True).start()
            wait_until(lambda: server.poll() is not None or _is_listening(port))
            gate.client = MlflowClient(f"http://127.0.0.1:{port}")
            yield gate
            gate.shutdown()
        finally:
            os.killpg(server.pid, signal.SIGKILL)


@pytest.fixture(scope="module")
def stores(postgres, tracking):
    return {"stores.optuna": postgres.url, "stores.mlflow": tracking.url}


@pytest.fixture(scope="module")
def original(tmp_path_factory, stores, scheduler):
    home = tmp_path_factory.mktemp("shared")
    (home / "team.yaml").write_text(
        "extends: smoke\ntraining: {cells: 5000}\n"
        f"stores:\n  optuna: {stores['stores.optuna']}\n  mlflow: {stores['stores.mlflow']}\n"
    )
    return run_study(home / "team.yaml", home / "study", scheduler=scheduler)


@pytest.fixture
def copy(original, tmp_path):
    return shutil.copytree(original.folder, tmp_path / "copy")


@pytest.fixture
def held(postgres, tracking):
    """The scores that each server holds under a name, in the order of their trials."""

    def read(name):
        trials = optuna.load_study(study_name=name, storage=postgres.url).trials
        experiment = tracking.client.get_experiment_by_name(name)
        runs = tracking.client.search_runs([experiment.experiment_id], order_by=["metrics.trial"])
        assert {run.info.status for run in runs} == {"FINISHED"}
        assert {trial.state.name for trial in trials} == {"COMPLETE"}
        logged = [run.data.metrics["J"] for run in runs if "trial" in run.data.tags]
        return [trial.value for trial in trials], logged

    return read


def twice(ranking):
    return ([trial.result.J for trial in ranking.trials],) * 2


def name_in(said):
    (name,) = {line.split()[-1].rstrip(".") for line in said if "has this study as" in line}
    return name


def feed(folder, stores):
    """What a Mirror says as it brings the stores up to the folder."""
    said, folder = [], StudyFolder(folder)
    study = load_study(folder.path, stores)
    with Mirror(folder, study, said.append, said.append) as stored:
        stored.finish(folder.read_trials(), folder.read_confirmation(study))
    return said


def test_both_servers_get_every_trial_and_nothing_gets_the_password(
    original, stores, held, postgres, tracking, monkeypatch, capfd
):
    (name,) = optuna.get_all_study_names(postgres.url)
    assert held(name) == twice(original)
    experiment = tracking.client.get_experiment_by_name(name).experiment_id
    (run,) = tracking.client.search_runs([experiment], "attributes.run_name = 'confirmation'")
    assert run.data.tags["verdict"] == original.confirmation.verdict
    files = [file.path for file in tracking.client.list_artifacts(run.info.run_id)]
    assert files == ["best_prior.yaml", "report.html"]
    assert name_in(feed(original.folder, stores)) == name
    assert held(name) == twice(original)
    monkeypatch.setenv("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "false")
    tracking.client.rename_experiment(experiment, "set aside")  # so that every run is sent again
    assert held(name_in(feed(original.folder, stores))) == twice(original)
    assert "xyzzy" not in "".join(capfd.readouterr())
    for path in filter(Path.is_file, [*original.folder.rglob("*"), *tracking.home.rglob("*")]):
        assert b"xyzzy" not in path.read_bytes(), path


def test_a_folder_resumes_with_passwords_from_the_environment(
    copy, original, held, scheduler, monkeypatch, capfd
):
    with pytest.raises(ConfigError, match=r"(?s)no password supplied.*PGPASSWORD.*optuna=null"):
        run_study(copy, trials=4, scheduler=scheduler)
    url = load_study(copy).stores.optuna
    with pytest.raises(ConfigError, match="authentication failed") as refusal:
        run_study(copy, overrides={"stores.optuna": f"{url}?password=wrong-xyzzy"})
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    run_study(copy, trials=3)
    said = capfd.readouterr().err
    assert (said.count("Warning"), said.count("MLFLOW_TRACKING_PASSWORD")) == (1, 1)
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "me")
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", PASSWORD)
    longer = run_study(copy, trials=4, scheduler=scheduler)
    printed, later = capfd.readouterr()
    assert "View run" not in printed  # it would spoil --json
    assert held(name_in(later.splitlines())) == twice(longer)
    assert "xyzzy" not in f"{refusal.value}{said}{later}"


def test_a_copy_and_a_restored_folder_never_mix_with_what_they_came_from(
    copy, original, stores, held, scheduler, tmp_path
):
    names = [name_in(feed(folder, stores)) for folder in (original.folder, copy)]
    moved = copy.rename(tmp_path / "moved")
    longer = run_study(moved, trials=4, overrides=stores, scheduler=scheduler)
    assert [held(name) for name in names] == [twice(original), twice(longer)]
    for path in moved.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    shutil.copytree(original.folder, moved, dirs_exist_ok=True)
    names.append(name_in(feed(moved, stores)))
    assert [held(name) for name in names] == [twice(original), twice(longer), twice(original)]


def test_servers_that_go_down_and_are_wiped_cost_one_warning_each(
    copy, original, stores, held, postgres, tracking, monkeypatch, wait_until
):
    monkeypatch.setattr(mirror, "RETRY_SECONDS", 0)
    trials, said, warned = dict(StudyFolder(copy).read_trials()), [], []

    def feed_until(count, condition):
        wait_until(lambda: stored.catch_up({n: trials[n] for n in range(count)}) or condition())

    with Mirror(StudyFolder(copy), load_study(copy, stores), warned.append, said.append) as stored:
        feed_until(1, lambda: len(said) == 2)
        name = name_in(said)
        postgres.stop()
        tracking.down = True
        try:
            feed_until(2, lambda: len(warned) == 2)
        finally:
            tracking.down = False
            postgres.start()
        feed_until(
            2, lambda: len(optuna.load_study(study_name=name, storage=postgres.url).trials) > 1
        )
        # After a wipe, the id that was this study's is someone else's.
        optuna.delete_study(study_name=name, storage=postgres.url)
        with closing(sqlite3.connect(tracking.home / "server.db")) as store, store:
            store.execute("UPDATE experiments SET name = 'theirs' WHERE name = ?", [name])
        stored.catch_up(trials)
        stored.finish(trials)
    assert held(name) == twice(original)
    theirs = tracking.client.get_experiment_by_name("theirs").experiment_id
    assert not tracking.client.search_runs([theirs], "tags.trial = '2'")
    assert sorted(warning.split()[0] for warning in warned) == ["MLflow", "Optuna"]
    assert "xyzzy" not in str(warned)


def test_a_server_that_never_answers_does_not_hold_up_the_search(
    copy, stores, held, tracking, scheduler, monkeypatch, capfd
):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "3600")
    tracking.answers.clear()
    try:
        with monkeypatch.context() as patch:
            patch.setattr(mirror, "PATIENCE_SECONDS", 1)
            overrides = stores | {"stores.optuna": None}
            longer = run_study(copy, trials=4, overrides=overrides, scheduler=scheduler)
    finally:
        tracking.down = True
        tracking.answers.set()
    for thread in threading.enumerate():
        if "_advance" in thread.name:
            thread.join()
    tracking.down = False
    assert capfd.readouterr().err.count("is behind: no answer") == 1
    assert held(name_in(feed(copy, stores))) == twice(longer)
