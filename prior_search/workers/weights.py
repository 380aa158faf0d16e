"""A trained model and its halfway state as bytes, so that it is scored later without training."""

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import nn

import sandwich
from dagzoo import ConfigError
from dagzoo.task import Kind
from sandwich import ModelConfig, Trained, Training
from sandwich.checkpoint import checksum, storable
from sandwich.devices import find_device


def pack(trained: Trained) -> bytes:
    return pack_models(trained.halfway, trained.model)


def pack_models(halfway: nn.Module, model: nn.Module) -> bytes:
    tensors = storable(nn.ModuleList([halfway, model]).state_dict())
    return safetensors.torch.save(tensors | {"checksum": _checksum(tensors)})


def unpack(weights: bytes, config: ModelConfig, training: Training, task: Kind) -> list[nn.Module]:
    """The models at half the budget and at the whole."""
    models = nn.ModuleList(sandwich.build_model(config, task=task) for _ in range(2)).float()
    try:
        tensors = safetensors.torch.load(weights)
        signature = tensors.pop("checksum", None)  # release 0.1.0 stored none
        models.load_state_dict(tensors)
    except SafetensorError, RuntimeError:
        intact = False
    else:
        finite = all(weight.isfinite().all() for weight in models.parameters())
        intact = finite if signature is None else torch.equal(signature, _checksum(tensors))
    if not intact:
        raise ConfigError(
            "A stored model's weights.safetensors is damaged. Delete its folder under "
            "confirmation/, and the same command trains it again."
        )
    return list(models.to(find_device(training.device)))


def _checksum(tensors: dict[str, torch.Tensor]) -> torch.Tensor:
    return torch.tensor(list(bytes.fromhex(checksum(tensors))), dtype=torch.uint8)
