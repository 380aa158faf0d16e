"""The learners that a study trains on each prior, and the paths by which a space changes them."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from pydantic import Field, JsonValue, field_validator

from dagzoo.core.settings import ConfigError, validate
from prior_search.settings.space import Dimension, Interval
from sandwich.config import ModelConfig
from sandwich.training.config import Training

MAX_MODELS = 8
BLOCKS = ("model", "training")
# These are no part of a recipe, and all trials must have the same.
MEANS = ("training.cells", "training.device", "training.threads")
NOT_SEARCHED = (*MEANS, "model.factory", "model.initial_weights")


class ModelEntry(ModelConfig):
    """A learner with a recipe or a budget of its own."""

    training: dict[str, JsonValue] = Field({}, description="Its own values for keys of `training`.")

    @field_validator("training")
    @classmethod
    def _is_training(cls, own: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if shared := " and ".join(sorted(own.keys() & {"device", "threads"})):
            raise ValueError(f"all learners share {shared}: set that under the study's training")
        return validate(Training, own, "").model_dump(include=set(own))

    @classmethod
    def of(cls, model: ModelConfig) -> Self:
        return cls(**dict(model))

    def scaled(self, scale: float) -> Self:
        cells = self.training.get("cells")
        own = {"cells": math.ceil(cells * scale)} if isinstance(cells, int) else {}
        return self.model_copy(update={"training": self.training | own})


class Setup(NamedTuple):
    """A learner as a job trains it."""

    label: str
    model: ModelConfig
    training: Training


def is_learners(path: str) -> bool:
    return path.partition(".")[0] in BLOCKS


def setups(
    entries: Sequence[ModelEntry], shared: Training, point: Mapping[str, Any]
) -> list[Setup]:
    """With a point's values at `model.` and `training.` paths. An entry's own keys stand."""
    found, seen = [], Counter[str]()
    for entry in entries:
        data = {"model": entry.model_dump(exclude={"training"}), "training": shared.model_dump()}
        for path in filter(is_learners, point):
            *above, name = path.split(".")
            block = data
            for key in above:
                block = block.setdefault(key, {})
            block[name] = point[path]
        model = validate(ModelConfig, data["model"], "model")
        training = validate(Training, data["training"] | entry.training, "training")
        seen[model.label] += 1
        repeat = f"-{seen[model.label]}" * (seen[model.label] > 1)
        found.append(Setup(model.label + repeat, model, training))
    return found


def check_searched(path: str, entry: object, models: Sequence[ModelEntry]) -> None:
    """Refuse a path of the space that changes the learner in a way that no search should."""
    block, _, key = path.partition(".")
    if path in NOT_SEARCHED:
        raise ConfigError(f"space.{path}: this cannot be searched. Set it under {block}.")
    if not isinstance(entry, Dimension):
        raise ConfigError(f"space.{path}: give a range or choices, or set it under {block}.")
    if models and block == "model":
        raise ConfigError(f"space.{path}: with `models`, it is unclear whose setting this is.")
    if models and all(key in model.training for model in models):
        raise ConfigError(f"space.{path} would change nothing: each of `models` sets its own.")
    if path == "training.warmup" and isinstance(entry, Interval) and entry.low < 1 < entry.high:
        raise ConfigError(f"space.{path}: search shares of the budget below 1, or steps from 1.")


def make_way(data: dict[str, Any], changes: Mapping[str, Any]) -> None:
    """Drop from a study's data the choice of learners that `changes` makes anew."""
    model = changes.get("model")
    if isinstance(model, str):
        model = ModelConfig.spelt_out(model)
    chosen = {"name", "factory"} & model.keys() if isinstance(model, dict) else set()
    if changes.get("models") and model is None:
        data.pop("model", None)
    if chosen and "models" not in changes:
        data.pop("models", None)
    if (chosen or changes.get("models")) and "screening" not in changes:
        data.pop("screening", None)
    if isinstance(data.get("model"), str):
        data["model"] = ModelConfig.spelt_out(data["model"])
    if isinstance(model, dict) and isinstance(held := data.get("model"), dict):
        for key, other in [("name", "factory"), ("factory", "name")]:
            if model.get(key) and other not in model:
                held.pop(other, None)
