import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.utils import parameters_to_vector

import dagzoo
import sandwich
from dagzoo.core.settings import validate
from sandwich import ModelConfig, Training
from sandwich.devices import cpu_settings
from sandwich.learners import LEARNERS, TrainingRecipe
from sandwich.training import trainer
from sandwich.training.recipe import rate_share

SHORT = {"cells": 12_000, "batch_tasks": 4, "device": "cpu"}
TINY = ModelConfig(rounds=1, width=4, latent_width=4)
RECIPES = """
import torch

def one_cycle(model, learning_rate, weight_decay, steps):
    global scheduler
    optimizer = torch.optim.AdamW(model.parameters(), learning_rate, weight_decay=weight_decay)
    scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, learning_rate, total_steps=steps)
    return optimizer, scheduler

def adamw(model, learning_rate, weight_decay, steps):
    return torch.optim.AdamW(model.parameters(), learning_rate, weight_decay=weight_decay)

class TwoSets(torch.optim.SGD):
    "Like a schedule-free optimizer, it is scored with other weights than it trains."
    shift = 100.0
    def train(self): self.move(0.0)
    def eval(self): self.move(100.0)
    def move(self, shift):
        self.param_groups[0]["params"][0].data += shift - self.shift
        self.shift = shift

def two_sets(model, learning_rate, **_):
    optimizer = TwoSets(model.parameters(), learning_rate)
    optimizer.shift = 0.0
    return optimizer

def nothing(model, **_):
    return None
"""


def weights(model):
    return parameters_to_vector(model.parameters()).detach()


@pytest.fixture
def recipes(tmp_path, monkeypatch):
    (tmp_path / "own_recipes.py").write_text(RECIPES)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.fixture
def run(small_prior, recipes):
    def run(state_path=None, on_step=None, **recipe):
        training = Training(**SHORT | recipe)
        return sandwich.train(
            small_prior, TINY, training, 0, state_path=state_path, on_step=on_step
        )

    return run


@pytest.fixture(params=LEARNERS)
def learner(request):
    if extra := LEARNERS[request.param].extra:
        pytest.importorskip(extra)
    return ModelConfig(name=request.param)


def test_every_learner_learns_repeats_and_opens_from_its_checkpoint(
    learner, small_prior, tasks, tmp_path
):
    def loss(model):
        found = zip(sandwich.predict(model, tasks), tasks, strict=True)
        return np.mean([-np.log(p[np.arange(len(p)), task.y_test]).mean() for p, task in found])

    training = Training(**SHORT | {"cells": 40_000})
    first, again = (sandwich.train(small_prior, learner, training, 0) for _ in range(2))
    assert torch.equal(weights(first.model), weights(again.model))
    # The kernel network solves before it has learnt anything, so it has little left to gain.
    gain = 0 if learner.name == "kernel" else 0.03
    assert loss(first.model) < loss(sandwich.build_model(learner)) - gain
    sandwich.save_checkpoint(tmp_path / "model", first)
    model, recipe = sandwich.load_checkpoint(tmp_path / "model")
    assert loss(model) == loss(first.model)
    assert None not in [recipe.model.width, *dict(recipe.training).values()]


def test_every_learner_predicts_among_many_classes(learner):
    y = np.arange(130) % 13
    x = np.column_stack([y, y % 2]).astype("f")
    task = dagzoo.Task(x[:100], y[:100], x[100:], y[100:], ("num", "cat"))
    few = replace(task, y_train=y[:100] % 3)
    found = sandwich.predict(sandwich.build_model(learner), [task, few])
    assert [each.shape for each in found] == [(30, 13), (30, 3)]
    assert (found[0] > 0).all()
    np.testing.assert_allclose(found[0].sum(1), 1, atol=1e-5)


def test_every_learner_has_the_same_seed_policy(learner):
    seeded = learner.model_copy(update={"initial_weights": "seeded"})
    fixed, moving = (
        [weights(sandwich.build_model(config, seed)) for seed in (0, 1)]
        for config in (learner, seeded)
    )
    assert torch.equal(*fixed)
    assert not torch.equal(*moving)


def test_so_has_a_factory():
    own = ModelConfig(factory="torch.nn:Linear", options={"in_features": 2, "out_features": 2})
    assert torch.equal(*(weights(sandwich.build_model(own, seed)) for seed in (0, 1)))


def test_a_missing_package_is_named_with_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "tabicl", None)
    with pytest.raises(dagzoo.ConfigError, match=r"pip install .*\[tabicl\]"):
        sandwich.build_model(ModelConfig(name="tabicl"))


@pytest.mark.parametrize(
    ("block", "data", "message"),
    [
        (ModelConfig, {"name": "sandwitch"}, "Did you mean sandwich"),
        (ModelConfig, {"layers": 2}, "layers: the sandwich has no such size"),
        (ModelConfig, {"name": "tabicl", "factory": "a:b"}, "give one"),
        (ModelConfig, {"options": {"a": 1}}, "no factory is given"),
        (ModelConfig, {"factory": "a:b", "width": 8}, "under options"),
        (Training, {"optimizer": "adamW"}, "Did you mean adamw"),
        (Training, {"warmup": 2.5}, "whole number of steps"),
    ],
)
def test_wrong_settings_are_named(block, data, message):
    with pytest.raises(dagzoo.ConfigError, match=message):
        validate(block, data, "study")


def test_unset_keys_come_from_the_learner():
    training, tabicl = Training(weight_decay=0.1), ModelConfig(name="tabicl", layers=3)
    assert training.recipe(ModelConfig()) == (24, 0.02, "muon", 0.1, 5, "trapezoid")
    assert training.recipe(tabicl) == (4, 0.01, "muon", 0.1, 5, "trapezoid")
    assert tabicl.sizes == {"width": 32, "heads": 2, "layers": 3}


@pytest.mark.parametrize(
    ("schedule", "warmup", "wanted"),
    [
        ("constant", 0, [1, 1, 1, 1, 1]),
        ("constant", 4, [0.25, 0.5, 0.75, 1, 1]),
        ("trapezoid", 0, [1, 1, 0.75, 0.5, 0.25]),
        ("linear", 0.4, [0.5, 1, 1, 2 / 3, 1 / 3]),
        ("cosine", 0.4, [0.5, 1, 1, 0.75, 0.25]),
    ],
)
def test_the_rate_over_five_steps(schedule, warmup, wanted):
    recipe = TrainingRecipe(schedule=schedule, warmup=warmup)
    found = [rate_share(recipe, step, step / 5, (step + 1) / 5) for step in range(5)]
    assert found == pytest.approx(wanted)


def test_adamw_is_torchs_own_loop(run, monkeypatch):
    seen, backward = [], trainer.backward
    monkeypatch.setattr(trainer, "backward", lambda *args: seen.append(args) or backward(*args))
    recipe = {"optimizer": "adamw", "weight_decay": 0.3, "warmup": 0, "schedule": "constant"}
    trained = run(**recipe)
    model = sandwich.build_model(TINY)
    optimizer = torch.optim.AdamW(model.parameters(), 0.02, weight_decay=0.3)
    for _, *step in seen:
        with cpu_settings(1):
            backward(model, *step)
        gradients = [weight.grad for weight in model.parameters()]
        scale = 1 / max(torch.nn.utils.get_total_norm(gradients).item(), 1)
        for gradient in gradients:
            gradient.mul_(scale)
        optimizer.step()
        optimizer.zero_grad()
    assert torch.equal(weights(trained.model), weights(model))


def test_a_function_that_gives_only_an_optimizer_gets_the_schedule(run):
    named, own = (run(optimizer=name, schedule="cosine") for name in ("adamw", "own_recipes:adamw"))
    assert torch.equal(weights(named.model), weights(own.model))
    assert not torch.equal(weights(named.model), weights(run(optimizer="adamw").model))


def test_a_function_is_told_the_steps_that_its_scheduler_takes(run):
    trained = run(optimizer="own_recipes:one_cycle")
    scheduler = sys.modules["own_recipes"].scheduler
    assert scheduler.last_epoch == scheduler.total_steps == len(trained.steps)


def test_an_optimizer_with_weights_for_scoring_is_scored_with_them(run):
    trained = run(optimizer="own_recipes:two_sets")
    assert min(weights(trained.model)[0], weights(trained.halfway)[0]) > 90
    assert max(step.loss for step in trained.steps) < 2


@pytest.mark.parametrize("optimizer", ["muon", "adam", "sgd"])
def test_weight_decay_shrinks_the_weights(run, optimizer):
    plain, decayed = (run(optimizer=optimizer, weight_decay=decay).model for decay in (0, 2))
    assert weights(decayed).norm() < 0.95 * weights(plain).norm()


@pytest.mark.parametrize("optimizer", ["adamw", "own_recipes:one_cycle"])
def test_any_optimizer_resumes_to_the_same_weights(run, optimizer, tmp_path, monkeypatch):
    def stop(step):
        if step.share > 0.4:
            raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "SAVE_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "state", stop, optimizer=optimizer)
    later = []
    resumed = run(tmp_path / "state", later.append, optimizer=optimizer)
    assert later[0].share > 0.4
    assert torch.equal(weights(resumed.model), weights(run(optimizer=optimizer).model))


@pytest.mark.parametrize(
    ("name", "message"), [("own_recipes:nothing", "gave .NoneType"), ("nowhere:f", "PYTHONPATH")]
)
def test_a_faulty_optimizer_function_is_named(run, name, message):
    with pytest.raises(dagzoo.ConfigError, match=f"training.optimizer.*{message}"):
        run(optimizer=name)


def test_a_budget_too_small_is_refused_with_one_that_does():
    large = dagzoo.Prior().with_sizes({"train_rows": (1024, 1024), "features": (100, 100)})
    with pytest.raises(dagzoo.ConfigError, match=r"buys 1 step .* at least 19,000,000 "):
        sandwich.train(large, ModelConfig(), Training(), 0)
    sandwich.check_budget(large, ModelConfig(), Training(cells=19_000_000))
    sandwich.check_budget(large, ModelConfig(), Training(batch_tasks=2))
