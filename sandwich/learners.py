"""The learner: the sandwich, or any module that maps a Batch to logits."""

import pkgutil

import torch
from torch import nn

from dagzoo import ConfigError
from sandwich.config import ModelConfig
from sandwich.network.sandwich import Sandwich


def build_model(config: ModelConfig, seed: int = 0) -> nn.Module:
    """An untrained model on the CPU. The caller's random state is left as it was.

    A sandwich starts from the same weights whatever the seed: that noise says nothing about φ.
    """
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed if config.factory else 0)
        if config.factory is None:
            return Sandwich(config)
        try:
            model = pkgutil.resolve_name(config.factory)(**config.options)
        except (ImportError, AttributeError, TypeError) as error:
            raise ConfigError(
                f"model.factory = {config.factory!r}: {error}. The module must be installed, or "
                "on PYTHONPATH, wherever trials run, and the function must take model.options."
            ) from error
    if not isinstance(model, nn.Module):
        raise ConfigError(
            f"model.factory = {config.factory!r} gave a {type(model).__name__}, "
            "not a torch.nn.Module."
        )
    return model
