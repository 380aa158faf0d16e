"""Checkpoints: safetensors files whose metadata holds the recipe, a checksum and a format."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from dagzoo import ConfigError
from dagzoo.core.files import atomic_write
from dagzoo.core.settings import Block, validate
from dagzoo.sources.loading import AnySource
from dagzoo.task import Kind
from sandwich.building import build_model
from sandwich.config import ModelConfig, from_format_1
from sandwich.training.config import Training
from sandwich.training.outcome import Trained

FORMAT = 2
PRETRAINED: dict[Kind, Path] = {
    "classification": Path(__file__).parent / "pretrained.safetensors",
    "regression": Path(__file__).parent / "pretrained-regression.safetensors",
}
# Far above any trained weight, and far below most numbers that stray bytes make.
_LARGEST_WEIGHT = 1e6
_WAY_OUT = {
    "checkpoint": "Restore it from a copy, or train it again.",
    "training state": "Delete it to start the run afresh.",
}


class Recipe(Block):
    """All that decides a model's weights."""

    model: ModelConfig
    prior: AnySource
    training: Training
    seed: int

    def resolved(self) -> Self:
        """With the learner's own values spelled out."""
        own = {"model": self.model.resolved(), "training": self.training.resolved(self.model)}
        return self.model_copy(update=own)


class Stored(NamedTuple):
    """What a file holds."""

    path: Path
    kind: str
    recipe: Recipe
    tensors: dict[str, Tensor]
    unsigned: bool  # of format 1, which has no checksum


def storable(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Copies, since safetensors refuses tensors that share memory, as tied weights do."""
    return {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}


def checksum(tensors: Mapping[str, Tensor], header: object = None) -> str:
    """SHA-256 of a header, and of storable tensors with their names, types and shapes."""
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def write_tensors(path: Path, kind: str, recipe: Recipe, tensors: Mapping[str, Tensor]) -> None:
    """Stores a `kind` of file. One metadata key keeps the bytes the same from run to run."""
    header = {"format": FORMAT, "kind": kind, **recipe.model_dump(mode="json")}
    copies = storable(tensors)
    header["checksum"] = checksum(copies, header)
    try:
        with atomic_write(path) as draft:
            draft.write_bytes(safetensors.torch.save(copies, {"sandwich": json.dumps(header)}))
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}.") from None


def read_tensors(path: Path, kind: str) -> Stored:
    """What `write_tensors` stored."""
    try:
        with safe_open(path, "pt") as file:
            header: dict[str, Any] = dict(json.loads((file.metadata() or {})["sandwich"]))
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error}.") from None
    except SafetensorError as error:
        raise ConfigError(
            f"{path} is damaged, or is not a safetensors file: {error}. {_WAY_OUT[kind]}"
        ) from None
    except KeyError, TypeError, ValueError, RecursionError:
        raise ConfigError(
            f"{path} is a safetensors file, but not a sandwich {kind}, or it is damaged."
        ) from None
    signature = header.pop("checksum", None)
    signed = signature is not None or header.get("format") == FORMAT
    intact = not signed or signature == checksum(tensors, header)
    if (version := header.pop("format", None)) not in (1, FORMAT):
        raise ConfigError(
            f"{path} has format {version!r}, and this release reads formats 1 and {FORMAT}: "
            "upgrade prior-search. If this release wrote it, it is damaged."
        )
    if not intact:
        raise ConfigError(f"{path} is damaged: its checksum does not match. {_WAY_OUT[kind]}")
    if (found := header.pop("kind", None)) != kind:
        raise ConfigError(f"{path} holds a {found}, not a {kind}.")
    if version == 1:
        header["model"] = from_format_1(header.get("model"))
    return Stored(path, kind, validate(Recipe, header, str(path)).resolved(), tensors, not signed)


def load_weights(untrained: nn.Module, stored: Stored) -> None:
    """Gives a new module the stored tensors, unless they do not fit it or show damage."""
    before = storable(untrained.state_dict()) if stored.unsigned else {}
    try:
        untrained.load_state_dict(stored.tensors)
    except RuntimeError as error:
        raise ConfigError(f"The weights in {stored.path} do not fit its config. {error}") from None
    for name, first in before.items():
        tensor = stored.tensors[name]
        if not tensor.is_floating_point():
            continue
        wild = ~(tensor.abs() < _LARGEST_WEIGHT) & (first.abs() < _LARGEST_WEIGHT)
        # Training does not land on 0, unless a user's model prunes itself.
        erased = (tensor == 0) & (first != 0) & (stored.recipe.model.factory is None)
        if wild.any() or erased.sum() > 1:
            raise ConfigError(
                f"{stored.path} is damaged: {name} holds values that no training gives. "
                + _WAY_OUT[stored.kind]
            )


def save_checkpoint(path: str | Path, trained: Trained) -> None:
    """Writes the model; a file already at `path` is replaced whole or not at all."""
    recipe = Recipe(
        model=trained.config, prior=trained.prior, training=trained.training, seed=trained.seed
    )
    write_tensors(Path(path), "checkpoint", recipe, trained.model.state_dict())


def load_checkpoint(path: str | Path, factory: str | None = None) -> tuple[nn.Module, Recipe]:
    """The model, on the CPU, and what made it.

    None of its prior's code runs. A checkpoint of your own architecture names a function to
    call, so it opens only if the caller names the same `factory`.
    """
    stored = read_tensors(Path(path), "checkpoint")
    recipe = stored.recipe
    if recipe.model.factory != factory:
        raise ConfigError(
            f"{path} was built with factory={recipe.model.factory!r}, not {factory!r}. Opening it "
            "imports and calls its factory: pass that same name if you trust it."
        )
    model = build_model(recipe.model, task=recipe.prior.task_kind).float()
    load_weights(model, stored)
    return model.eval(), recipe
