"""The private cluster, and a real `dask scheduler` with `dask worker` processes on loopback."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, Security
from threadpoolctl import threadpool_info, threadpool_limits

from dagzoo import ConfigError
from prior_search import run_study
from prior_search.settings.limits import Limits
from prior_search.settings.loading import load_study
from prior_search.workers import cluster, on_worker
from prior_search.workers import job as job_module
from prior_search.workers.job import Job, Stopped, run_job
from prior_search.workers.local_cluster import local_cluster

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

QUICK = Limits(stall_minutes=0.03)


def job_that(does):
    """A job that misbehaves where it would train, without the seconds that torch takes to load."""

    class Faulty:
        training = SimpleNamespace(device="cpu")

        @property
        def weights(self):
            if does == "hangs":
                ctypes.PyDLL(None).sleep(600)  # which holds the GIL
            if does == "hogs":
                self.hoard = b"x" * 2**29
                time.sleep(600)
            raise Stopped(does)

    return Faulty()


def reasons(pool, *jobs):
    tickets, ended = [pool.submit(job) for job in jobs], {}
    deadline = time.monotonic() + 200
    while len(ended) < len(tickets):
        assert time.monotonic() < deadline
        ended |= pool.finished([ticket for ticket in tickets if ticket not in ended])
    return [getattr(ended[ticket], "reason", None) for ticket in tickets]


@contextmanager
def dask(folder, *arguments):
    """A process with a home, a cache and a working folder of its own."""
    folder.mkdir()
    places = dict.fromkeys(["HOME", "TMPDIR", "PRIOR_SEARCH_CACHE"], str(folder))
    command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
    with subprocess.Popen(
        [*command, "--dashboard-address", "127.0.0.1:0"],
        cwd=folder,
        env=os.environ | places,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture(scope="module")
def client(tmp_path_factory, free_port):
    port = free_port()
    with (
        dask(tmp_path_factory.mktemp("dask") / "scheduler", "scheduler", "--port", str(port)),
        Client(f"tcp://127.0.0.1:{port}", timeout=100, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def add_worker(client, tmp_path, wait_until):
    with ExitStack() as stack:

        def add(name, *options):
            command = ["worker", client.scheduler.address, "--nthreads", "1", *options]
            return stack.enter_context(dask(tmp_path / name, *command))

        yield add
    wait_until(lambda: not client.nthreads())


def test_a_study_outlives_its_first_worker_and_shares_no_folder(
    client, add_worker, tmp_path, scheduler, wait_until
):
    home = tmp_path / "driver"
    home.mkdir()
    blind = f"""
import os, sys
def refuse(event, arguments):
    if event == "open" and str(arguments[0]).startswith({str(home)!r}):
        os._exit(1)
sys.addaudithook(refuse)
"""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 3))).assign(y=lambda t: t[0] + t[1] > 0)
    table.to_csv(home / "t.csv", index=False)
    settings = {"training.cells": 5000, "suite.families": ["own"], "confirmation.finalists": 0}
    options = {"trials": 6, "overrides": settings, "tables": [f"{home / 't.csv'}:y"]}
    first = add_worker("first", "--preload", blind)
    with ThreadPoolExecutor(1) as thread:
        address = client.scheduler.address
        study = thread.submit(run_study, "smoke", home / "study", scheduler=address, **options)
        wait_until(lambda: study.done() or (home / "study/trials/0000").exists())
        wait_until(lambda: study.done() or any(client.processing().values()))
        os.killpg(first.pid, signal.SIGKILL)
        assert not study.done(), study.result()
        add_worker("second", "--preload", blind)
        trials = study.result(timeout=200).trials
    whole = run_study("smoke", home / "whole", scheduler=scheduler, **options).trials
    assert all(trial.result for trial in trials)
    assert [(t.params, t.result) for t in trials] == [(t.params, t.result) for t in whole]
    # The user's rows do not stay on the cluster.
    held = lambda dask_worker: [name for name in dask_worker.plugins if "prior-search" in name]  # noqa: E731
    wait_until(lambda: not any(client.run(held).values()))


def test_a_hog_and_a_hang_fail_alone_on_a_plain_worker(client, add_worker):
    add_worker("worker", "--memory-limit", "500MB")
    with cluster.start_workers((), 1, 1, None, client.scheduler.address) as pool:
        # The second waits on the same worker, and Dask blames every death on it too.
        hog, bystander = reasons(pool, job_that("hogs"), job_that("works"))
    assert ("lack of memory" in hog, bystander) == (True, "works")
    with cluster.start_workers((), 1, 1, None, client.scheduler.address, QUICK) as pool:
        assert reasons(pool, job_that("hangs"), job_that("works")) == [QUICK.hung, "works"]


def test_a_hang_fails_alone_on_the_private_cluster():
    with cluster.start_workers((), 1, 1, 1, None, QUICK) as pool:
        hung, bystander = reasons(pool, job_that("hangs"), job_that("works"))
    assert ("limits.stall_minutes" in hung, bystander) == (True, "works")


def test_a_slow_job_is_left_alone_until_its_limit_or_its_driver_ends_it(
    scheduler, monkeypatch, wait_until
):
    study, running = load_study("smoke"), threading.Event()

    def steps(episodes, job, heartbeat):
        running.set()
        try:
            for _ in range(job.seed):
                time.sleep(0.05)
                heartbeat()
        finally:
            running.clear()
        raise Stopped("done")

    def job(count):
        return Job(study.base_prior, study.model, study.training, count)

    monkeypatch.setattr(job_module, "_train_and_score", steps)
    monkeypatch.setattr(on_worker._Heartbeat, "_choose_gpu", lambda _: None)
    with cluster.start_workers((), 1, 1, None, scheduler, QUICK) as pool:
        assert reasons(pool, job(round(2 * QUICK.silent_seconds / 0.05))) == ["done"]
        pool.submit(job(10**6))
        wait_until(running.is_set)
    wait_until(lambda: not running.is_set())
    with cluster.start_workers((), 1, 1, None, scheduler, Limits(model_minutes=0.03)) as pool:
        assert "took over 0.03 minutes" in reasons(pool, job(10**6))[0]


@pytest.mark.skipif(sys.platform != "linux", reason="needs the parent-death signal")
def test_a_killed_driver_leaves_no_hung_worker_and_the_next_clears_its_scratch(
    tmp_path, monkeypatch, wait_until
):
    program = """
import ctypes, os
from distributed import Client
from prior_search.workers.local_cluster import local_cluster

def hang():
    ctypes.PyDLL(None).system(b"echo $PPID; exec sleep 60")

with local_cluster(1) as cluster:
    Client(cluster).submit(hang).result()
"""
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with subprocess.Popen(
        [sys.executable, "-c", program],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as driver:
        try:
            hung = psutil.Process(int(driver.stdout.readline()))
            (scratch,) = tmp_path.glob("prior-search-*")
            with local_cluster(0):
                assert scratch.exists()
            driver.kill()
            driver.wait()
            with suppress(psutil.NoSuchProcess):
                wait_until(lambda: hung.status() == psutil.STATUS_ZOMBIE, 10)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(driver.pid, signal.SIGKILL)
    with local_cluster(0):
        assert not scratch.exists()


def test_gpus_are_shared_evenly_on_each_machine_and_survive_a_restart():
    def workers(port):
        return {
            f"tcp://{host}:{port(index)}": {"host": host, "nanny": f"tcp://{host}:{index}"}
            for host, count in [("a", 6), ("b", 2)]
            for index in range(count)
        }

    before, after = workers(lambda index: 100 + index), workers(lambda index: 900 - index)
    ranks = [[on_worker.rank_on_host(name, found) for name in found] for found in (before, after)]
    assert ranks[0] == ranks[1]
    assert [rank % 4 for rank in ranks[0]] == [0, 1, 2, 3, 0, 1, 0, 1]


def test_a_worker_on_a_machine_with_gpus_chooses_one(scheduler, monkeypatch):
    chosen, job = [], job_that("works")
    job.training = SimpleNamespace(device="auto")
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setattr("torch.cuda.set_device", chosen.append)
    with cluster.start_workers((), 1, 1, None, scheduler) as pool:
        assert (reasons(pool, job), chosen) == (["works"], [0])


def test_a_job_has_one_thread_though_another_thread_set_a_limit_first(monkeypatch):
    def count(*_):
        return {library["num_threads"] for library in threadpool_info()}

    monkeypatch.setattr(job_module, "_train_and_score", count)
    with threadpool_limits(2), ThreadPoolExecutor(1) as thread:
        assert thread.submit(run_job, (), None).result() == {1}


def test_an_allocation_that_fails_is_the_trials_fault(monkeypatch):
    import torch

    for allocate in (np.empty, torch.empty):
        monkeypatch.setattr(job_module, "_train_and_score", lambda *_, make=allocate: make(2**56))
        failure = run_job((), None)
        assert failure.reason.startswith("It ran out of memory")
        assert failure.traceback is None


def test_the_local_cluster_admits_only_its_own_key():
    with local_cluster(0) as local:
        assert local.scheduler_address.startswith("tls://127.0.0.1:")
        with cluster.start_workers((), 1, 1, None, local) as pool:
            assert pool.slots == 1
        with pytest.raises(OSError, match=r"(?i)certificate|timed out"):
            Client(local.scheduler_address, security=Security.temporary(), timeout=1)


@pytest.mark.parametrize(
    ("login", "message"), [("", "Cannot reach a Dask scheduler at {}"), ("me:hunter2@", "password")]
)
def test_a_scheduler_that_is_not_there_is_named(monkeypatch, login, message):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://{login}127.0.0.1:{closed.getsockname()[1]}"
        with (
            pytest.raises(ConfigError, match=message.format(address)) as refusal,
            cluster.start_workers((), 1, 1, None, address),
        ):
            pass
    assert "hunter2" not in str(refusal.value)


def test_a_worker_that_is_killed_as_it_starts_is_named(monkeypatch):
    monkeypatch.setattr(
        "prior_search.workers.local_cluster.PRELOAD", "import os; os.kill(os.getpid(), 9)"
    )
    with (
        pytest.raises(ConfigError, match="A worker did not start"),
        cluster.start_workers((), 1, 1, 1, None),
    ):
        pass
