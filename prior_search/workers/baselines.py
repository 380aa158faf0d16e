"""The forest's and the other baselines' scores, computed on the workers and kept."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

import objectives
from objectives import Suite
from objectives.tables.table import Role
from prior_search.record.files import read_scores
from prior_search.workers.cluster import Workers


def score_baselines(
    workers: Workers, suite: Suite, role: Role, path: Path, show: Callable[[float, str], None]
) -> pd.DataFrame:
    """Stored at `path`, so that every model faces the same ones."""
    if not path.exists():
        pieces, scores = suite.pieces(role), []
        for piece in workers.map(objectives.score_baselines, pieces):
            scores.append(piece)
            show(len(scores) / len(pieces), f"Baselines: {len(scores)}/{len(pieces)} families")
        objectives.write_scores(path, pd.concat(scores, ignore_index=True))
    # A table's file may have been renamed since.
    names = {episode.hash: episode.table for episode in getattr(suite, role)}
    stored = read_scores(path)
    return stored.assign(table=stored["episode"].map(names))
