"""The sandwich: six stages from a task to its test rows' logits."""

from torch import Tensor, nn

from sandwich.batch import Batch
from sandwich.network.cells import CellEncoder, Cells
from sandwich.network.memory import FirstRound, Memory, Round
from sandwich.network.readout import QueryFormer, Readout
from sandwich.network.sizes import Sizes
from sandwich.network.summaries import ColumnSummariser, Labels, RowSummaries, RowSummariser


class Sandwich(nn.Module):
    """Maps a Batch to logits of shape (tasks, test rows, classes)."""

    def __init__(self, **given: int) -> None:
        super().__init__()
        sizes = Sizes(**given)
        self.encode_cells = CellEncoder()
        self.summarise_rows = RowSummariser()
        self.summarise_columns = ColumnSummariser(sizes.latent_width)
        self.first_round = FirstRound(sizes)
        self.rounds = nn.ModuleList(Round(sizes, index) for index in range(1, sizes.rounds))
        self.form_queries = QueryFormer()
        self.read_out = Readout(sizes)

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
