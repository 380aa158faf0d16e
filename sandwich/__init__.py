"""Tasks → a trained in-context classifier → probabilities."""

from importlib import import_module
from typing import TYPE_CHECKING

from sandwich.config import ModelConfig, Training
from sandwich.outcome import Diverged, Step, Trained

if TYPE_CHECKING:
    from sandwich.batch import Batch
    from sandwich.checkpoint import load_checkpoint, save_checkpoint
    from sandwich.classifier import SandwichClassifier
    from sandwich.inner import build_model
    from sandwich.prediction import predict
    from sandwich.trainer import train

__all__ = [
    "Batch",
    "Diverged",
    "ModelConfig",
    "SandwichClassifier",
    "Step",
    "Trained",
    "Training",
    "build_model",
    "load_checkpoint",
    "predict",
    "save_checkpoint",
    "train",
]

# These import torch, which takes seconds that reading a study file should not pay.
_HOMES = {
    "Batch": "batch",
    "SandwichClassifier": "classifier",
    "build_model": "inner",
    "load_checkpoint": "checkpoint",
    "predict": "prediction",
    "save_checkpoint": "checkpoint",
    "train": "trainer",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'sandwich' has no attribute {name!r}")
        return getattr(import_module(f"sandwich.{_HOMES[name]}"), name)
