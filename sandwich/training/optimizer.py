"""What the trainer asks of an optimizer, and torch's own optimizers behind that."""

import io
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LRScheduler


class Optimizer(nn.Module):
    """A module only so that its state is saved with the model's."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.weights = [weight for weight in model.parameters() if weight.requires_grad]

    @abstractmethod
    def gradient_norm(self) -> Tensor:
        """On the model's device, so that the host does not wait for it."""

    @abstractmethod
    def step(self, rate_share: float, gradient_scale: float) -> None:
        """Applies the scaled gradient at this share of the peak rate, and clears it."""

    def use_for_scoring(self, scoring: bool) -> None:
        """A schedule-free optimizer keeps one set of weights to train and another to score."""


class TorchOptimizers(Optimizer):
    """If any schedulers come with them, those set the rates, and `rate_share` does not."""

    def __init__(
        self,
        model: nn.Module,
        optimizers: Sequence[torch.optim.Optimizer],
        schedulers: Sequence[LRScheduler] = (),
    ) -> None:
        super().__init__(model)
        self.optimizers, self.schedulers = optimizers, schedulers
        self.peaks = [group["lr"] for each in optimizers for group in each.param_groups]
        self.use_for_scoring(False)

    def gradient_norm(self) -> Tensor:
        return nn.utils.get_total_norm(self._gradients())

    def step(self, rate_share: float, gradient_scale: float) -> None:
        if gradient_scale != 1:
            for gradient in self._gradients():
                gradient.mul_(gradient_scale)
        if not self.schedulers:
            groups = (group for each in self.optimizers for group in each.param_groups)
            for group, peak in zip(groups, self.peaks, strict=True):
                group["lr"] = peak * rate_share
        for part in self._parts():
            part.step()
        for weight in self.weights:
            weight.grad = None

    def use_for_scoring(self, scoring: bool) -> None:
        for optimizer in self.optimizers:
            if switch := getattr(optimizer, "eval" if scoring else "train", None):
                switch()

    def get_extra_state(self) -> Tensor:
        torch.save([part.state_dict() for part in self._parts()], file := io.BytesIO())
        return torch.from_numpy(np.frombuffer(file.getbuffer(), np.uint8))

    def set_extra_state(self, state: Tensor) -> None:
        states = torch.load(io.BytesIO(state.numpy().tobytes()), "cpu", weights_only=True)
        for part, own in zip(self._parts(), states, strict=True):
            part.load_state_dict(own)

    def _parts(self) -> list[torch.optim.Optimizer | LRScheduler]:
        return [*self.optimizers, *self.schedulers]

    def _gradients(self) -> list[Tensor]:
        return [weight.grad for weight in self.weights if weight.grad is not None]
