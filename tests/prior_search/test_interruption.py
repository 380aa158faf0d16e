"""Real signals to real processes. KILLS=50 in the environment makes the long run."""

import itertools
import os
import random
import signal
import subprocess
import sys
import time

import optuna
import psutil
import pytest

from prior_search import run_study
from prior_search.folder import sqlite_url
from prior_search.loading import load_study
from prior_search.pretraining import pretrain

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

SETTINGS = {"training.cells": 5000}
KILLS = int(os.environ.get("KILLS", "3"))


def wait_for(condition, driver):
    deadline = time.monotonic() + 200
    while not condition():
        assert driver.poll() is None, driver.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.02)


def finished(folder):
    return len(list(folder.glob("trials/[0-9]*")))


def wait_for_a_trial(folder, driver):
    before = finished(folder)
    wait_for(lambda: finished(folder) > before, driver)


def workers_of(driver):
    children = psutil.Process(driver.pid).children()
    return [child for child in children if "spawn_main" in " ".join(child.cmdline())]


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def moments(folder, rng):
    """Ways to wait for a moment, each with the signal that comes then."""

    def first_creation(driver):
        wait_for(lambda: any(folder.glob(".mlflow.db.*")), driver)

    def after_a_worker_died(driver):
        wait_for_a_trial(folder, driver)
        processes = [psutil.Process(driver.pid), *workers_of(driver)]
        listening = [c for p in processes for c in p.net_connections() if c.status == "LISTEN"]
        assert {socket.laddr.ip for socket in listening} == {"127.0.0.1"}
        (worker,) = workers_of(driver)
        worker.kill()
        wait_for(lambda: is_gone(worker), driver)
        wait_for_a_trial(folder, driver)

    def while_starting(driver):
        wait_for(lambda: workers_of(driver), driver)
        time.sleep(rng.uniform(0, 3))

    def between_trials(driver):
        wait_for_a_trial(folder, driver)
        time.sleep(rng.choice([0, 0.1, 1]) * rng.random())

    yield first_creation, signal.SIGKILL
    yield after_a_worker_died, signal.SIGINT
    yield while_starting, signal.SIGTERM
    while True:
        signals = [signal.SIGKILL, signal.SIGKILL, signal.SIGINT, signal.SIGTERM]
        yield rng.choice([while_starting, between_trials, between_trials]), rng.choice(signals)


def test_a_study_that_is_killed_ends_as_one_that_is_not(tmp_path, scheduler, mlflow_runs):
    folder = tmp_path / "killed"
    command = [sys.executable, "-m", "prior_search", "run", "smoke", "--out", str(folder)]
    command += ["--workers", "1", "--trials", "1000", "--set", "training.cells=5000"]
    for wait, number in itertools.islice(moments(folder, random.Random(0)), KILLS):
        with subprocess.Popen(
            command, stderr=subprocess.PIPE, text=True, start_new_session=True
        ) as driver:
            try:
                wait(driver)
                children = psutil.Process(driver.pid).children(recursive=True)
                # A terminal sends Ctrl-C to the whole group.
                (os.killpg if number == signal.SIGINT else os.kill)(driver.pid, number)
                said = driver.communicate(timeout=60)[1]
            finally:
                driver.kill()
        if number != signal.SIGKILL:
            assert driver.returncode in (130, -signal.SIGINT), said  # the same to a shell
            assert "the same command carries on" in said
            # A worker that is still starting does not ignore Ctrl-C yet, and Python says so.
            if (wait.__name__, number) != ("while_starting", signal.SIGINT):
                assert "Traceback" not in said, said
        assert all(map(is_gone, psutil.wait_procs(children, timeout=2)[1]))

    options = {"trials": finished(folder) + 2, "overrides": SETTINGS, "scheduler": scheduler}
    killed = run_study("smoke", folder, **options).trials
    whole = run_study("smoke", tmp_path / "whole", **options).trials
    assert len(killed) == options["trials"]
    assert [(t.params, t.result) for t in killed] == [(t.params, t.result) for t in whole]
    stored = optuna.load_study(study_name=None, storage=sqlite_url(folder / "optuna.db")).trials
    assert [(t.state.name, t.value) for t in stored] == [("COMPLETE", t.result.J) for t in whole]
    logged = [(run.info.status, run.data.metrics["J"]) for run in mlflow_runs(folder)[1]]
    assert logged == [("FINISHED", trial.result.J) for trial in whole]
    assert not list(folder.rglob("*.part*"))
    best = [(path / "best_prior.yaml").read_text() for path in (folder, tmp_path / "whole")]
    assert best[0] == best[1]


def test_an_interrupt_that_a_library_swallows_still_ends_the_command():
    program = """
import contextlib, signal, time
from prior_search.cli import options

options.GRACE_SECONDS = 0.1
with options.resumable("Kept."):
    with contextlib.suppress(KeyboardInterrupt):
        signal.raise_signal(signal.SIGTERM)
    time.sleep(60)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "\nStopping. Kept.\n")


def test_train_carries_on_after_a_kill_to_the_same_weights(tmp_path, capsys):
    killed, whole = tmp_path / "killed.safetensors", tmp_path / "whole.safetensors"
    # The real command, except that it saves its state after every step.
    program = "import sandwich.trainer as t, prior_search.cli as c; t.SAVE_SECONDS = 0; c.main()"
    command = [sys.executable, "-c", program, "train", "reference", "--study", "smoke"]
    command += ["--budget-scale", "3", "--generators", "0", "-o", str(killed)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as training:
        try:
            wait_for((tmp_path / "killed.safetensors.state").exists, training)
        finally:
            training.kill()
    study = load_study("smoke")
    for path in (killed, whole):
        pretrain(study.reference, study, 3, 0, 0, path)
    assert capsys.readouterr().err.count("Carrying on from") == 1
    assert killed.read_bytes() == whole.read_bytes()
    assert not list(tmp_path.glob("*.state"))
