"""One step's gradient, and the trial step that tells whether a GPU can take one."""

from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor, nn

from dagzoo import Task, TaskSource
from sandwich import devices
from sandwich.building import build_model
from sandwich.config import ModelConfig
from sandwich.grouping import passes
from sandwich.lanes import LANES, Lane
from sandwich.training.config import Training
from sandwich.training.muon import Muon
from sandwich.training.ranks import Ranks

TRIAL_CLASSES = 10


def backward(
    network: nn.Module, lane: Lane, tasks: Sequence[Task], device: torch.device, ranks: Ranks
) -> Tensor:
    """This rank's part of the loss of a test row, on the device. The weights get the gradient."""
    own = tasks[ranks.rank :: ranks.count]
    # A rank without a task must still take part in the average, so it adds nothing to it.
    rows = sum(len(task.y_test) for task in tasks) if own else torch.inf
    own = own or tasks[:1]
    mixed = devices.precision(device) == "bfloat16"
    parts, losses = passes(own, device.type), []
    not_yet_shared = getattr(network, "no_sync", nullcontext)
    for members in parts:
        batch, targets = lane.encode([own[member] for member in members], device)
        with nullcontext() if members is parts[-1] else not_yet_shared():
            with torch.autocast(device.type, torch.bfloat16) if mixed else nullcontext():
                outputs = lane.checked(network(batch), batch)
            loss = lane.loss(outputs, targets) / rows
            (loss * ranks.count).backward()  # DDP takes the mean over the ranks
        losses.append(loss.detach())
    return torch.stack(losses).double().sum()


def trial_step(
    prior: TaskSource, model: ModelConfig, training: Training, device: torch.device
) -> None:
    """Takes a step of a new model on a batch of the prior's largest tables, filled with noise."""
    sizes, recipe = prior.table_sizes, training.recipe(model)
    split, columns = sizes.train_rows[1], sizes.features[1]
    x = np.random.default_rng(0).random((split + sizes.test_rows[1], columns), np.float32)
    y = np.arange(len(x)) % min(prior.most_classes or TRIAL_CLASSES, split)
    y = y.astype(np.float32) if prior.task_kind == "regression" else y
    task = Task(x[:split], y[:split], x[split:], y[split:], ("num",) * columns)
    with devices.own_random_state(device):
        network = build_model(model, task=prior.task_kind).to(device).train()
        optimizer = Muon(network, recipe.learning_rate, 0)  # no other here holds more
        loss = backward(
            network, LANES[prior.task_kind], [task] * recipe.batch_tasks, device, Ranks()
        )
        optimizer.step(1, 1)
        loss.item()  # a GPU reports its errors when it is waited for
