"""The real tables that ship in `data/`, whose README gives their format, credit and licence."""

import csv
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow.csv import ConvertOptions, ReadOptions, read_csv

from objectives.suite.config import SuiteName
from objectives.tables.table import Role, Table

DATA = Path(__file__).with_name("data")


@cache
def index() -> tuple[dict[str, str], ...]:
    return tuple(csv.DictReader((DATA / "index.csv").read_text("utf-8").splitlines()))


def shipped_tables(
    role: Role, suite: SuiteName = "wide", task: str = "classification"
) -> tuple[Table, ...]:
    """In the index's order. The `y` of a regression table holds its numbers."""
    return tuple(
        _shipped(task, row["name"])
        for row in index()
        if (row["role"], row["task"]) == (role, task) and suite in row["suites"].split()
    )


@cache
def _shipped(task: str, name: str) -> Table:
    return read_plain(DATA / task / f"{name}.csv", classes=task == "classification")


def read_plain(path: Path, classes: bool = True) -> Table:
    """A clean CSV file: text is categorical, an empty cell is missing, `target` is the label.

    Nothing is guessed or dropped, as it is in a user's table, so a suite never changes with the
    rules for those.
    """
    options = ConvertOptions(null_values=[""], strings_can_be_null=True)
    cells = read_csv(path, ReadOptions(use_threads=False), convert_options=options)
    target, features = cells["target"], cells.drop_columns("target").columns
    numeric = [pa.types.is_integer(c.type) or pa.types.is_floating(c.type) for c in features]
    columns = [
        column.to_numpy() if is_number else _codes(column)
        for column, is_number in zip(features, numeric, strict=True)
    ]
    return Table(
        path.stem,
        np.column_stack(columns).astype(np.float32, order="C"),
        _codes(target).astype(np.int64) if classes else target.to_numpy().astype(np.float64),
        tuple("num" if is_number else "cat" for is_number in numeric),
    )


def _codes(column: pa.ChunkedArray) -> NDArray[Any]:
    """Each value's place in sorted order; NaN where there is none."""
    return np.asarray(pc.index_in(column, column.unique().drop_null().sort()).to_numpy())
