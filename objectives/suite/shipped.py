"""The real tables that ship in `data/`, whose README gives their credit and licence."""

import csv
from functools import cache
from importlib.resources import files

import numpy as np

from objectives.tables.table import Role, Table


@cache
def shipped_tables(role: Role) -> tuple[Table, ...]:
    data = files("objectives.suite") / "data"
    index = csv.DictReader((data / "index.csv").read_text("utf-8").splitlines())
    with (data / "tables.npz").open("rb") as file, np.load(file) as arrays:
        return tuple(
            Table(
                name,
                np.ascontiguousarray(arrays[f"{name}.x"]),
                arrays[f"{name}.y"].astype(np.int64),
                tuple("cat" if flag else "num" for flag in arrays[f"{name}.categorical"]),
            )
            for name in (row["name"] for row in index if row["role"] == role)
        )
