"""Tasks → a trained in-context model → probabilities or quantiles."""

from typing import TYPE_CHECKING

from dagzoo.core.lazy import lazy_names
from sandwich.config import ModelConfig
from sandwich.training.config import Training, check_budget
from sandwich.training.outcome import Diverged, Step, Trained

if TYPE_CHECKING:
    from sandwich.batch import Batch
    from sandwich.building import build_model
    from sandwich.checkpoint import load_checkpoint, save_checkpoint
    from sandwich.estimators.classifier import SandwichClassifier
    from sandwich.estimators.regressor import SandwichRegressor
    from sandwich.prediction import predict
    from sandwich.training.trainer import train

__all__ = [
    "Batch",
    "Diverged",
    "ModelConfig",
    "SandwichClassifier",
    "SandwichRegressor",
    "Step",
    "Trained",
    "Training",
    "build_model",
    "check_budget",
    "load_checkpoint",
    "predict",
    "save_checkpoint",
    "train",
]

# These import torch, which takes seconds that reading a study file should not pay.
__getattr__ = lazy_names(
    __name__,
    {
        "batch": ["Batch"],
        "checkpoint": ["load_checkpoint", "save_checkpoint"],
        "estimators.classifier": ["SandwichClassifier"],
        "estimators.regressor": ["SandwichRegressor"],
        "building": ["build_model"],
        "prediction": ["predict"],
        "training.trainer": ["train"],
    },
)
