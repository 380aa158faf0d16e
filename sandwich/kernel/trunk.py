"""What both kernel networks share: reading the cells, and the rounds."""

from abc import abstractmethod
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from sandwich.batch import Batch
from sandwich.kernel.kernels import Kernel
from sandwich.kernel.pruning import FEW_COLUMNS, useful_columns, weak_slopes, with_columns
from sandwich.kernel.ranges import Ranges
from sandwich.kernel.rounds import Pace, Round, Start
from sandwich.kernel.rows import Rows, matched_columns
from sandwich.network.cells import CellEncoder, Fitted
from sandwich.network.summaries import ColumnSummaries, ColumnSummariser

LANDMARKS = 1024
CHUNK_ROWS = 512  # that are compared with the landmarks at once: few enough for a CPU's cache


class Reader(NamedTuple):
    """All that turns further cells into rows."""

    ranges: Ranges
    fitted: Fitted
    matched: Tensor  # (tasks, matched columns, columns), one-hot
    kept: Tensor | None = None  # the places of the columns that it reads, if not all
    slopes: Tensor | None = None  # (columns,): the least gates of the columns' plain scores

    def floored(self, kernel: Kernel) -> Kernel:
        if self.slopes is None:
            return kernel
        floor = pad(self.slopes, (0, kernel.gates.shape[1] - len(self.slopes)))
        return kernel._replace(gates=kernel.gates + floor[:, None])


@dataclass(frozen=True)
class WeightedBatch(Batch):
    """For `remember`. A row's weight divides its noise."""

    weights: Tensor  # (tasks, 1, train rows), with a mean of 1


def row_weights(batch: Batch) -> Tensor:
    ones = torch.ones_like(batch.x_train[:, None, :, 0])
    return batch.weights.to(ones) if isinstance(batch, WeightedBatch) else ones


class Trunk(nn.Module):
    """It never computes in half precision: solutions are small differences of large products."""

    def __init__(self, rounds: int, latent_width: int, pace: Pace) -> None:
        super().__init__()
        self.encode_cells = CellEncoder()
        self.summarise_columns = ColumnSummariser(latent_width)
        self.start = Start(latent_width)
        self.rounds: Any = nn.ModuleList(Round(latent_width, pace) for _ in range(rounds))

    @abstractmethod
    def _learn(self, batch: Batch, reader: Reader, rows: Rows, columns: ColumnSummaries) -> Any:
        """Zᴸ, with the `reader`, from the training rows."""

    @abstractmethod
    def _answer(self, x: Tensor, rows: Rows, memory: Any) -> Tensor:
        """(tasks, rows, any), for test rows whose cells are x."""

    @abstractmethod
    def _sample(self, batch: Batch) -> Tensor:
        """The LANDMARKS training rows that the rounds read, of one task that has more."""

    @abstractmethod
    def _extend(self, batch: Batch, memory: Any) -> Any:
        """From the memory of that sample, one that fits all the rows."""

    def forward(self, batch: Batch, memory: Any = None) -> Tensor:
        """A `memory` of the same training rows, from `remember`, saves building it again."""
        tasks, train_rows, _ = batch.x_train.shape
        if tasks > 1 and train_rows > LANDMARKS:
            return torch.cat([self.forward(_alone(batch, task)) for task in range(tasks)])
        with torch.autocast(batch.x_train.device.type, enabled=False):
            batch, test = self._cast(batch), None
            if memory is None and train_rows <= LANDMARKS:
                memory, test = self._build_memory(batch, Ranges.of(batch))
            memory, answers = memory or self.remember(batch), []
            batch = with_columns(replace(batch, x_train=batch.x_train[:, :1]), memory.reader.kept)
            for part in chunks(batch.x_test.shape[1]):
                x = batch.x_test[:, part]
                rows = test.part(part) if test else self._read(batch, x, memory.reader)
                answers.append(self._answer(x, rows, memory))
            return torch.cat(answers, 1)

    def remember(self, batch: Batch) -> Any:
        """Zᴸ, which no test row enters. Past LANDMARKS rows, of one task without padding."""
        batch = self._cast(replace(batch, x_test=batch.x_test[:, :0]))
        if batch.x_train.shape[1] <= LANDMARKS:
            return self._build_memory(batch, Ranges.of(batch))[0]
        sample = self._sample(batch)

        def of_sample(batch: Batch, slopes: Tensor) -> Any:
            few = replace(batch, x_train=batch.x_train[:, sample], y_train=batch.y_train[:, sample])
            if isinstance(few, WeightedBatch):
                few = replace(few, weights=few.weights[..., sample])
            return self._build_memory(few, Ranges.of(batch), slopes)[0]

        slopes = weak_slopes(batch, Ranges.of(batch))
        memory, kept = of_sample(batch, slopes), None
        if batch.x_train.shape[2] > 2 * FEW_COLUMNS:
            kept = useful_columns(memory.kernel, memory.reader.matched, slopes)
            memory = of_sample(batch := with_columns(batch, kept), slopes[kept])
        reader = memory.reader._replace(kept=kept)
        return self._extend(batch, memory._replace(reader=reader))

    def _cast(self, batch: Batch) -> Batch:
        """In the precision of the weights, which may be float64."""
        dtype, y = self.start.amounts.dtype, batch.y_train
        x_train, x_test = batch.x_train.to(dtype), batch.x_test.to(dtype)
        y = y.to(dtype) if y.is_floating_point() else y
        return replace(batch, x_train=x_train, y_train=y, x_test=x_test)

    def _read(self, batch: Batch, x: Tensor, reader: Reader) -> Rows:
        inside = reader.ranges.inside(x)
        few = replace(batch, x_test=inside, y_train=batch.y_train[:, :1])
        return Rows.of(inside, self.encode_cells(few, reader.fitted), reader.ranges, reader.matched)

    def _build_memory(
        self, batch: Batch, ranges: Ranges, slopes: Tensor | None = None
    ) -> tuple[Any, Rows]:
        """With the test rows, since one pass over all cells is cheaper than two."""
        batch = replace(batch, x_test=ranges.inside(batch.x_test))
        train_rows = batch.x_train.shape[1]
        cells = self.encode_cells(batch)
        reader = Reader(ranges, cells.fitted, matched_columns(batch, cells), None, slopes)
        rows = Rows.of(torch.cat([batch.x_train, batch.x_test], 1), cells, ranges, reader.matched)
        train, test = rows.part(slice(train_rows)), rows.part(slice(train_rows, None))
        return self._learn(batch, reader, train, self.summarise_columns(cells)), test


def chunks(rows: int) -> list[slice]:
    return [slice(start, start + CHUNK_ROWS) for start in range(0, rows, CHUNK_ROWS)]


def _alone(batch: Batch, task: int) -> Batch:
    """One task of a batch, without the training rows that pad it."""
    own = Batch(*(getattr(batch, field.name)[task, None] for field in fields(batch)))
    rows = int(own.rows.sum())
    return replace(own, x_train=own.x_train[:, :rows], y_train=own.y_train[:, :rows])
