import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import sandwich
from dagzoo import ConfigError, Task


@pytest.fixture
def path(trained, tmp_path):
    sandwich.save_checkpoint(tmp_path / "model.safetensors", trained)
    return tmp_path / "model.safetensors"


def edit_header(path, **changes):
    with safe_open(path, "pt") as file:
        header = json.loads(file.metadata()["sandwich"])
    tensors = {name: tensor.clone() for name, tensor in load_file(path).items()}
    save_file(tensors, path, {"sandwich": json.dumps(header | changes)})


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
        (lambda path: edit_header(path, format=2), "format 2.*upgrade"),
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
    model, _ = sandwich.load_checkpoint(Path(__file__).parent / "released/format-1.safetensors")
    rows = np.arange(43)
    x = np.column_stack([np.sin(rows), np.sin(rows**2) + rows % 3, rows % 5]).astype("f")
    x[::7, 0] = np.nan
    task = Task(x[:40], rows[:40] % 3, x[40:], np.empty(0), ("num", "num", "cat"))
    wanted = [[0.5232, 0.4325, 0.0443], [0.0632, 0.3024, 0.6344], [0.878, 0.1119, 0.0101]]
    np.testing.assert_allclose(sandwich.predict(model, [task])[0], wanted, atol=2e-4)
