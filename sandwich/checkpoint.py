"""Checkpoints: safetensors files whose metadata holds the config, φ and a format version."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from dagzoo import ConfigError
from dagzoo.core.files import atomic_write
from dagzoo.core.settings import Block, validate
from dagzoo.sources.loading import AnySource
from sandwich.config import ModelConfig
from sandwich.learners import build_model
from sandwich.training.config import Training
from sandwich.training.outcome import Trained

FORMAT = 1


class Recipe(Block):
    """All that decides a model's weights."""

    model: ModelConfig
    prior: AnySource
    training: Training
    seed: int


def write_tensors(path: Path, kind: str, recipe: Recipe, tensors: Mapping[str, Tensor]) -> None:
    """Stores a `kind` of file. One metadata key keeps the bytes the same from run to run."""
    header = {"format": FORMAT, "kind": kind, **recipe.model_dump(mode="json")}
    # Copies, since safetensors refuses tensors that share memory, as tied weights do.
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    try:
        with atomic_write(path) as draft:
            draft.write_bytes(safetensors.torch.save(copies, {"sandwich": json.dumps(header)}))
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}.") from None


def read_tensors(path: Path, kind: str) -> tuple[Recipe, dict[str, Tensor]]:
    """What `write_tensors` stored."""
    try:
        with safe_open(path, "pt") as file:
            header: dict[str, Any] = dict(json.loads((file.metadata() or {})["sandwich"]))
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error}.") from None
    except SafetensorError as error:
        raise ConfigError(f"{path} is damaged, or is not a safetensors file: {error}.") from None
    except (KeyError, TypeError, ValueError, RecursionError):
        raise ConfigError(f"{path} is a safetensors file, but not a sandwich {kind}.") from None
    if (version := header.pop("format", None)) != FORMAT:
        raise ConfigError(
            f"{path} has format {version!r}, and this release reads format {FORMAT}: "
            "upgrade prior-search."
        )
    if (found := header.pop("kind", None)) != kind:
        raise ConfigError(f"{path} holds a {found}, not a {kind}.")
    return validate(Recipe, header, str(path)), tensors


def save_checkpoint(path: str | Path, trained: Trained) -> None:
    """Writes the model; a file already at `path` is replaced whole or not at all."""
    recipe = Recipe(
        model=trained.config, prior=trained.prior, training=trained.training, seed=trained.seed
    )
    write_tensors(Path(path), "checkpoint", recipe, trained.model.state_dict())


def load_checkpoint(path: str | Path, factory: str | None = None) -> tuple[nn.Module, Recipe]:
    """The model, on the CPU, and what made it.

    A checkpoint of another architecture names a function to call, so it opens only if the
    caller names the same `factory`.
    """
    recipe, tensors = read_tensors(Path(path), "checkpoint")
    if recipe.model.factory != factory:
        raise ConfigError(
            f"{path} was built with factory={recipe.model.factory!r}, not {factory!r}. Opening it "
            "imports and calls its factory: pass that same name if you trust it."
        )
    model = build_model(recipe.model).float()
    try:
        model.load_state_dict(tensors)
    except RuntimeError as error:
        raise ConfigError(f"The weights in {path} do not fit its config. {error}") from None
    return model.eval(), recipe
