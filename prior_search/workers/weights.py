"""A trained model and its halfway state as bytes, so that it is scored later without training."""

import safetensors.torch
from torch import nn

import sandwich
from sandwich import ModelConfig, Trained, Training
from sandwich.devices import find_device


def pack(trained: Trained) -> bytes:
    tensors = nn.ModuleList([trained.halfway, trained.model]).state_dict()
    # Copies, since safetensors refuses tensors that share memory, as tied weights do.
    return safetensors.torch.save({k: x.cpu().contiguous().clone() for k, x in tensors.items()})


def unpack(weights: bytes, config: ModelConfig, training: Training) -> list[nn.Module]:
    """The models at half the budget and at the whole."""
    models = nn.ModuleList([sandwich.build_model(config), sandwich.build_model(config)]).float()
    models.load_state_dict(safetensors.torch.load(weights))
    return list(models.to(find_device(training.device)))
