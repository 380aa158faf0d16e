"""The models of a confirmation or comparison: a folder for each model, with its scores."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import objectives
from dagzoo.core.files import atomic_write
from dagzoo.core.settings import Block
from objectives.tables.table import Role
from prior_search.record.confirmation import Candidate
from prior_search.record.files import (
    Damaged,
    read_checked,
    read_json,
    read_record,
    read_scores,
    write_json,
)
from prior_search.record.marks import unused_name
from prior_search.record.results import SeedRecord

if TYPE_CHECKING:
    import pandas as pd


class ModelRecord(Block):
    """How the training went, or the reason why it failed."""

    format: Literal[1] = 1
    training: SeedRecord | None = None
    reason: str | None = None
    precision: str | None = None


class ModelStore:
    """For one suite. Whatever is here is whole, and is never computed again."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def folder(self, candidate: Candidate, seed: int, learner: int = 0) -> Path:
        return self.path / f"{candidate.prior}-{seed}{f'-{learner}' * bool(learner)}"

    def scores_path(self, candidate: Candidate, seed: int, role: Role, learner: int = 0) -> Path:
        return self.folder(candidate, seed, learner) / f"{role}.parquet"

    def baselines_path(self, role: Role) -> Path:
        return self.path / f"baselines-{role}.parquet"

    def records(self, candidate: Candidate) -> list[ModelRecord]:
        """Of the models that have ended."""
        paths = (self.folder(candidate, *model) for model in candidate.models)
        return [read_json(ModelRecord, path / "model.json") for path in paths if path.exists()]

    def count_priors(self) -> int:
        return len({path.parent.name.split("-")[0] for path in self.path.glob("[!.]*/model.json")})

    def weights(self, candidate: Candidate, seed: int, learner: int = 0) -> bytes:
        from safetensors import SafetensorError, deserialize

        path = self.folder(candidate, seed, learner) / "weights.safetensors"
        files = read_record(ModelRecord, path.with_name("model.json"))[1]
        weights = read_checked(path, (files or {}).get(path.name))
        try:
            deserialize(weights)  # all that can be checked of those of release 0.1.0
        except SafetensorError as error:
            raise Damaged(path, error) from None
        return weights

    def scores(self, candidate: Candidate, role: Role) -> pd.DataFrame:
        """Of all its models, at half the budget and at the whole."""
        import pandas as pd

        paths = (self.scores_path(candidate, seed, role, at) for seed, at in candidate.models)
        return pd.concat(map(read_scores, paths), ignore_index=True)

    def baselines(self, role: Role) -> pd.DataFrame:
        return read_scores(self.baselines_path(role))

    def write(
        self,
        candidate: Candidate,
        model: tuple[int, int],
        record: ModelRecord,
        scores: pd.DataFrame | None = None,
        weights: bytes | None = None,
    ) -> None:
        """A model with its validation scores, or only the record of why there is none."""
        path = self.folder(candidate, *model)
        if path.exists():  # a file of it was deleted
            path.rename(unused_name(path))
        with atomic_write(path) as draft:
            draft.mkdir()
            if scores is not None and weights is not None:
                objectives.write_scores(draft / "validation.parquet", scores)
                with atomic_write(draft / "weights.safetensors") as file:
                    file.write_bytes(weights)
            write_json(draft / "model.json", record, draft.glob("weights.*"))
