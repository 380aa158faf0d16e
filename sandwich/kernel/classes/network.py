"""The kernel network for classes."""

from typing import NamedTuple

import torch
from torch import Tensor

from sandwich.batch import Batch
from sandwich.kernel.classes.discriminant import Discriminant
from sandwich.kernel.classes.readout import Heard, Readout, Weighing
from sandwich.kernel.classes.targets import Coding, clues_of
from sandwich.kernel.evidence import evidence_of
from sandwich.kernel.kernels import Kernel, equal_codes, solve, squared_distances
from sandwich.kernel.landmarks import Effects, Fit, Guesser, by_content, draw
from sandwich.kernel.rounds import Pace, State
from sandwich.kernel.rows import Context, Rows
from sandwich.kernel.trend import Trend
from sandwich.kernel.trunk import LANDMARKS, Reader, Trunk, chunks, row_weights
from sandwich.network.layers import soft_clip
from sandwich.network.summaries import ColumnSummaries, Labels, whitening

PACE = Pace(evidence=0.35, heads=1.0)
JUDGED_ROWS = 4096  # the most whose left-out guesses weigh the messages
_GIVE = 0.8  # how far a target follows a guess that has passed it
_FAR = 1e6
_EVEN = 3  # channels of a column's points that the even metric reads


class Memory(NamedTuple):
    """Z."""

    reader: Reader
    whitening: Tensor  # (2, tasks, columns, columns)
    trend: Tensor  # (tasks, classes, columns): its slopes
    even: Tensor  # (tasks, 1, 1): the metric that treats all columns alike
    state: State
    coding: Coding
    guesser: Guesser
    one_hot: Tensor  # (tasks, classes, landmarks)
    discriminants: tuple[Discriminant, ...] = ()  # of the kernel's guesses, and of the trend's
    weighing: Weighing | None = None

    @property
    def kernel(self) -> Kernel:
        return self.guesser.kernel


class KernelClassifier(Trunk):
    """Maps a Batch to logits, of shape (tasks, test rows, classes)."""

    def __init__(self, rounds: int, width: int, latent_width: int) -> None:
        super().__init__(rounds, latent_width, PACE)
        self.read_out = Readout(width, latent_width)

    def _answer(self, x: Tensor, rows: Rows, memory: Memory) -> Tensor:
        assert memory.weighing is not None
        guesses, distances = memory.guesser.guess(_whitened(rows, memory.whitening))
        both = guesses, memory.trend @ rows.plain
        heard = self._hear(memory, rows, both, distances, 1 - memory.one_hot.sum(1, keepdim=True))
        return self.read_out.forward(heard, memory.weighing, memory.coding)

    def _hear(
        self,
        memory: Memory,
        rows: Rows,
        guesses: tuple[Tensor, Tensor],
        distances: Tensor,
        hidden: Tensor,
        own: Tensor | None = None,
    ) -> Heard:
        """`hidden` is 1 for a landmark that a row must not read; `own`, a training row's label."""
        far = _FAR * hidden
        theirs = memory.guesser.landmarks.points[:, : _EVEN * rows.plain.shape[1]]
        even = squared_distances(rows.points[:, : theirs.shape[1]], theirs, memory.even).add(far)
        tuned = far.addcdiv(distances, memory.kernel.metric.sum(1, keepdim=True))
        pairs = zip(memory.discriminants, guesses, strict=True)
        analysed = [each.scores(guess, own, memory.coding) for each, guess in pairs]
        return self.read_out.hear(
            *guesses, analysed, (tuned, even), memory.one_hot, memory.coding, memory.state.task
        )

    def _weighed(
        self,
        memory: Memory,
        context: Context,
        guesses: tuple[Tensor, Tensor],
        distances: Tensor,
        itself: Tensor,
        weights: Tensor,
    ) -> Memory:
        """From training rows' left-out guesses. `itself` marks the landmark that a row is."""
        coding, one_hot = memory.coding, context.marks
        memory = memory._replace(
            discriminants=tuple(Discriminant.of(each, one_hot, coding) for each in guesses)
        )
        hidden = 1 + itself - memory.one_hot.sum(1, keepdim=True)
        heard = self._hear(memory, context.rows, guesses, distances, hidden, one_hot)
        facts = coding.facts(context, guesses[0])[0]
        return memory._replace(
            weighing=self.read_out.weigh(heard, one_hot * weights, facts, coding, memory.state.task)
        )

    def _learn(self, batch: Batch, reader: Reader, rows: Rows, columns: ColumnSummaries) -> Memory:
        labels, matched = _labels(batch), reader.matched
        coding = Coding.of(labels)
        turns = whitening(rows.first_states.detach(), labels, columns.shares)
        rows = _whitened(rows, turns)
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
            kernel = reader.floored(kernel)
            noise = refine.noise(state, of_rows) * variance / row_weights(batch)
            y = coding.relaxed(context.marks, guesses, _GIVE * (refine is not self.rounds[0]))
            offset = context.mean(y)[..., None]
            context = context._replace(y=(y - offset) * context.mask)
            pairs = kernel.between(rows, rows, matches)
            solution = solve(pairs.whole, noise, context)
            guesses = (y - solution.residuals) * context.mask
            state = state._replace(residuals=solution.residuals)
            if refine is not self.rounds[-1]:
                evidence = evidence_of(kernel, pairs, noise, solution, context, matched)
                state = state._replace(evidence=evidence)
        even = columns.shares.amax(1)[:, None, None] / _EVEN
        guesser = Guesser.of(kernel, rows, solution.weights, offset)
        memory = Memory(reader, turns, trend.slopes, even, state, coding, guesser, labels.one_hot)
        itself = torch.eye(y.shape[2], dtype=torch.bool, device=y.device)
        return self._weighed(
            memory, context, (guesses, linear), pairs.distances, itself, row_weights(batch)
        )

    def _sample(self, batch: Batch) -> Tensor:
        order, y = by_content(batch.x_train[0]), batch.y_train[0]
        return draw(order[y[order].argsort(stable=True)], _rarity(y), LANDMARKS)

    def _extend(self, batch: Batch, memory: Memory) -> Memory:
        """New landmarks lie where the classes meet. Their weights are fit to all rows, twice."""

        def read(places: slice | Tensor) -> Rows:
            rows = self._read(batch, batch.x_train[:, places], memory.reader)
            return _whitened(rows, memory.whitening)

        labels, y = _labels(batch), batch.y_train[0]
        one_hot, parts, kernel = labels.one_hot, chunks(len(y)), memory.kernel
        guesses = torch.cat([memory.guesser.guess(read(part))[0] for part in parts], 2)
        chances, coding = memory.coding.chances(guesses), Coding.of(labels)
        best = chances[0].topk(min(2, chances.shape[1]), 0).values
        doubt = 0.05 + (1 - (best[0] - best[-1])).relu() ** 2
        order = by_content(batch.x_train[0])
        chosen = draw(order, (doubt * _rarity(y)).detach(), LANDMARKS)
        landmarks, guesses = read(chosen), (chances - coding.shares) / coding.scale
        context = Context(landmarks, guesses, one_hot, labels.rows, coding.freedom)
        own = kernel.between(landmarks, landmarks).whole
        for last in (False, True):
            _, of_rows, variance = coding.facts(context, guesses)
            noise = self.rounds[-1].noise(memory.state, of_rows) * variance / row_weights(batch)
            targets = coding.relaxed(one_hot, guesses, _GIVE)
            offset = targets.mean(2, keepdim=True)
            targets = targets - offset
            near = (kernel.between(read(part), landmarks).whole for part in parts)
            fit = Fit.of(
                own, ((k, targets[..., p], noise[..., p]) for k, p in zip(near, parts, strict=True))
            )
            guesser = Guesser.of(kernel, landmarks, fit.weights.to(offset), offset)
            if not last:
                guesses, _ = guesser.guess_all(map(read, parts))

        if landmarks.codes.numel():
            guesses, codes = guesser.guess_all(map(read, parts))
            misses = targets + offset - guesses
            guesser = guesser._replace(effects=Effects.of(codes, misses, noise, kernel.effects))

        judged = draw(order, torch.ones_like(doubt), JUDGED_ROWS)
        rows, targets = read(judged), targets[..., judged]
        pairs = kernel.between(rows, landmarks)
        guesses = offset + targets - fit.residuals(pairs.whole, targets, noise[..., judged])
        if guesser.effects:
            guesses = guesses + guesser.effects(
                rows.codes, (misses[..., judged], noise[..., judged])
            )
        memory = memory._replace(coding=coding, guesser=guesser, one_hot=one_hot[..., chosen])
        context = context._replace(
            rows=rows, marks=one_hot[..., judged], mask=labels.rows[..., judged]
        )
        both = guesses, memory.trend @ rows.plain
        itself, weights = judged[:, None] == chosen, row_weights(batch)[..., judged]
        return self._weighed(memory, context, both, pairs.distances, itself, weights)


def _labels(batch: Batch) -> Labels:
    return Labels(*(x.to(batch.x_train.dtype) for x in Labels.of(batch)))


def _rarity(y: Tensor) -> Tensor:
    """Odds that give a rare class more landmarks than its share."""
    return y.bincount()[y].double().rsqrt()


def _whitened(rows: Rows, turns: Tensor) -> Rows:
    """The fastest waves give way to the scores less their correlation within classes."""
    firm, free = soft_clip(turns @ rows.first_states, 5.0)
    columns = firm.shape[1]
    keys = torch.cat([rows.keys[:, : -2 * columns], 0.7 * firm, 0.5 * free], 1)
    return Rows(keys, torch.cat([rows.points[:, :-columns], 0.7 * firm], 1), rows.codes)
