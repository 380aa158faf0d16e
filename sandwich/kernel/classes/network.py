"""The kernel network for classes."""

from typing import NamedTuple

import torch
from torch import Tensor

from sandwich.batch import Batch
from sandwich.kernel.classes.readout import Heard, Readout, Weighing
from sandwich.kernel.classes.targets import Coding, clues_of
from sandwich.kernel.evidence import evidence_of
from sandwich.kernel.kernels import Kernel, Pairs, equal_codes, solve
from sandwich.kernel.rows import Context, Rows
from sandwich.kernel.trend import Trend
from sandwich.kernel.trunk import Reader, Trunk
from sandwich.network.summaries import ColumnSummaries, Labels

_FAR = 1e6
_GIVE = 0.8


class Memory(NamedTuple):
    """Z."""

    reader: Reader
    coding: Coding
    slopes: Tensor  # (tasks, classes, columns), of the trend
    context: Context
    kernel: Kernel
    weights: Tensor  # (tasks, classes, rows)
    offset: Tensor  # (tasks, classes, 1)
    task: Tensor
    weighing: Weighing | None = None


class KernelClassifier(Trunk):
    """Maps a Batch to logits, of shape (tasks, test rows, classes)."""

    def __init__(self, rounds: int, width: int, latent_width: int) -> None:
        super().__init__(rounds, latent_width)
        self.read_out = Readout(width, latent_width)

    def _answer(self, x: Tensor, rows: Rows, memory: Memory) -> Tensor:
        pairs = memory.kernel.between(rows, memory.context.rows)
        guesses = memory.offset + memory.weights @ pairs.whole.mT
        heard = self._hear(memory, pairs, guesses, memory.slopes @ rows.plain, memory.context.mask)
        return self.read_out.forward(heard, memory.weighing, memory.coding)

    def _hear(
        self, memory: Memory, pairs: Pairs, guesses: Tensor, linear: Tensor, seen: Tensor
    ) -> Heard:
        distances = (_FAR * (1 - seen)).addcdiv(
            pairs.distances, memory.kernel.metric.sum(1, keepdim=True)
        )
        return self.read_out.hear(
            guesses, linear, distances, memory.context.marks, memory.coding, memory.task
        )

    def _learn(self, batch: Batch, reader: Reader, rows: Rows, columns: ColumnSummaries) -> Memory:
        labels, matched = Labels(*(x.to(rows.keys) for x in Labels.of(batch))), reader.matched
        coding = Coding.of(labels)
        context = Context(
            rows, coding.coded(labels.one_hot), labels.one_hot, labels.rows, coding.freedom
        )
        trend = Trend.of(rows.plain * labels.rows, context.y, labels.size, batch.columns)
        matches, clues = equal_codes(rows, rows), clues_of(context, trend, coding.classes)
        state = self.start(context, clues, trend.residuals, columns, matched, matches)
        guesses = linear = context.y - trend.residuals
        for refine in self.rounds:
            of_task, of_rows, variance = coding.facts(context, guesses)
            state, kernel = refine(state, of_task, context, columns, matched)
            noise = refine.noise(state, of_rows) * variance
            y = coding.relaxed(context.marks, guesses, _GIVE * (refine is not self.rounds[0]))
            offset = context.mean(y)[..., None]
            context = context._replace(y=(y - offset) * context.mask)
            pairs = kernel.between(rows, rows, matches)
            solution = solve(pairs.whole, noise, context)
            guesses = (y - solution.residuals) * context.mask
            if refine is not self.rounds[-1]:
                evidence = evidence_of(kernel, pairs, noise, solution, context, matched)
                state = state._replace(evidence=evidence)
        memory = Memory(
            reader, coding, trend.slopes, context, kernel, solution.weights, offset, state.task
        )
        others = context.mask * (1 - torch.eye(y.shape[2], dtype=y.dtype, device=y.device))
        heard = self._hear(memory, pairs, guesses, linear, others)
        facts = coding.facts(context, guesses)[0]
        return memory._replace(
            weighing=self.read_out.weigh(heard, context.marks, facts, coding, state.task)
        )
