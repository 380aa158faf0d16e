"""What a model's output means for one kind of task."""

import torch
from torch import Tensor

from dagzoo import ConfigError
from sandwich.batch import Batch


def class_logits(logits: Tensor, batch: Batch) -> Tensor:
    """A model's output, checked, in float32, and with the classes that a task lacks ruled out."""
    wanted = (*batch.x_test.shape[:2], batch.classes.shape[1])
    if logits.shape != wanted:
        raise ConfigError(
            f"The model gave logits of shape {tuple(logits.shape)}; "
            f"(tasks, test rows, classes) is {wanted}."
        )
    return logits.float().masked_fill(~batch.classes[:, None], -torch.inf)
