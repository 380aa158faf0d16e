"""Workers and `train` on several devices, with stand-ins for GPUs."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from distributed import Client, LocalCluster
from torch.nn.utils import parameters_to_vector

import objectives
import sandwich
from dagzoo import ConfigError, PriorError
from prior_search.record.folder import StudyFolder
from prior_search.settings.limits import Limits
from prior_search.settings.loading import load_study
from prior_search.workers import cluster, gpus, job, weights
from sandwich.training import gradient

GB = 2**30


@pytest.fixture(scope="module")
def study():
    return load_study("smoke")


@pytest.fixture
def small_job(study):
    return job.Job(study.base_prior, study.model, study.training, 0)


@pytest.fixture
def machine(monkeypatch):
    """Four workers in this process, and a GPU of 10 GB on which a step takes `step["bytes"]`."""
    step = {"bytes": 2 * GB, "error": None}

    def trial_step(*_):
        if step["error"]:
            raise RuntimeError(step["error"])

    monkeypatch.setattr(gradient, "trial_step", trial_step)
    monkeypatch.setattr(cluster, "run_on_worker", where_and_how)
    for name, stand_in in {
        "is_available": lambda: True,
        "device_count": lambda: 1,
        "mem_get_info": lambda gpu: (10 * GB, 16 * GB),
        "reset_peak_memory_stats": lambda: None,
        "max_memory_reserved": lambda: step["bytes"],
    }.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    local = LocalCluster(
        n_workers=4,
        threads_per_worker=1,
        processes=False,
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )
    with local, Client(local, set_as_default=False) as client:
        yield cluster.Workers(client, None, Limits(), gpus.GpuRoom(client, True, 60)), step


def where_and_how(name, job, limits):
    import time

    from distributed import get_worker

    time.sleep(0.05)
    return get_worker().name, job.training.device


def ran(pool, job):
    return {ticket.future.result() for ticket in [pool.submit(job) for _ in range(12)]}


def test_as_many_workers_train_as_fit_the_gpu(machine, small_job):
    pool, step = machine
    places = ran(pool, small_job)
    assert [device for _, device in places] == ["cuda"] * 2
    assert pool.slots == 2
    step["bytes"] = 5 * GB
    larger = small_job.prior.with_sizes({"train_rows": (500, 500)})
    assert ran(pool, replace(small_job, prior=larger)) < places
    assert pool.slots == 1


def test_a_gpu_that_fails_its_trial_step_leaves_every_core_at_work(machine, small_job):
    pool, step = machine
    step["error"] = "CUDA error: no kernel image is available"
    insisting = small_job.training.model_copy(update={"device": "cuda"})
    with pytest.raises(ConfigError, match="no kernel image"):
        pool.submit(replace(small_job, training=insisting))
    with pytest.warns(UserWarning, match="Running on the CPU"):
        assert {device for _, device in ran(pool, small_job)} == {"cpu"}
    assert pool.slots == 4


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"),
        torch.AcceleratorError("CUDA error: out of memory\nCUDA kernel errors might be"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
        RuntimeError("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"),
        RuntimeError("CUDA driver error: CUDA_ERROR_OUT_OF_MEMORY"),
        MemoryError(),
    ],
)
@pytest.mark.parametrize("wrapped", [False, True])
def test_a_lack_of_memory_is_never_the_priors_fault(small_job, monkeypatch, error, wrapped):
    def train(*_, **__):
        if wrapped:
            raise PriorError("The function failed.") from error
        raise error

    monkeypatch.setattr(sandwich, "train", train, raising=False)
    failure = job.run_job((), small_job)
    assert failure.reason.startswith("It ran out of memory")
    assert not (failure.of_prior or failure.of_settings or failure.traceback)


def test_an_outcome_names_its_learner_and_precision_and_its_weights_are_checked(study, small_job):
    episodes = objectives.build_suite(study.suite).validation
    outcome = job.run_job(episodes, replace(small_job, keep=True))
    assert set(outcome.scores["learner"]) == {"sandwich"}
    assert outcome.versions["precision"] == "float32"
    again = job.run_job(episodes, replace(small_job, weights=outcome.weights))
    assert list(again.scores["log_loss"]) == list(outcome.scores["log_loss"])
    for damaged in (outcome.weights[:-500] + bytes(4) + outcome.weights[-496:], b"cut"):
        with pytest.raises(ConfigError, match=r"weights\.safetensors is damaged"):
            weights.unpack(damaged, study.model, study.training, study.task)


def test_a_released_study_with_a_factory_keeps_its_seeded_first_weights(tmp_path):
    for version, wanted in [(1, "seeded"), (2, "fixed")]:
        text = f"format: {version}\nextends: smoke\nmodel: {{factory: 'a:b', rounds: 3}}"
        (tmp_path / "study.yaml").write_text(text)
        assert load_study(tmp_path / "study.yaml").model.initial_weights == wanted


def test_a_released_folder_equals_its_settings_with_the_learners_own_left_out():
    folder = StudyFolder(Path(__file__).parent / "released/format-1")
    unset = dict.fromkeys(["model.heads", "model.signals", "training.learning_rate"])
    folder.check(load_study(folder.path, unset))
    with pytest.raises(ConfigError, match="optimizer: was 'muon', is now 'adamw'"):
        folder.check(load_study(folder.path, {"training.optimizer": "adamw"}))


def test_two_processes_under_torchrun_train_the_model_that_one_does(tmp_path):
    # With three tasks a step, one rank gets two; the last step has none for the other.
    train = ["-m", "prior_search", "train", "reference", "--study", "smoke", "--json"]
    train += ["--generators", "0", "--set", "training.batch_tasks=3"]
    train += ["--set", "sizes.features=4", "--set", f"training.cells={25 * 256}"]
    train += ["--set", "training.device=cpu", "--set", "training.optimizer=sgd"]
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    torchrun += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    found = []
    for launcher in ([], torchrun):
        path = tmp_path / f"{len(launcher)}.safetensors"
        command = [sys.executable, *launcher, *train, "-o", path]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        model = sandwich.load_checkpoint(path)[0]
        found.append((json.loads(done.stdout), parameters_to_vector(model.parameters())))
    (alone, one), (shared, two) = found
    assert shared["steps"] == alone["steps"] == 9
    assert shared["loss"] == pytest.approx(alone["loss"], abs=1e-5)
    torch.testing.assert_close(two, one, atol=1e-5, rtol=0)
