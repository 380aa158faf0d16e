"""The inner problem: θ*(φ), by gradient steps on fresh tasks until the budget is spent."""

import copy
import math
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import torch

from dagzoo import ConfigError, TaskSource
from sandwich import devices
from sandwich.building import build_model
from sandwich.checkpoint import Recipe
from sandwich.config import ModelConfig
from sandwich.lanes import LANES
from sandwich.training.config import Training, check_budget
from sandwich.training.gradient import backward, trial_step
from sandwich.training.outcome import Diverged, Step, Trained
from sandwich.training.ranks import Ranks
from sandwich.training.recipe import build_optimizer, rate_share
from sandwich.training.run_state import RunState
from sandwich.training.stream import Stream

CLIP_NORM = 1.0
SAVE_SECONDS = 30.0
# Far above a uniform guess among any number of classes, and any slip that training outlives.
DIVERGED_LOSS = 1e3


def train(
    prior: TaskSource,
    model: ModelConfig,
    training: Training,
    seed: int,
    *,
    on_step: Callable[[Step], object] | None = None,
    generators: int = 0,
    state_path: str | Path | None = None,
    distributed: bool = False,
) -> Trained:
    """Trains a new model on tasks from `prior`. Only the first four arguments decide its weights.

    Args:
        on_step: Called after each step.
        generators: Processes that generate tasks ahead; with 0, this process does.
        state_path: The run is saved here every half minute, and resumes from it.
            The caller deletes it once the checkpoint is safe.
        distributed: Share each step among the ranks of torch's process group, with DDP.
            Every rank makes the same call, and gets the same model.

    Raises:
        Diverged: The loss blew up.
        PriorError: The prior gave no valid task.
    """
    lane = LANES[prior.task_kind]
    if "cells" not in training.model_fields_set:  # nobody chose the budget for these sizes
        check_budget(prior, model, training)
    recipe, ranks = training.recipe(model), Ranks.current() if distributed else Ranks()
    made_of = Recipe(model=model, prior=prior, training=training, seed=seed).resolved()
    stream = Stream(prior, seed, training.cells, recipe.batch_tasks)
    with devices.cpu_settings(training.threads):
        device = devices.find_device(training.device, partial(trial_step, prior, model, training))
    if len(set(ranks.gather((device.type, devices.precision(device))))) > 1:
        raise ConfigError("The ranks have unlike devices. Set training.device, or use like GPUs.")
    if device.type == "cuda":
        generators = max(generators, 1)  # else the GPU waits
    with devices.cpu_settings(training.threads), devices.own_random_state(device) as reseed:
        network = build_model(model, seed, prior.task_kind).to(device).train()
        halfway = copy.deepcopy(network)
        optimizer = build_optimizer(network, recipe, stream.count_steps)
        run = RunState(made_of, network, halfway, optimizer)
        if state_path:
            run.resume(Path(state_path), ranks)
        shared = ranks.wrap(network, model.learner.uses_every_weight)
        saved = clock = time.perf_counter()
        with closing(stream.batches(run.position, generators, ranks)) as batches:
            for batch in batches:
                generated = time.perf_counter()
                # Dropout then repeats after a resume.
                reseed(hash((seed, len(run.steps))) ^ ranks.rank)
                total = ranks.total(backward(shared, lane, batch.tasks, device, ranks))
                # The step's one wait for the device.
                loss, norm = torch.stack([total, optimizer.gradient_norm().double()]).tolist()
                if not (loss < DIVERGED_LOSS and math.isfinite(norm)):
                    raise Diverged(
                        f"Training diverged at step {len(run.steps) + 1}, with loss {loss:.3g} "
                        f"and gradient norm {norm:.3g}: lower training.learning_rate "
                        f"({recipe.learning_rate})."
                    )
                before = run.steps[-1].share if run.steps else 0.0
                share = min(batch.cells / training.cells, 1.0)
                rate = rate_share(recipe, len(run.steps), before, share)
                optimizer.step(rate, CLIP_NORM / max(norm, CLIP_NORM))
                if before < 0.5 <= share:
                    optimizer.use_for_scoring(True)
                    halfway.load_state_dict(network.state_dict())
                    optimizer.use_for_scoring(False)
                run.steps.append(Step(batch.cells, share, loss, norm, norm > CLIP_NORM))
                run.position = batch.position
                run.generate_seconds += generated - clock
                run.train_seconds += time.perf_counter() - generated
                if state_path and not ranks.rank and generated - saved >= SAVE_SECONDS:
                    run.save(Path(state_path))
                    saved = generated
                if on_step:
                    on_step(run.steps[-1])
                clock = time.perf_counter()
        optimizer.use_for_scoring(True)
    return Trained(
        model=network.eval(),
        halfway=halfway.eval(),
        prior=prior,
        config=run.recipe.model,
        training=run.recipe.training,
        seed=seed,
        steps=run.steps,
        generate_seconds=run.generate_seconds,
        train_seconds=run.train_seconds,
        precision=devices.precision(device),
    )
