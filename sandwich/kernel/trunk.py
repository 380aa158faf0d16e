"""What both kernel networks share: reading the cells, and the rounds."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from sandwich.batch import Batch
from sandwich.kernel.landmarks import CHUNK_ROWS
from sandwich.kernel.ranges import Ranges
from sandwich.kernel.rounds import Round, Start
from sandwich.kernel.rows import Rows, matched_columns
from sandwich.network.cells import CellEncoder, Fitted
from sandwich.network.summaries import ColumnSummaries, ColumnSummariser


class Reader(NamedTuple):
    """All that turns further cells into rows."""

    ranges: Ranges
    fitted: Fitted
    matched: Tensor  # (tasks, matched columns, columns), one-hot


class Trunk(nn.Module):
    """It never computes in half precision: solutions are small differences of large products."""

    def __init__(self, rounds: int, latent_width: int) -> None:
        super().__init__()
        self.encode_cells = CellEncoder()
        self.summarise_columns = ColumnSummariser(latent_width)
        self.start = Start(latent_width)
        self.rounds: Any = nn.ModuleList(Round(latent_width) for _ in range(rounds))

    @abstractmethod
    def _learn(self, batch: Batch, reader: Reader, rows: Rows, columns: ColumnSummaries) -> Any:
        """Zᴸ, with the `reader`, from the training rows."""

    @abstractmethod
    def _answer(self, x: Tensor, rows: Rows, memory: Any) -> Tensor:
        """(tasks, rows, any), for test rows whose cells are x."""

    def forward(self, batch: Batch, memory: Any = None) -> Tensor:
        """A `memory` of the same training rows, from `remember`, saves building it again."""
        with torch.autocast(batch.x_train.device.type, enabled=False):
            batch, test = self._cast(batch), None
            if memory is None:
                memory, test = self._build_memory(batch)
            answers = []
            for start in range(0, batch.x_test.shape[1], CHUNK_ROWS):
                x = batch.x_test[:, (part := slice(start, start + CHUNK_ROWS))]
                rows = test.part(part) if test else self._read(batch, x, memory.reader)
                answers.append(self._answer(x, rows, memory))
            return torch.cat(answers, 1)

    def remember(self, batch: Batch) -> Any:
        """Zᴸ, which no test row enters."""
        return self._build_memory(self._cast(batch))[0]

    def _cast(self, batch: Batch) -> Batch:
        """In the precision of the weights, which may be float64."""
        dtype, y = self.start.amounts.dtype, batch.y_train
        y = y.to(dtype) if y.is_floating_point() else y
        return replace(
            batch, x_train=batch.x_train.to(dtype), y_train=y, x_test=batch.x_test.to(dtype)
        )

    def _read(self, batch: Batch, x: Tensor, reader: Reader) -> Rows:
        inside = reader.ranges.inside(x)
        cells = self.encode_cells(replace(batch, x_test=inside), reader.fitted)
        return Rows.of(inside, cells, reader.ranges, reader.matched)

    def _build_memory(self, batch: Batch) -> tuple[Any, Rows]:
        """With the test rows, since one pass over all cells is cheaper than two."""
        ranges, train_rows = Ranges.of(batch), batch.x_train.shape[1]
        batch = replace(batch, x_test=ranges.inside(batch.x_test))
        cells = self.encode_cells(batch)
        reader = Reader(ranges, cells.fitted, matched_columns(batch, cells))
        rows = Rows.of(torch.cat([batch.x_train, batch.x_test], 1), cells, ranges, reader.matched)
        memory = self._learn(
            batch, reader, rows.part(slice(train_rows)), self.summarise_columns(cells)
        )
        return memory, rows.part(slice(train_rows, None))
