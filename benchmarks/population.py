"""Many models of one learner, trained side by side: one small model leaves a GPU nearly idle.

The recipe and the optimizers are the trainer's own. The one difference is that a step's tasks all
have one shape, as in TabICL's trainer, where ours groups tasks of like shapes.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import fields
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.overrides import TorchFunctionMode

from dagzoo import TaskSource
from dagzoo.sources.base import Ranges
from dagzoo.task import pad_tasks
from objectives import Episode
from objectives.scoring.metrics import FLOOR
from sandwich import Batch, ModelConfig, Training, build_model
from sandwich.training.muon import Muon
from sandwich.training.recipe import build_optimizer, rate_share
from sandwich.training.trainer import CLIP_NORM

CHUNK_STEPS = 100
SCORED_CELLS = 4_000_000  # at once, over all models


class Planned(NamedTuple):
    """A step."""

    first: int  # its first task's index
    sizes: Ranges  # before any curriculum
    columns: int
    before: float  # the shares of the budget that are spent
    after: float


def plan(prior: TaskSource, training: Training) -> list[Planned]:
    rng, steps, spent = np.random.default_rng(0), [], 0
    cells, tasks = training.cells, training.batch_tasks
    while spent < cells:
        sizes = {n: (int(rng.integers(a, b + 1)),) * 2 for n, (a, b) in prior.table_sizes}
        first, before = len(steps) * tasks, spent / cells
        train, test, columns = prior.with_sizes(sizes).shape(0, first, before)
        spent += tasks * (train + test) * columns
        steps.append(Planned(first, sizes, columns, before, min(spent / cells, 1)))
    return steps


def _generate(prior: TaskSource, seed: int, steps: Sequence[Planned], tasks: int) -> list[tuple]:
    made = []
    for step in steps:
        sized = prior.with_sizes(step.sizes)
        drawn = [sized.sample(seed, step.first + at, step.before) for at in range(tasks)]
        padded = pad_tasks(drawn, np.nan, -1, step.columns)
        made.append((*padded[:5], np.arange(step.columns) < padded.columns[:, None]))
    return made


def generated(
    sources: Sequence[tuple[TaskSource, int]], steps: Sequence[Planned], tasks: int, pool: Executor
) -> Iterator[list[np.ndarray]]:
    """For each step, the arrays that `Population.step` takes, from each (prior, seed).

    The priors must agree in their sizes, and in any curriculum of sizes.
    """
    chunks = (
        [pool.submit(_generate, *source, steps[at : at + CHUNK_STEPS], tasks) for source in sources]
        for at in range(0, len(steps), CHUNK_STEPS)
    )
    waiting = list(islice(chunks, 4))
    while waiting:
        chunk = [future.result() for future in waiting.pop(0)]
        waiting += islice(chunks, 1)
        for step in zip(*chunk, strict=True):
            yield [np.stack(arrays) for arrays in zip(*step, strict=True)]


class _WithoutBranches(TorchFunctionMode):
    """vmap allows no branch on a tensor's value, and tabicl has two kinds.

    They skip columns that are overwritten later, and handle over ten classes. The first step
    checks that the gradient stays the same.
    """

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        if function in (Tensor.__bool__, Tensor.item):
            return False
        if function is Tensor.detach:  # of what seems to need no gradient, as all does under vmap
            return arguments[0]
        if function is torch.tensor and isinstance(arguments[0], float):  # its copy would wait
            return torch.full((), *arguments, **keywords or {})
        if function is nn.functional.scaled_dot_product_attention:  # faster on such short rows
            query, key, value, *_ = arguments
            return (query * query.shape[-1] ** -0.5 @ key.mT).softmax(-1) @ value
        return function(*arguments, **keywords or {})


class Population:
    def __init__(
        self,
        model: ModelConfig,
        training: Training,
        plan: list[Planned],
        size: int,
        device: torch.device,
    ) -> None:
        self.network, self.recipe = build_model(model).to(device), training.recipe(model)
        self.shapes = {n: w.shape for n, w in self.network.named_parameters() if w.requires_grad}
        first = torch.cat([self.network.get_parameter(name).flatten() for name in self.shapes])
        self.weights, self.steps = nn.Parameter(first.detach().repeat(size, 1).flatten()), 0
        self.plan, self.size, self.device = plan, size, device
        self.optimizer = build_optimizer(
            nn.ParameterList([self.weights]), self.recipe, plan.__len__
        )
        if isinstance(self.optimizer, Muon):
            starts = len(first) * torch.arange(size, device=device).view(-1, 1, 1, 1)
            own = Muon(self.network, 0, 0).stacks
            self.optimizer.stacks = [(starts + places).flatten(0, 1) for places in own]

    def _logits(self, weights: Tensor, *batch: Tensor) -> Tensor:
        parts = weights.split([shape.numel() for shape in self.shapes.values()])
        named = {n: p.view(s) for (n, s), p in zip(self.shapes.items(), parts, strict=True)}
        logits = torch.func.functional_call(self.network, named, (Batch(*batch),))
        return logits.masked_fill(~batch[-1][:, None], -torch.inf)

    def _all_logits(self, batch: Sequence[Tensor], most: int | None = None) -> Tensor:
        """From arrays with a row for each model, of which at `most` so many run at once."""
        if self.size == 1:
            return self._logits(self.weights, *(array[0] for array in batch))[None]
        with _WithoutBranches():
            return torch.vmap(self._logits, chunk_size=most)(
                self.weights.view(self.size, -1), *batch
            )

    def _check(self, gradient: Tensor, batch: Sequence[Tensor], targets: Tensor) -> None:
        """That the first model's gradient is the one that it would get alone."""
        own = self.weights.detach().view(self.size, -1)[0].clone().requires_grad_()
        logits = self._logits(own, *(array[0] for array in batch))
        cross_entropy(logits.flatten(0, 1), targets[0].flatten()).backward()
        assert (gradient - own.grad).norm() < 0.03 * own.grad.norm(), "vmap changed the gradient"

    def step(self, arrays: Sequence[Tensor], classes: int) -> None:
        """Each array has a row for each model."""
        x_train, y_train, x_test, y_test, categorical, columns = arrays
        present = torch.arange(classes, device=self.device) <= y_train.amax(2, keepdim=True)
        batch = x_train, y_train, x_test, categorical, columns, present
        logits = self._all_logits(batch)
        (self.size * cross_entropy(logits.flatten(0, 2), y_test.flatten())).backward()
        gradients = self.weights.grad.view(self.size, -1)
        if not self.steps:
            self._check(gradients[0], batch, y_test)
        gradients *= CLIP_NORM / gradients.norm(dim=1, keepdim=True).clamp(min=CLIP_NORM)
        *_, before, after = self.plan[self.steps]
        self.optimizer.step(rate_share(self.recipe, self.steps, before, after), 1)
        self.steps += 1

    @torch.no_grad()
    def losses(self, episodes: Sequence[Episode]) -> pd.DataFrame:
        """Log loss, with a row for each table and a column for each model."""
        self.optimizer.use_for_scoring(True)
        found = []
        for episode in episodes:
            batch, targets = Batch.with_targets([episode.task], self.device)
            arrays = [getattr(batch, field.name) for field in fields(batch)]
            most = max(1, SCORED_CELLS // (batch.x_train.numel() + batch.x_test.numel()))
            logits = self._all_logits([a.expand(self.size, *a.shape) for a in arrays], most)
            chances = logits.softmax(3)[:, 0, torch.arange(targets.shape[1]), targets[0]]
            found.append(-chances.clamp(min=FLOOR).log().mean(1))
        tables = [episode.table for episode in episodes]
        return pd.DataFrame(torch.stack(found).cpu().numpy(), tables).groupby(level=0).mean()
