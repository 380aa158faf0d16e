"""The models of a confirmation or comparison: a folder for each (prior, seed), with its scores."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import objectives
from dagzoo.core.files import atomic_write
from dagzoo.core.settings import Block
from objectives.tables.table import Role
from prior_search.record.confirmation import Candidate
from prior_search.record.files import read_json, write_text
from prior_search.record.results import SeedRecord

if TYPE_CHECKING:
    import pandas as pd


class ModelRecord(Block):
    """How the training went, or the reason why it failed."""

    format: Literal[1] = 1
    training: SeedRecord | None = None
    reason: str | None = None


class ModelStore:
    """For one suite. Whatever is here is whole, and is never computed again."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def folder(self, candidate: Candidate, seed: int) -> Path:
        return self.path / f"{candidate.prior}-{seed}"

    def scores_path(self, candidate: Candidate, seed: int, role: Role) -> Path:
        return self.folder(candidate, seed) / f"{role}.parquet"

    def baselines_path(self, role: Role) -> Path:
        return self.path / f"baselines-{role}.parquet"

    def records(self, candidate: Candidate) -> dict[int, ModelRecord]:
        """Of the seeds that have ended."""
        paths = {seed: self.folder(candidate, seed) / "model.json" for seed in candidate.seeds}
        return {seed: read_json(ModelRecord, path) for seed, path in paths.items() if path.exists()}

    def count_priors(self) -> int:
        return len({path.parent.name.split("-")[0] for path in self.path.glob("[!.]*/model.json")})

    def weights(self, candidate: Candidate, seed: int) -> bytes:
        return (self.folder(candidate, seed) / "weights.safetensors").read_bytes()

    def scores(self, candidate: Candidate, role: Role) -> pd.DataFrame:
        """Of all its seeds, at half the budget and at the whole."""
        import pandas as pd

        paths = (self.scores_path(candidate, seed, role) for seed in candidate.seeds)
        return pd.concat(map(objectives.read_scores, paths), ignore_index=True)

    def baselines(self, role: Role) -> pd.DataFrame:
        return objectives.read_scores(self.baselines_path(role))

    def write(
        self,
        candidate: Candidate,
        seed: int,
        record: ModelRecord,
        scores: pd.DataFrame | None = None,
        weights: bytes | None = None,
    ) -> None:
        """A model with its validation scores, or only the record of why there is none."""
        with atomic_write(self.folder(candidate, seed)) as draft:
            draft.mkdir()
            if scores is not None and weights is not None:
                objectives.write_scores(draft / "validation.parquet", scores)
                with atomic_write(draft / "weights.safetensors") as file:
                    file.write_bytes(weights)
            write_text(draft / "model.json", record.model_dump_json())
