"""What a GPU needs of the trainer, on stand-ins for one."""

import subprocess
import sys
from contextlib import nullcontext

import pytest
import torch

import sandwich
from dagzoo import ConfigError
from sandwich import ModelConfig, Training, devices
from sandwich.learners import LEARNERS
from sandwich.network import summaries
from sandwich.training import trainer

SHORT = Training(cells=8_000, batch_tasks=4, device="cpu")
OURS = [name for name, learner in LEARNERS.items() if not learner.extra]
GENERATING = """
import multiprocessing, dagzoo, psutil, sandwich
from sandwich.network import summaries
from sandwich.training import stream
print("started", flush=True)
multiprocessing.set_start_method("spawn")
multiprocessing.current_process().daemon = True
stream.POOL_BATCHES = 1
prior = dagzoo.Prior().with_sizes({"train_rows": (32, 32), "test_rows": (8, 8), "features": (4, 4)})
training = sandwich.Training(cells=3000, batch_tasks=4, device="cpu")
print(len(sandwich.train(prior, sandwich.ModelConfig(), training, 0, generators=1).steps))
"""


@pytest.fixture
def card_without_kernels(monkeypatch):
    def fail(*_):
        raise RuntimeError("CUDA error: no kernel image is available\nFor debugging consider")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(trainer, "trial_step", fail)


def test_auto_leaves_a_gpu_on_which_a_trial_step_fails(small_prior, card_without_kernels):
    with pytest.warns(UserWarning, match=r"on the CPU.*no kernel image is available\)"):
        trained = sandwich.train(small_prior, ModelConfig(), Training(cells=2000), 0)
    assert next(trained.model.parameters()).is_cpu
    with pytest.raises(ConfigError, match=r"'cuda', but .*no kernel image"):
        sandwich.train(small_prior, ModelConfig(), Training(cells=2000, device="cuda"), 0)


def test_auto_takes_a_gpu_on_which_it_works(small_prior, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    tried = []

    def trial(device):
        tried.append(device.type)
        trainer.trial_step(small_prior, ModelConfig(), SHORT, devices.CPU)

    assert devices.find_device("auto", trial).type == "cuda"
    assert tried == ["cuda"]


def test_only_the_gpu_in_use_is_seeded_and_it_is_restored(monkeypatch):
    states = {0: "first", 1: "second"}
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 1)
    monkeypatch.setattr(torch.cuda, "manual_seed", lambda seed: states.update({1: seed}))
    monkeypatch.setattr(torch.cuda, "get_rng_state", states.get)
    monkeypatch.setattr(torch.cuda, "set_rng_state", lambda state, gpu: states.update({gpu: state}))
    with devices.own_random_state(devices.GPU) as seed:
        seed(7)
        assert states == {0: "first", 1: 7}
    assert states == {0: "first", 1: "second"}


@pytest.mark.parametrize("name", OURS)
@pytest.mark.parametrize("optimizer", ["muon", "adamw"])
def test_a_step_waits_for_the_device_once(small_prior, monkeypatch, name, optimizer):
    """Tensors on the meta device have no values, so any other wait raises an error."""
    waits, tolist = [], torch.Tensor.tolist

    def wait(tensor):
        if not tensor.is_meta:
            return tolist(tensor)
        waits.append(tensor)
        return [1.0, 2.0]

    monkeypatch.setattr(devices, "find_device", lambda *_: torch.device("meta"))
    monkeypatch.setattr(torch.Tensor, "tolist", wait)
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # meta has none
    training = Training(cells=2000, batch_tasks=4, optimizer=optimizer)
    trained = sandwich.train(small_prior, ModelConfig(name=name), training, 0)
    assert len(waits) == len(trained.steps) > 1


@pytest.mark.parametrize("name", OURS)
def test_training_runs_under_deterministic_algorithms(small_prior, name):
    torch.use_deterministic_algorithms(True)
    try:
        strict = sandwich.train(small_prior, ModelConfig(name=name), SHORT, 0)
    finally:
        torch.use_deterministic_algorithms(False)
    usual = sandwich.train(small_prior, ModelConfig(name=name), SHORT, 0)
    assert strict.steps[-1].loss == pytest.approx(usual.steps[-1].loss, abs=1e-3)


def test_a_gpu_whitens_as_a_cpu_does():
    rows = torch.randn(2, 100, 30, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    rows[1] = 3 * rows[1, :1]  # copies of one column
    covariance, ridges = rows @ rows.mT / 30, torch.tensor([1, 1e-3]).view(2, 1, 1, 1).double()
    found = summaries._root_by_products(covariance, ridges)
    torch.testing.assert_close(found, summaries._root_by_eigh(covariance, ridges))


def test_generators_start_from_a_daemon_and_from_a_script_with_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(GENERATING)
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["started", "5"], "")
