"""The sandwich: six stages from a task to its test rows' logits."""

import torch
from torch import Tensor, nn

from sandwich.batch import Batch
from sandwich.config import ModelConfig
from sandwich.network.cells import CellEncoder, Cells
from sandwich.network.memory import FirstRound, Memory, Round
from sandwich.network.readout import QueryFormer, Readout
from sandwich.network.summaries import ColumnSummariser, Labels, RowSummaries, RowSummariser


class Sandwich(nn.Module):
    """Maps a Batch to logits of shape (tasks, test rows, classes)."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.encode_cells = CellEncoder()
        self.summarise_rows = RowSummariser()
        self.summarise_columns = ColumnSummariser(config.latent_width)
        self.first_round = FirstRound(config)
        self.rounds = nn.ModuleList(Round(config, index) for index in range(1, config.rounds))
        self.form_queries = QueryFormer()
        self.read_out = Readout(config)

    def forward(self, batch: Batch, memory: Memory | None = None) -> Tensor:
        """A `memory` of the same training rows, from `remember`, saves building it again."""
        cells, rows = self._summarise(batch)  # E and Sʳ
        memory = memory or self._build_memory(cells, rows)  # Zᴸ
        return self.read_out.forward(self.form_queries(rows), memory, cells)  # G

    def remember(self, batch: Batch) -> Memory:
        """Zᴸ, which no test row enters."""
        return self._build_memory(*self._summarise(batch))

    def _summarise(self, batch: Batch) -> tuple[Cells, RowSummaries]:
        cells = self.encode_cells(batch)
        return cells, self.summarise_rows(cells, Labels.of(batch))

    def _build_memory(self, cells: Cells, rows: RowSummaries) -> Memory:
        columns = self.summarise_columns(cells)  # Sᶜ
        memory: Memory = self.first_round(cells, rows, columns)  # Z⁰
        for refine in self.rounds:
            memory = refine(memory, rows, columns)  # Zˡ
        return memory


class CachedContext(nn.Module):
    """A sandwich for one set of training rows, whose memory is built once."""

    def __init__(self, sandwich: Sandwich, batch: Batch) -> None:
        super().__init__()
        self.sandwich = sandwich
        with torch.no_grad():
            self.memory = sandwich.remember(batch)

    def forward(self, batch: Batch) -> Tensor:
        return self.sandwich.forward(batch, self.memory)
