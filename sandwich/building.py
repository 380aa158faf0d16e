"""From a learner's settings to its untrained network."""

import pkgutil

import torch
from torch import nn

from dagzoo import ConfigError
from dagzoo.task import Kind
from sandwich.config import ModelConfig


def build_model(config: ModelConfig, seed: int = 0, task: Kind = "classification") -> nn.Module:
    """An untrained model on the CPU. The caller's random state is left as it was.

    By default it has the same weights whatever the seed: that noise says nothing about a prior.
    """
    learner = config.learner
    network = (task == "regression" and learner.regressor) or learner.network
    config.check()
    named = f"model.{'factory' if config.factory else 'name'} = {config.label!r}"
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed if config.initial_weights == "seeded" else 0)
        try:
            model = pkgutil.resolve_name(network)(**config.sizes, **config.options)
        except (ImportError, AttributeError, TypeError) as error:
            raise ConfigError(
                f"{named}: {error}. The module must be installed, or on PYTHONPATH, wherever "
                "trials run, and the function must take model.options."
            ) from error
    if not isinstance(model, nn.Module):
        raise ConfigError(f"{named} gave a {type(model).__name__}, not a torch.nn.Module.")
    return model
