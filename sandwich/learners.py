"""The learners: each a network with its default sizes and its recipe. Add one to LEARNERS."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class TrainingRecipe(NamedTuple):
    """The keys of `training` that a learner has its own values for."""

    batch_tasks: int = 24
    learning_rate: float = 0.02
    optimizer: str = "muon"
    weight_decay: float = 0.0
    warmup: float = 5
    schedule: str = "trapezoid"


@dataclass(frozen=True)
class Learner:
    """Stored studies rely on its defaults, so a change to one needs a migration."""

    # `module:callable`, given the sizes and `model.options`. As text, it imports no torch.
    network: str
    regressor: str | None = None  # the same for numeric targets, unless `network` takes both
    sizes: Mapping[str, int] = field(default_factory=dict)  # keys of `model`, with their defaults
    training: TrainingRecipe = field(default_factory=TrainingRecipe)
    takes_options: bool = True
    uses_every_weight: bool = False  # in every pass; it spares DDP a search
    extra: str | None = None  # the optional package that it needs, and the extra of that name


LEARNERS = {
    "sandwich": Learner(
        "sandwich.network.sandwich:Sandwich",
        "sandwich.kernel.numbers.network:KernelRegressor",
        {"rounds": 3, "width": 32, "latent_width": 32, "heads": 1, "signals": 1},
        takes_options=False,
        uses_every_weight=True,
    ),
    "transformer": Learner(
        "sandwich.transformer.transformer:Transformer",
        "sandwich.transformer.regressor:Regressor",
        {"width": 16, "heads": 2, "layers": 2},
        TrainingRecipe(batch_tasks=4, learning_rate=0.04),
        takes_options=False,
        uses_every_weight=True,
    ),
    "kernel": Learner(
        "sandwich.kernel.classes.network:KernelClassifier",
        "sandwich.kernel.numbers.network:KernelRegressor",
        {"rounds": 3, "width": 32, "latent_width": 32},
        TrainingRecipe(learning_rate=0.01),
        takes_options=False,
        uses_every_weight=True,
    ),
    "tabicl": Learner(
        "sandwich.tabicl_network:TabICLNetwork",
        "sandwich.tabicl_network:TabICLRegressor",
        {"width": 32, "heads": 2, "layers": 2},
        TrainingRecipe(batch_tasks=4, learning_rate=0.01),
        extra="tabicl",
    ),
}
