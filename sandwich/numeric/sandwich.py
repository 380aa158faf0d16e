"""The sandwich for a numeric target: the classifier's cells and columns, and rounds of its own."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from sandwich.batch import Batch
from sandwich.network.cells import CellEncoder
from sandwich.network.sizes import Sizes
from sandwich.network.summaries import ColumnSummariser
from sandwich.numeric.evidence import evidence_of
from sandwich.numeric.kernels import equal_codes, solve
from sandwich.numeric.landmarks import CHUNK_ROWS, LANDMARKS, choose_landmarks, solve_for_all
from sandwich.numeric.ranges import Ranges
from sandwich.numeric.readout import Memory, Readout, usual_miss
from sandwich.numeric.rounds import Round, Start
from sandwich.numeric.rows import Context, Rows, matched_columns
from sandwich.numeric.scales import Scales
from sandwich.numeric.trend import Trend


class NumericSandwich(nn.Module):
    """Maps a Batch to quantiles, of shape (tasks, test rows, QUANTILES).

    It never computes in half precision: solutions are small differences of large products.
    """

    def __init__(self, **given: int) -> None:
        super().__init__()
        sizes = Sizes(**given)
        self.encode_cells = CellEncoder()
        self.summarise_columns = ColumnSummariser(sizes.latent_width)
        self.start = Start(sizes.latent_width)
        self.rounds = nn.ModuleList(Round(sizes.latent_width) for _ in range(sizes.rounds))
        self.read_out = Readout(sizes.width, sizes.latent_width)

    def forward(self, batch: Batch, memory: Memory | None = None) -> Tensor:
        """A `memory` of the same training rows, from `remember`, saves building it again."""
        with torch.autocast(batch.x_train.device.type, enabled=False):
            batch = self._cast(batch)
            if memory is None:
                memory, test = self._build_memory(batch)
            else:
                inside = replace(batch, x_test=memory.ranges.inside(batch.x_test))
                cells = self.encode_cells(inside, memory.fitted)
                test = Rows.of(inside.x_test, cells, memory.ranges, memory.matched)
            beyond = memory.ranges.beyond(batch.x_test)
            parts = (slice(at, at + CHUNK_ROWS) for at in range(0, beyond.shape[2], CHUNK_ROWS))
            return torch.cat(
                [self.read_out(test.part(p), beyond[..., p], memory) for p in parts], 1
            )

    def remember(self, batch: Batch) -> Memory:
        """Zᴸ, which no test row enters."""
        return self._build_memory(self._cast(batch))[0]

    def _cast(self, batch: Batch) -> Batch:
        """In the precision of the weights, which may be float64."""
        x, y, new = (
            z.to(self.start.amounts.dtype) for z in (batch.x_train, batch.y_train, batch.x_test)
        )
        return replace(batch, x_train=x, y_train=y, x_test=new)

    def _build_memory(self, batch: Batch) -> tuple[Memory, Rows]:
        """With the test rows, since one pass over all cells is cheaper than two."""
        ranges = Ranges.of(batch)
        batch = replace(batch, x_test=ranges.inside(batch.x_test))
        cells = self.encode_cells(batch)
        matched = matched_columns(batch, cells)
        rows = Rows.of(torch.cat([batch.x_train, batch.x_test], 1), cells, ranges, matched)
        scales, mask = Scales.of(batch), batch.rows[:, None].to(matched.dtype)
        context = whole = Context(rows.part(slice(mask.shape[2])), scales.values, scales.ties, mask)
        trend = Trend.of(whole.rows.plain * mask, scales, batch.columns)
        if mask.shape[2] > LANDMARKS:
            context = whole.take(places := choose_landmarks(whole))
            trend = trend._replace(residuals=trend.residuals.take_along_dim(places, 2))
        columns, matches = self.summarise_columns(cells), equal_codes(context.rows, context.rows)
        state = self.start(context, trend, columns, matched, matches)
        for refine in self.rounds:
            state, kernel, noise = refine(state, context, columns, matched)
            pairs = kernel.between(context.rows, context.rows, matches)
            solution = solve(pairs.whole, noise, context)
            state = state._replace(residuals=solution.residuals)
            if refine is not self.rounds[-1]:
                evidence = evidence_of(kernel, pairs, noise, solution, context, matched)
                state = state._replace(evidence=evidence)
        typical = context.mean(noise.log()).exp()[..., None]
        variance = usual_miss(context, solution).square().mean(1, keepdim=True)
        if context is not whole:
            solution = solve_for_all(kernel, typical, context, whole, solution)
        learnt = scales, trend, context, kernel, solution, typical, variance, state.task
        return Memory(ranges, cells.fitted, matched, *learnt), rows.part(slice(mask.shape[2], None))
