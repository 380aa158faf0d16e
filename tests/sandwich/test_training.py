import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import torch

import dagzoo
import sandwich
from sandwich import ModelConfig, Training, devices
from sandwich.grouping import PASS_COSTS, PassCost, group_by_shape, passes
from sandwich.lanes import LANES
from sandwich.training import stream
from sandwich.training.gradient import backward
from sandwich.training.muon import Muon
from sandwich.training.ranks import Ranks

SHORT = Training(cells=20_000, batch_tasks=4, device="cpu")
OWN_MODEL = """
import torch

class Shares(torch.nn.Module):
    def __init__(self, extra=0):
        super().__init__()
        self.scale, self.extra = torch.nn.Parameter(torch.zeros(())), extra

    def forward(self, batch):
        names = torch.arange(batch.classes.shape[1] + self.extra)
        counts = (batch.y_train[..., None] == names).sum(1, keepdim=True)
        logits = torch.dropout(self.scale * counts.log1p(), 0.1, self.training)
        return logits.expand(-1, batch.x_test.shape[1], -1)
"""


def log_loss(model, tasks):
    found = zip(sandwich.predict(model, tasks), tasks, strict=True)
    return np.mean([-np.log(p[np.arange(len(p)), task.y_test]).mean() for p, task in found])


def same_weights(one, other):
    pairs = zip(one.state_dict().values(), other.state_dict().values(), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


@pytest.fixture
def own_model(tmp_path, monkeypatch):
    (tmp_path / "shares_model.py").write_text(OWN_MODEL)
    monkeypatch.syspath_prepend(tmp_path)
    return ModelConfig(factory="shares_model:Shares")


def test_training_beats_the_untrained_and_the_halfway_model(trained, tasks):
    untrained = sandwich.build_model(trained.config)
    losses = [log_loss(model, tasks) for model in (trained.model, trained.halfway, untrained)]
    assert losses[0] < losses[1] < 0.8 * losses[2]


def test_the_budget_is_spent_to_within_a_batch(trained):
    assert 0 <= trained.steps[-1].cells - 100_000 < 8 * (64 + 24) * 8
    assert trained.steps[-1].share == 1
    assert all(step.clipped == (step.gradient_norm > 1) for step in trained.steps)
    assert min(trained.generate_seconds, trained.train_seconds) > 0


def test_no_task_comes_twice_and_the_curriculum_follows_the_budget():
    prior = dagzoo.Prior.model_validate(
        {
            "task": {"train_rows": [48, 64], "test_rows": 16, "classes": 2},
            "observation": {"features": 4},
            "curriculum": {"start_rows": 0.3, "ramp": 1},
        }
    )
    batches = list(stream.Stream(prior, 0, 20_000, 4).batches(stream.Position(), 0, Ranks()))
    seen = [task for batch in batches for task in batch.tasks]
    assert len({task.x_train.tobytes() for task in seen}) == len(seen)
    rows = [len(task.x_train) for task in seen]
    assert np.mean(rows[:8]) < 0.7 * np.mean(rows[-8:])


def test_only_the_seed_decides_the_weights(small_prior, monkeypatch):
    monkeypatch.setattr(stream, "POOL_BATCHES", 2)
    state = torch.get_rng_state()
    first, ahead, other = (
        sandwich.train(small_prior, ModelConfig(), SHORT, seed, generators=generators).model
        for seed, generators in [(0, 0), (0, 2), (1, 0)]
    )
    assert same_weights(first, ahead)
    assert not same_weights(first, other)
    assert torch.equal(state, torch.get_rng_state())


def test_a_killed_run_resumes_to_the_same_weights(small_prior, tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "POOL_BATCHES", 3)
    state = tmp_path / "state"
    script = f"""
import dagzoo, pathlib, time, sandwich
from sandwich.training import stream, trainer
trainer.SAVE_SECONDS, stream.POOL_BATCHES = 0, 3
def wait(step):
    if step.share > 0.6:
        pathlib.Path({str(tmp_path / "ready")!r}).touch()
        time.sleep(100)
sandwich.train(dagzoo.Prior.model_validate_json({small_prior.model_dump_json()!r}),
               sandwich.ModelConfig(), sandwich.{SHORT!r}, 0, on_step=wait, generators=1,
               state_path={str(state)!r})
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        while process.poll() is None and not (tmp_path / "ready").exists():
            time.sleep(0.05)
        process.kill()
        process.communicate(timeout=60)  # the pipe ends only when the generator has gone too
    with pytest.raises(dagzoo.ConfigError, match="unfinished run with another seed"):
        sandwich.train(small_prior, ModelConfig(), SHORT, 1, state_path=state)
    later = []
    resumed = sandwich.train(
        small_prior, ModelConfig(), SHORT, 0, state_path=state, on_step=later.append
    )
    whole = sandwich.train(small_prior, ModelConfig(), SHORT, 0)
    assert later[0].share > 0.6
    assert resumed.steps == whole.steps
    assert same_weights(resumed.model, whole.model)
    assert same_weights(resumed.halfway, whole.halfway)


def test_divergence_is_reported(small_prior):
    with pytest.raises(sandwich.Diverged, match=r"step \d+.*training.learning_rate"):
        sandwich.train(
            small_prior, ModelConfig(), SHORT.model_copy(update={"learning_rate": 10}), 0
        )


def test_a_prior_without_valid_tasks_keeps_its_message_across_processes():
    task = {"train_rows": 4, "test_rows": 4, "classes": 2, "min_skill": 0.8}
    hopeless = {"task": task, "observation": {"features": 2}}
    with pytest.raises(dagzoo.PriorError, match=r"task\.") as caught:
        sandwich.train(dagzoo.Prior.model_validate(hopeless), ModelConfig(), SHORT, 0, generators=1)
    assert "Traceback" not in str(caught.value)


def test_a_step_in_parts_has_the_same_gradient(trained, tasks, monkeypatch):
    def gradient():
        model = sandwich.build_model(trained.config)
        model.load_state_dict(trained.model.state_dict())
        optimizer = Muon(model, 0.02, 0)
        backward(model, LANES["classification"], tasks[:6], devices.CPU, Ranks())
        return optimizer.gradient

    whole = gradient()
    monkeypatch.setitem(PASS_COSTS, "cpu", PassCost(0, 1))
    torch.testing.assert_close(gradient(), whole, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("name", ["sandwich", "transformer"])
def test_mixed_precision_follows_full_precision(small_prior, monkeypatch, name):
    """The autocast that a GPU uses, on the CPU."""
    full = sandwich.train(small_prior, ModelConfig(name=name), SHORT, 0)
    monkeypatch.setattr(devices, "precision", lambda device: "bfloat16")
    mixed = sandwich.train(small_prior, ModelConfig(name=name), SHORT, 0)
    losses = [[step.loss for step in run.steps] for run in (mixed, full)]
    assert losses[0] != losses[1]
    assert (mixed.precision, full.precision) == ("bfloat16", "float32")
    np.testing.assert_allclose(*losses, atol=0.05)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_learns(trained, tasks):
    training = trained.training.model_copy(update={"device": "auto"})
    model = sandwich.train(trained.prior, trained.config, training, 0).model
    assert next(model.parameters()).is_cuda
    assert log_loss(model, tasks) == pytest.approx(log_loss(trained.model, tasks), rel=0.1)


def test_groups_hold_every_task_once_and_little_padding(tasks):
    def padded(groups):
        shapes = np.array([task.x_train.shape for task in tasks])
        return sum(len(members) * shapes[members].max(0).prod() for members in groups)

    groups = group_by_shape(tasks, 5)
    assert sorted(sum(groups, [])) == list(range(24))  # noqa: RUF017
    assert sorted(map(len, groups)) == [4, 5, 5, 5, 5]
    assert padded(groups) < 0.9 * padded(np.array_split(np.arange(24), 5))


def test_passes_part_unlike_tasks_keep_like_ones_and_bound_memory(tasks):
    def task(rows, columns):
        x, y = np.zeros((rows, columns), np.float32), np.arange(rows) % 2
        return replace(tasks[0], x_train=x, y_train=y, x_test=x[:10])

    narrow, wide = task(100, 3), task(100, 40)
    assert passes([narrow, wide], "cpu") == [[0, 1]]
    assert sorted(passes([narrow, wide] * 8, "cpu")) == [[*range(0, 16, 2)], [*range(1, 16, 2)]]
    assert len(passes([narrow, wide] * 8, "cuda")) == 1
    assert [len(members) for members in passes([wide] * 128, "cpu")] == [32] * 4
    assert sorted(passes([task(5000, 100)] * 2, "cpu")) == [[0], [1]]
    assert passes([], "cpu") == []


def test_another_model_trains_and_predicts(own_model, small_prior, tasks):
    runs = [sandwich.train(small_prior, own_model, SHORT, 0) for _ in range(2)]
    assert runs[0].model.scale > 0.02
    assert same_weights(runs[0].model, runs[1].model)
    unseen = replace(tasks[0], y_test=None)
    (probabilities,) = sandwich.predict(runs[0].model, [unseen])
    assert probabilities.argmax() == np.bincount(unseen.y_train).argmax()


def test_another_models_checkpoint_opens_only_by_name(own_model, small_prior, tmp_path):
    run = sandwich.train(small_prior, own_model, SHORT, 0)
    sandwich.save_checkpoint(tmp_path / "own", run)
    with pytest.raises(dagzoo.ConfigError, match="shares_model:Shares"):
        sandwich.load_checkpoint(tmp_path / "own")
    classifier = sandwich.SandwichClassifier(tmp_path / "own", factory="shares_model:Shares")
    assert classifier.fit([[0], [1], [2]], ["a", "b", "b"]).predict([[0]]) == ["b"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"factory": "no_such_module:build"}, "no_such_module"),
        ({"factory": "shares_model:Shares", "options": {"wdith": 1}}, "wdith"),
        ({"factory": "shares_model:Shares", "options": {"extra": 1}}, "logits of shape"),
        ({"factory": "builtins:dict"}, "not a torch.nn.Module"),
    ],
)
def test_a_faulty_factory_is_named(own_model, small_prior, settings, message):
    with pytest.raises(dagzoo.ConfigError, match=message):
        sandwich.train(small_prior, ModelConfig(**settings), SHORT, 0)
