"""Real signals to real processes, and a real full disk. KILLS=50 makes the long run."""

import itertools
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager, suppress

import optuna
import psutil
import pytest

from prior_search import run_study
from prior_search.cli.pretraining import pretrain
from prior_search.record.folder import sqlite_url
from prior_search.settings.loading import load_study

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

SETTINGS = {"training.cells": 5000, "early_stopping": 0.5}
KILLS = int(os.environ.get("KILLS", "7"))
MAIN = """
import os, resource, sys
from prior_search.cli import main

os.setsid()
if largest_file:
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
for stream in (1, 2):
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
sys.argv[1:] = arguments
main()
"""


@pytest.fixture
def command(tmp_path, mlflow_runs):
    """Runs `prior-search run` in a process that is forked with its slow imports already done."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["prior_search.driver", "mlflow.store.tracking.sqlalchemy_store"]
    )

    @contextmanager
    def start(folder, settings, scheduler, largest_file=None):
        arguments = ["run", "smoke", "--out", str(folder)]
        arguments += ["--scheduler", scheduler] if scheduler else ["--workers", "1"]
        arguments += [f"--set={key}={value}" for key, value in settings.items()]
        (log := tmp_path / "said").write_text("")
        names = {"arguments": arguments, "log": log, "largest_file": largest_file}
        driver = context.Process(target=exec, args=(MAIN, names))
        driver.start()
        try:
            yield driver, log.read_text
        finally:
            driver.kill()

    return start


def finished(folder):
    return len(list(folder.glob("trials/[0-9]*")))


def confirmed(folder):
    return len(list(folder.glob("confirmation/*/[0-9a-f]*/model.json")))


def workers_of(driver):
    children = psutil.Process(driver.pid).children()
    return [child for child in children if "spawn_main" in " ".join(child.cmdline())]


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def moments(folder, rng, wait):
    """Ways to wait for a moment, each with its signal and whether the driver has its own worker."""

    def one_more(count):
        before = count(folder)
        wait(lambda: count(folder) > before)

    def creating_optuna(driver):
        wait(lambda: any(folder.glob("*optuna.db*")))

    def creating_mlflow(driver):
        wait(lambda: any(folder.glob(".mlflow.db.*/mlflow.db")))

    def after_its_worker_was_killed(driver):
        one_more(finished)
        processes = [psutil.Process(driver.pid), *workers_of(driver)]
        listening = [c for p in processes for c in p.net_connections() if c.status == "LISTEN"]
        assert {socket.laddr.ip for socket in listening} == {"127.0.0.1"}
        time.sleep(rng.uniform(0, 0.3))
        (worker,) = workers_of(driver)
        worker.kill()
        wait(lambda: is_gone(worker))
        one_more(finished)

    def starting_its_worker(driver):
        wait(lambda: workers_of(driver))
        time.sleep(rng.uniform(0, 3))

    def resuming(driver):
        before = (folder / "study.yaml").stat().st_mtime_ns
        wait(lambda: (folder / "study.yaml").stat().st_mtime_ns != before)
        time.sleep(rng.uniform(0, 1))

    def searching(driver):
        one_more(finished)
        time.sleep(rng.choice([0, 0.1, 1]) * rng.random())

    def confirming(driver):
        one_more(confirmed)
        time.sleep(rng.choice([0, 0.1]) * rng.random())

    def at_random():
        signals = [signal.SIGKILL, signal.SIGKILL, signal.SIGINT, signal.SIGTERM]
        own = [starting_its_worker, after_its_worker_was_killed]
        moment = rng.choice([*own, *[resuming] * 3, *[searching] * 5, *[confirming] * 2])
        return moment, rng.choice(signals), moment in own

    first = [
        (creating_optuna, signal.SIGKILL, False),
        (creating_mlflow, signal.SIGKILL, False),
        (after_its_worker_was_killed, signal.SIGINT, True),
        (starting_its_worker, signal.SIGTERM, True),
        (searching, signal.SIGKILL, False),
        (resuming, signal.SIGKILL, False),
    ]
    yield from itertools.islice(itertools.chain(first, iter(at_random, None)), KILLS - 1)
    yield confirming, signal.SIGKILL, False


def assert_ends_as_if_whole(folder, whole, settings, scheduler, mlflow_runs):
    ours, theirs = (
        run_study("smoke", path, overrides=settings, scheduler=scheduler)
        for path in (folder, whole)
    )
    assert len(ours.trials) == settings["trials"]
    scores = [[(t.params, t.result, t.projected) for t in r.trials] for r in (ours, theirs)]
    assert scores[0] == scores[1]
    assert len({str(trial.params) for trial in ours.trials}) == len(ours.trials)
    assert ours.confirmation.candidates == theirs.confirmation.candidates
    assert ours.confirmation.verdict == theirs.confirmation.verdict
    assert (folder / "best_prior.yaml").read_text() == (whole / "best_prior.yaml").read_text()
    expected = [(trial.state, trial.scores["J"]) for trial in theirs.trials]
    stored = optuna.load_study(study_name=None, storage=sqlite_url(folder / "optuna.db")).trials
    assert [
        (t.state.name, t.value if t.state.name == "COMPLETE" else None) for t in stored
    ] == expected
    client, runs = mlflow_runs(folder)
    assert [(run.data.tags["state"], run.data.metrics.get("J")) for run in runs] == expected
    statuses = [run.info.status for run in client.search_runs(["1"])]
    assert (len(statuses), "RUNNING" in statuses) == (len(runs) + 1, False)
    assert not list(folder.rglob("*.part*"))


def test_a_study_that_is_killed_ends_as_one_that_is_not(
    tmp_path, command, scheduler, mlflow_runs, wait_until
):
    folder, seeds, kills = tmp_path / "killed", 2, Counter()

    def wait(condition):
        wait_until(lambda: not driver.is_alive() or condition())
        assert driver.is_alive(), said()

    for moment, number, own_worker in moments(folder, random.Random(0), wait):
        settings = SETTINGS | {"trials": 1000}
        if moment.__name__ == "confirming":
            seeds += 1  # so that it has models left to train
            settings |= {"trials": finished(folder) + 1, "confirmation.seeds": seeds}
        with command(folder, settings, None if own_worker else scheduler) as (driver, said):
            moment(driver)
            children = psutil.Process(driver.pid).children(recursive=True)
            # A terminal sends Ctrl-C to the whole group.
            (os.killpg if number == signal.SIGINT else os.kill)(driver.pid, number)
            driver.join(60)
        if number == signal.SIGKILL:
            assert driver.exitcode == -signal.SIGKILL, said()
        else:
            assert driver.exitcode in (130, -signal.SIGINT), said()  # the same to a shell
            assert "the same command carries on" in said()
            # A worker that is still starting does not ignore Ctrl-C yet, and Python says so.
            if (moment.__name__, number) != ("starting_its_worker", signal.SIGINT):
                assert "Traceback" not in said(), said()
        assert "Warning" not in said()
        wait_until(lambda: all(map(is_gone, children)), 30)  # noqa: B023
        kills[moment.__name__] += 1

    assert_ends_as_if_whole(folder, tmp_path / "whole", settings, scheduler, mlflow_runs)
    print(f"{kills.total()} kills in {settings['trials']} trials: {dict(kills)}")


@pytest.fixture
def small_disk(tmp_path):
    """A file system of 16 MB, or None where this user may not mount one."""
    (disk := tmp_path / "disk").mkdir()
    try:
        mount = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk]
        subprocess.run(mount, check=True, capture_output=True)
    except OSError, subprocess.CalledProcessError:
        yield None
    else:
        yield disk
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_is_named_and_the_study_resumes(
    tmp_path, small_disk, command, scheduler, mlflow_runs
):
    folder, settings = (small_disk or tmp_path) / "study", SETTINGS | {"trials": 6}
    # Room for more and more of a first start, and then for a few trials.
    for room in (4_000, 60_000, 250_000, 300_000):
        if small_disk:
            with suppress(OSError), (small_disk / "filler").open("wb", buffering=0) as filler:
                while True:
                    filler.write(bytes(2**20))
            os.truncate(filler.name, os.stat(filler.name).st_size - room)  # noqa: PTH116
        with command(folder, settings, scheduler, None if small_disk else room // 4) as (
            driver,
            said,
        ):
            driver.join(200)
        print(said())
        assert driver.exitcode == 1, said()
        assert "Traceback" not in said()
        if small_disk:
            assert "disk is full" in said().splitlines()[-1]
    if small_disk:
        assert finished(folder)
        (small_disk / "filler").unlink()
    assert_ends_as_if_whole(folder, tmp_path / "whole", settings, scheduler, mlflow_runs)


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


def test_train_carries_on_after_a_kill_to_the_same_weights(tmp_path, capsys, wait_until):
    killed, whole = tmp_path / "killed.safetensors", tmp_path / "whole.safetensors"
    # The real command, except that it saves its state after every step.
    program = "import sandwich.training.trainer as t, prior_search.cli as c\n"
    program += "t.SAVE_SECONDS = 0; c.main()"
    command = [sys.executable, "-c", program, "train", "reference", "--study", "smoke"]
    command += ["--budget-scale", "3", "--generators", "0", "-o", str(killed)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as training:
        try:
            state = tmp_path / "killed.safetensors.state"
            wait_until(lambda: state.exists() or training.poll() is not None)
        finally:
            training.kill()
    study = load_study("smoke")
    for path in (killed, whole):
        pretrain(study.base_prior, study.scaled(3), 0, 0, path)
    assert capsys.readouterr().err.count("Carrying on from") == 1
    assert killed.read_bytes() == whole.read_bytes()
    assert not list(tmp_path.glob("*.state"))
