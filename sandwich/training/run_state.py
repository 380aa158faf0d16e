"""A training run in progress, and the file that lets it carry on after a kill."""

from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor, nn

from dagzoo import ConfigError
from sandwich.checkpoint import Recipe, load_weights, read_tensors, write_tensors
from sandwich.training.optimizer import Optimizer
from sandwich.training.outcome import Step
from sandwich.training.ranks import Ranks
from sandwich.training.stream import Position

_KIND = "training state"


@dataclass
class RunState:
    """Everything that the next step depends on, and the record so far."""

    recipe: Recipe
    model: nn.Module
    halfway: nn.Module
    optimizer: Optimizer
    position: Position = field(default_factory=Position)
    steps: list[Step] = field(default_factory=list)
    generate_seconds: float = 0.0
    train_seconds: float = 0.0

    def save(self, path: Path) -> None:
        seconds = [self.generate_seconds, self.train_seconds]
        record = {
            "position": torch.tensor(self.position),
            "steps": torch.tensor(self.steps, dtype=torch.float64),
            "seconds": torch.tensor(seconds, dtype=torch.float64),
        }
        write_tensors(path, _KIND, self.recipe, self._modules().state_dict() | record)

    def resume(self, path: Path, ranks: Ranks) -> None:
        """Carry on from the state at `path`, if any. Only rank 0, which writes it, need see it."""
        own = read_tensors(path, _KIND) if not ranks.rank and path.exists() else None
        if (stored := ranks.gather(own)[0]) is None:
            return
        recipe, tensors = stored.recipe, dict(stored.tensors)
        # The first weights are behind it, and the state knows which they were.
        first = {"initial_weights": recipe.model.initial_weights} if stored.unsigned else {}
        model = self.recipe.model.model_copy(update=first)
        self.recipe = self.recipe.model_copy(update={"model": model})
        changed = [name for name, value in recipe if value != getattr(self.recipe, name)]
        if changed:
            raise ConfigError(
                f"{path} holds an unfinished run with another {' and '.join(changed)}. Repeat "
                "that run's command to finish it, or delete the file to start afresh."
            )
        self.position = Position(*tensors.pop("position").tolist())
        self.steps = _steps(tensors.pop("steps"))
        self.generate_seconds, self.train_seconds = tensors.pop("seconds").tolist()
        load_weights(self._modules(), stored._replace(tensors=tensors))

    def _modules(self) -> nn.Module:
        return nn.ModuleDict(
            {"model": self.model, "halfway": self.halfway, "optimizer": self.optimizer}
        )


def _steps(table: Tensor) -> list[Step]:
    return [
        Step(int(cells), share, loss, norm, bool(clipped))
        for cells, share, loss, norm, clipped in table.tolist()
    ]
