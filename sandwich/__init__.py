"""Tasks → a trained in-context classifier → probabilities."""

from typing import TYPE_CHECKING

from dagzoo.lazy import lazy_names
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
__getattr__ = lazy_names(
    __name__,
    batch=["Batch"],
    checkpoint=["load_checkpoint", "save_checkpoint"],
    classifier=["SandwichClassifier"],
    inner=["build_model"],
    prediction=["predict"],
    trainer=["train"],
)
