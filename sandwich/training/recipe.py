"""From a recipe's names to its optimizer and its learning rate at each step."""

import math
import pkgutil
from collections.abc import Callable
from functools import partial

import torch
from torch import nn
from torch.optim.lr_scheduler import LRScheduler

from dagzoo import ConfigError
from sandwich.learners import TrainingRecipe
from sandwich.training.muon import Muon
from sandwich.training.optimizer import Optimizer, TorchOptimizers

DECAY_SHARE = 0.8

_TORCH: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adamw": torch.optim.AdamW,
    "adam": torch.optim.Adam,
    "sgd": partial(torch.optim.SGD, momentum=0.9),
}
_SCHEDULES: dict[str, Callable[[float], float]] = {
    "trapezoid": lambda progress: (1 - progress) / DECAY_SHARE,
    "cosine": lambda progress: (1 + math.cos(math.pi * progress)) / 2,
    "linear": lambda progress: 1 - progress,
    "constant": lambda progress: 1.0,
}


def rate_share(recipe: TrainingRecipe, steps: int, before: float, after: float) -> float:
    """The share of the peak rate after `steps` steps, as the budget goes from `before` to `after`.

    torch's schedulers count steps, and a budget of cells buys each prior another number of those.
    """
    if 0 < recipe.warmup < 1:
        warm, before = after / recipe.warmup, max(before - recipe.warmup, 0) / (1 - recipe.warmup)
    else:
        warm = (steps + 1) / max(recipe.warmup, 1)
    return min(warm, 1.0, _SCHEDULES[recipe.schedule](before))


def build_optimizer(
    model: nn.Module, recipe: TrainingRecipe, count_steps: Callable[[], int]
) -> Optimizer:
    """`count_steps` gives the length of the run, which only a user's function is told."""
    rate, decay = recipe.learning_rate, recipe.weight_decay
    if recipe.optimizer == "muon":
        return Muon(model, rate, decay)
    if recipe.optimizer in _TORCH:
        own = _TORCH[recipe.optimizer](model.parameters(), lr=rate, weight_decay=decay)
        return TorchOptimizers(model, [own])
    named, steps = f"training.optimizer = {recipe.optimizer!r}", count_steps()
    try:
        build = pkgutil.resolve_name(recipe.optimizer)
        made = build(model, learning_rate=rate, weight_decay=decay, steps=steps)
    except (ImportError, AttributeError, TypeError) as error:
        raise ConfigError(
            f"{named}: {error}. The module must be installed, or on PYTHONPATH, wherever trials "
            "run, and the function must take (model, learning_rate, weight_decay, steps)."
        ) from error
    parts = made if isinstance(made, list | tuple) else [made]
    optimizers = [part for part in parts if isinstance(part, torch.optim.Optimizer)]
    schedulers = [part for part in parts if isinstance(part, LRScheduler)]
    if not optimizers or len(optimizers) + len(schedulers) < len(parts):
        kinds = ", ".join(type(part).__name__ for part in parts)
        raise ConfigError(
            f"{named} gave ({kinds}). It must give a torch optimizer, or a tuple of optimizers "
            "and their schedulers."
        )
    return TorchOptimizers(model, optimizers, schedulers)
