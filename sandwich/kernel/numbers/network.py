"""The kernel network for a numeric target."""

import torch
from torch import Tensor

from sandwich.batch import Batch
from sandwich.kernel.evidence import evidence_of
from sandwich.kernel.kernels import equal_codes, solve
from sandwich.kernel.landmarks import Effects, Fit, Guesser, by_content
from sandwich.kernel.numbers.readout import PACE, Memory, Readout, usual_miss
from sandwich.kernel.numbers.scales import SCALES, Scales
from sandwich.kernel.rounds import Clues, key_scores
from sandwich.kernel.rows import Context, Rows
from sandwich.kernel.trend import Trend
from sandwich.kernel.trunk import LANDMARKS, Reader, Trunk, chunks, row_weights
from sandwich.network.layers import soft_clip
from sandwich.network.summaries import ColumnSummaries


class KernelRegressor(Trunk):
    """Maps a Batch to quantiles, of shape (tasks, test rows, QUANTILES)."""

    def __init__(self, rounds: int, width: int, latent_width: int, **_: int) -> None:
        super().__init__(rounds, latent_width, PACE)
        self.read_out = Readout(width, latent_width)

    def _answer(self, x: Tensor, rows: Rows, memory: Memory) -> Tensor:
        return self.read_out.forward(rows, memory.reader.ranges.beyond(x), memory)

    def _learn(self, batch: Batch, reader: Reader, rows: Rows, columns: ColumnSummaries) -> Memory:
        scales, mask, matched = Scales.of(batch), batch.rows[:, None].to(rows.keys), reader.matched
        freedom = torch.full_like(mask[..., :1], SCALES)
        context = Context(rows, scales.values, scales.ties, mask, freedom)
        trend = Trend.of(rows.plain * mask, context.y, scales.size[..., None], batch.columns)
        keys, matches = key_scores(context), equal_codes(context.rows, context.rows)
        clues = Clues((keys.sum(2) / 6).log1p(), (trend.evidence / 2).log1p(), keys.mean(1))
        state = self.start(context, clues, trend.residuals, columns, matched, matches)
        for refine in self.rounds:
            of_task, of_rows, variance = _facts(context, state.residuals)
            state, kernel = refine(state, of_task, context, columns, matched)
            kernel = reader.floored(kernel)
            noise = refine.noise(state, of_rows) * variance
            pairs = kernel.between(context.rows, context.rows, matches)
            solution = solve(pairs.whole, weighed := noise / row_weights(batch), context)
            state = state._replace(residuals=solution.residuals)
            if refine is not self.rounds[-1]:
                evidence = evidence_of(kernel, pairs, weighed, solution, context, matched)
                state = state._replace(evidence=evidence)
        typical = context.mean(noise.log()).exp()[..., None]
        variance = usual_miss(context, solution).square().mean(1, keepdim=True)
        return Memory(reader, scales, trend, context, kernel, solution, typical, variance, state)

    def _sample(self, batch: Batch) -> Tensor:
        """At even steps along the target."""
        order = by_content(batch.x_train[0])
        order = order[batch.y_train[0, order].argsort(stable=True)]
        return order[(2 * torch.arange(LANDMARKS) + 1) * len(order) // (2 * LANDMARKS)]

    def _extend(self, batch: Batch, memory: Memory) -> Memory:
        landmarks, kernel, sample = memory.context, memory.kernel, self._sample(batch)
        y, ties = memory.scales.coded(batch.y_train)
        parts = chunks(y.shape[2])

        def read(part: slice) -> Rows:
            return self._read(batch, batch.x_train[:, part], memory.reader)

        def misses(weights: Tensor) -> tuple[Tensor, Tensor]:
            """With the rows' codes."""
            guesser = Guesser.of(kernel, landmarks.rows, weights, y.new_zeros(()))
            guesses, codes = guesser.guess_all(map(read, parts))
            return y - guesses, codes

        # Every row gets its own noise, as the sample's did: the readout has learnt to expect that.
        residuals = misses(memory.solution.weights)[0].index_copy(
            2, sample, memory.solution.residuals
        )
        whole = landmarks._replace(y=y, marks=ties, mask=torch.ones_like(ties))
        _, of_rows, variance = _facts(whole, residuals)
        noise = self.rounds[-1].noise(memory.state, of_rows) * variance / row_weights(batch)
        own = kernel.between(landmarks.rows, landmarks.rows).whole
        near = (kernel.between(read(part), landmarks.rows).whole for part in parts)
        fit = Fit.of(own, ((k, y[..., p], noise[..., p]) for k, p in zip(near, parts, strict=True)))
        weights, effects = fit.weights.to(y.dtype), None
        if landmarks.rows.codes.numel():
            residuals, codes = misses(weights)
            effects = Effects.of(codes, residuals, noise, kernel.effects)
        residuals = fit.residuals(own, landmarks.y, noise[..., sample])
        solution = memory.solution._replace(weights=weights, residuals=residuals)
        return memory._replace(solution=solution, effects=effects)


def _facts(context: Context, residuals: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Of the task and of each row, for a round; and the residuals' variance."""
    variance = context.mean(residuals.square()) + 1e-6  # (tasks, SCALES)
    sizes = residuals.abs() * variance.rsqrt()[..., None]
    of_task = [
        variance.log() / 3,
        5 * (context.mean(sizes) - 0.75),
        context.mean(context.y**3).asinh() / 2,
        3 * context.mean(context.marks),
    ]
    # A row may be believed less if it lies far off, or where the others do.
    guess = soft_clip((context.y - residuals)[:, 2], 3.0)
    of_rows = [sizes[:, 0].log1p(), sizes[:, 2].log1p(), guess, context.marks[:, 0]]
    return torch.cat(of_task, 1), torch.stack(of_rows), variance.mean(1)[:, None, None]
