import numpy as np
import pandas as pd
import pytest

from objectives import SuiteConfig, TableSource, build_suite


@pytest.fixture
def patients():
    rng, rows = np.random.default_rng(0), 120
    visits = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.permutation(700)[:rows], "D")
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 80, rows),
            "income": rng.lognormal(8, 1, rows).round(2),
            "ratio": rng.normal(size=rows).round(3),
            "city": rng.choice(["Zürich", "São Paulo", "O'Fallon", "#1, Main"], rows),
            "visit": visits,
            "member": rng.random(rows) < 0.5,
            "outcome": rng.choice(["mild", "None", "severe"], rows),
        }
    )
    frame.loc[[3, 17], "income"] = frame.loc[[5], "city"] = np.nan
    return frame


@pytest.fixture
def build(tmp_path):
    """A small suite from one table, given as a DataFrame, as a file's text, or as a path."""

    def build(table, target="outcome", suite=(), **options):
        if isinstance(table, str):
            (tmp_path / "table.csv").write_text(table, "utf-8", newline="")
            table = tmp_path / "table.csv"
        place = {"frame": "table"} if isinstance(table, pd.DataFrame) else {"path": str(table)}
        source = TableSource(target=target, **place, **options)
        settings = {"tables": [source], "cells": 1, "families": ["own"], **dict(suite)}
        return build_suite(SuiteConfig(**settings), {"table": table})

    return build
