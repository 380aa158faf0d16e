import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import sandwich
from dagzoo import ConfigError, Prior, Task
from sandwich.checkpoint import checksum
from sandwich.training import trainer

PRETRAINED = Path(sandwich.__file__).with_name("pretrained.safetensors")
RELEASED = Path(__file__).parent / "released/format-1.safetensors"


@pytest.fixture
def path(trained, tmp_path):
    sandwich.save_checkpoint(tmp_path / "model.safetensors", trained)
    return tmp_path / "model.safetensors"


def edit_header(path, **changes):
    """As another program would write it, with a checksum that matches."""
    with safe_open(path, "pt") as file:
        header = json.loads(file.metadata()["sandwich"]) | changes
    del header["checksum"]
    tensors = {name: tensor.clone() for name, tensor in load_file(path).items()}
    header["checksum"] = checksum(tensors, header)
    save_file(tensors, path, {"sandwich": json.dumps(header)})


def overwrite(path, place, data):
    old = path.read_bytes()
    path.write_bytes(old[:place] + data + old[place + len(data) :])


def test_a_checkpoint_holds_the_model_and_what_made_it(trained, tasks, path):
    model, recipe = sandwich.load_checkpoint(path)
    assert (recipe.model, recipe.prior) == (trained.config, trained.prior)
    assert (recipe.training, recipe.seed) == (trained.training, trained.seed)
    np.testing.assert_array_equal(
        *(sandwich.predict(each, tasks[:1]) for each in (model, trained.model))
    )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "Cannot read"),
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "damaged"),
        (lambda path: torch.save({}, path), "not a safetensors file"),
        (lambda path: save_file({"x": torch.ones(1)}, path), "not a sandwich checkpoint"),
        (lambda path: edit_header(path, format=3), "format 3.*upgrade"),
        (lambda path: edit_header(path, kind="training state"), "training state, not"),
        (lambda path: edit_header(path, model={"rounds": 2}), "do not fit"),
        (lambda path: edit_header(path, model={"width": 10**9}), "model.width"),
        (lambda path: edit_header(path, model={"factory": "sys:exit"}), "if you trust it"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(path, spoil, message):
    spoil(path)
    with pytest.raises(ConfigError, match=message):
        sandwich.load_checkpoint(path)


def test_no_changed_byte_goes_unnoticed(path):
    whole = path.read_bytes()
    rng = np.random.default_rng(0)
    for place in [*rng.integers(3000, size=60), *rng.integers(len(whole), size=60)]:
        path.write_bytes(whole)
        overwrite(path, place, bytes([whole[place] ^ 1]))
        with pytest.raises(ConfigError, match=r"model\.safetensors.*damaged"):
            sandwich.load_checkpoint(path)


@pytest.mark.parametrize("data", [b"\xff" * 8, bytes(64), np.random.default_rng(0).bytes(64)])
def test_damage_is_told_without_a_checksum_too(tmp_path, data):
    path = tmp_path / "old.safetensors"
    path.write_bytes(RELEASED.read_bytes())
    overwrite(path, path.stat().st_size // 2, data)
    with pytest.raises(ConfigError, match=r"old\.safetensors is damaged.*train it again"):
        sandwich.load_checkpoint(path)


def test_a_damaged_training_state_is_refused(small_prior, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "SAVE_SECONDS", 0)
    run = small_prior, sandwich.ModelConfig(), sandwich.Training(cells=5000, device="cpu"), 0
    sandwich.train(*run, state_path=tmp_path / "state")
    overwrite(tmp_path / "state", -5000, b"x")
    with pytest.raises(ConfigError, match=r"state is damaged.*Delete it"):
        sandwich.train(*run, state_path=tmp_path / "state")


def test_a_released_training_state_carries_on_to_the_released_loss(tmp_path):
    state = shutil.copy(RELEASED.with_name("format-1.state"), tmp_path)
    sizes = {"task": {"train_rows": 32, "test_rows": 16}, "observation": {"features": 4}}
    model = sandwich.ModelConfig(rounds=1, width=4, latent_width=4)
    training, later = sandwich.Training(cells=8000, batch_tasks=4, device="cpu"), []
    prior = Prior.model_validate(sizes)
    sandwich.train(prior, model, training, 0, state_path=state, on_step=later.append)
    losses = [step.loss for step in later]
    assert losses[:2] == pytest.approx([2.1801, 2.0921], abs=1e-3)
    # Each further step amplifies the rounding, which differs between AMD's and Intel's processors.
    assert losses[2:] == pytest.approx([1.7723, 0.555], abs=0.1)


def test_a_missing_folder_is_named(trained, tmp_path):
    with pytest.raises(ConfigError, match=r"Cannot write.*nowhere"):
        sandwich.save_checkpoint(tmp_path / "nowhere" / "model", trained)


def test_settings_do_not_import_torch():
    script = "import sys, sandwich; sandwich.Training(); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_the_default_sizes_are_part_of_the_format():
    """A stored config lists them even beside a factory, where any others are refused."""
    sizes = {"rounds": 3, "width": 32, "latent_width": 32, "heads": 1, "signals": 1}
    assert sandwich.ModelConfig(factory="a:b", **sizes) == sandwich.ModelConfig(factory="a:b")


def test_a_released_checkpoint_predicts_as_it_did():
    """The network's constants live in code: changing one needs a new format, and a migration."""
    model, _ = sandwich.load_checkpoint(RELEASED)
    rows = np.arange(43)
    x = np.column_stack([np.sin(rows), np.sin(rows**2) + rows % 3, rows % 5]).astype("f")
    x[::7, 0] = np.nan
    task = Task(x[:40], rows[:40] % 3, x[40:], np.empty(0), ("num", "num", "cat"))
    wanted = [[0.5232, 0.4325, 0.0443], [0.0632, 0.3024, 0.6344], [0.878, 0.1119, 0.0101]]
    np.testing.assert_allclose(sandwich.predict(model, [task])[0], wanted, atol=2e-4)
