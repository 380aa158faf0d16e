"""The inner problem: θ*(φ), by gradient steps on fresh tasks until the budget is spent."""

import copy
import math
import multiprocessing
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import nn
from torch.nn.functional import cross_entropy

from dagzoo import Task, TaskSource
from sandwich.batch import PADDING, Batch
from sandwich.checkpoint import Recipe
from sandwich.config import ModelConfig
from sandwich.devices import cpu_settings, find_device
from sandwich.grouping import passes
from sandwich.lanes import class_logits
from sandwich.learners import build_model
from sandwich.training.config import Training, require_classes
from sandwich.training.optimizer import CLIP_NORM, Optimizer
from sandwich.training.outcome import Diverged, Step, Trained
from sandwich.training.run_state import RunState
from sandwich.training.stream import batches

WARMUP_STEPS = 5
DECAY_SHARE = 0.8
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
) -> Trained:
    """Trains a new model on tasks from `prior`. Only the first four arguments decide its weights.

    Args:
        on_step: Called after each step.
        generators: Processes that generate tasks ahead; with 0, this process does.
        state_path: The run is saved here every half minute, and resumes from it.
            The caller deletes it once the checkpoint is safe.

    Raises:
        Diverged: The loss blew up.
        PriorError: φ gave no valid task.
    """
    require_classes(prior, "prior")
    device = find_device(training.device)
    if device.type == "cuda" and not multiprocessing.current_process().daemon:
        generators = max(generators, 1)  # else the GPU waits; a daemon cannot have children
    gpus = [device] if device.type == "cuda" else []
    with cpu_settings(training.threads), torch.random.fork_rng(gpus):
        network = build_model(model, seed).to(device).train()
        recipe = Recipe(model=model, prior=prior, training=training, seed=seed)
        run = RunState(recipe, network, copy.deepcopy(network), Optimizer(network))
        if state_path and Path(state_path).exists():
            run.load(Path(state_path))
        saved = clock = time.perf_counter()
        for batch in batches(prior, training, seed, run.position, generators):
            generated = time.perf_counter()
            before = run.steps[-1].share if run.steps else 0.0
            # Dropout in another model then repeats after a resume.
            for source in [torch.default_generator, *torch.cuda.default_generators]:
                source.manual_seed(hash((seed, len(run.steps))))
            loss = _backward(network, batch.tasks, device)
            norm = run.optimizer.step(training.learning_rate * _schedule(len(run.steps), before))
            if not (loss < DIVERGED_LOSS and math.isfinite(norm)):
                raise Diverged(
                    f"Training diverged at step {len(run.steps) + 1}, with loss {loss:.3g} and "
                    f"gradient norm {norm:.3g}: lower training.learning_rate "
                    f"({training.learning_rate})."
                )
            share = min(batch.cells / training.cells, 1.0)
            if before < 0.5 <= share:
                run.halfway.load_state_dict(network.state_dict())
            run.steps.append(Step(batch.cells, share, loss, norm, norm > CLIP_NORM))
            run.position = batch.position
            run.generate_seconds += generated - clock
            run.train_seconds += time.perf_counter() - generated
            if state_path and generated - saved >= SAVE_SECONDS:
                run.save(Path(state_path))
                saved = generated
            if on_step:
                on_step(run.steps[-1])
            clock = time.perf_counter()
    return Trained(
        model=network.eval(),
        halfway=run.halfway.eval(),
        prior=prior,
        config=model,
        training=training,
        seed=seed,
        steps=run.steps,
        generate_seconds=run.generate_seconds,
        train_seconds=run.train_seconds,
    )


def _schedule(steps: int, share: float) -> float:
    """The share of the peak learning rate, after `steps` steps and `share` of the budget."""
    return min((steps + 1) / WARMUP_STEPS, 1.0, (1 - share) / DECAY_SHARE)


def _backward(network: nn.Module, tasks: Sequence[Task], device: torch.device) -> float:
    """L_in for a test row of these tasks; leaves its gradient on the weights."""
    rows = sum(len(task.y_test) for task in tasks)
    total = 0.0
    for members in passes(tasks, device.type):
        part = [tasks[member] for member in members]
        batch, labels = Batch.with_targets(part, device)
        with torch.autocast(device.type, torch.bfloat16, enabled=_mixed_precision(device)):
            logits = class_logits(network(batch), batch)
        loss = cross_entropy(logits.mT, labels, ignore_index=PADDING, reduction="sum") / rows
        loss.backward()
        total += loss.item()
    return total


def _mixed_precision(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
