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

from dagzoo.task import Kind
from objectives.suite.config import SuiteName
from objectives.tables.table import Role, Table

DATA = Path(__file__).with_name("data")


@cache
def index() -> tuple[dict[str, str], ...]:
    return tuple(csv.DictReader((DATA / "index.csv").read_text("utf-8").splitlines()))


def shipped_tables(
    role: Role, suite: SuiteName = "wide", task: Kind = "classification"
) -> tuple[Table, ...]:
    """In the index's order. A table of classes serves regression through its `numeric_target`."""
    return tuple(
        _shipped(row["task"], row["name"], target, task)
        for row in index()
        if row["role"] == role and suite in row["suites"].split()
        if (target := _target(row, task))
    )


def shipped_units() -> dict[str, str]:
    """By name, what an interval over tables counts each under."""
    return {row["name"]: row["related"] or row["name"] for row in index()}


def _target(row: dict[str, str], task: Kind) -> str:
    return "target" if row["task"] == task else row["numeric_target"] * (task == "regression")


@cache
def _shipped(folder: str, name: str, target: str, task: Kind) -> Table:
    return read_plain(DATA / folder / f"{name}.csv", task == "classification", target)


def read_plain(path: Path, classes: bool = True, target: str = "target") -> Table:
    """A clean CSV file: text is categorical, and an empty cell is missing.

    Nothing is guessed or dropped, as it is in a user's table, so a suite never changes with the
    rules for those. If another column is the target, `target` is a categorical feature.
    """
    options = ConvertOptions(null_values=[""], strings_can_be_null=True)
    cells = read_csv(path, ReadOptions(use_threads=False), convert_options=options)
    cells = cells.filter(cells[target].is_valid()) if cells[target].null_count else cells
    y, features = cells[target], cells.drop_columns(target)
    numeric = [
        field.name != "target"
        and (pa.types.is_integer(field.type) or pa.types.is_floating(field.type))
        for field in features.schema
    ]
    columns = [
        column.to_numpy() if is_number else _codes(column)
        for column, is_number in zip(features.columns, numeric, strict=True)
    ]
    return Table(
        path.stem,
        np.column_stack(columns).astype(np.float32, order="C"),
        _codes(y).astype(np.int64) if classes else y.to_numpy().astype(np.float64),
        tuple("num" if is_number else "cat" for is_number in numeric),
    )


def _codes(column: pa.ChunkedArray) -> NDArray[Any]:
    """Each value's place in sorted order; NaN where there is none."""
    return np.asarray(pc.index_in(column, column.unique().drop_null().sort()).to_numpy())
