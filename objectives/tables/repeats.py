"""Repeated rows, and whether they are copies or agree by chance."""

import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from objectives.tables.table import Cells, Indices, Table

PROBES = 64
FEWEST_DISTINCT = 20  # rows; fewer are the cells of a cross-tabulation, and too few to split

Keys = NDArray[np.uint64]


def distinct_rows(x: Cells) -> tuple[Indices, Indices]:
    """The first of each distinct row, in a fixed order, and each row's place among those."""
    rows = _plain(x).view(f"V{x[0].nbytes}")[:, 0]
    return np.unique(rows, return_index=True, return_inverse=True)[1:]


def chance_of_twins(x: Cells) -> float:
    """That two rows are equal, if the columns are independent."""
    shares = (np.unique(column, return_counts=True)[1] / len(x) for column in x.T)
    return float(np.prod([share @ share for share in shares]))


def copies(x: Cells, by_chance: bool = True) -> Indices | None:
    """A code that each row shares with its copies; None when no row is a copy.

    Without `by_chance`, equal rows are copies only if one column nearly names the row.
    """
    first, places = distinct_rows(x)
    if len(first) == len(x):
        return None
    if _has_key(x, len(first)) or (by_chance and _beyond_chance(x, np.bincount(places))):
        return np.unique(_keys(x[first]), return_inverse=True)[1][places]
    return None


def signature(table: Table) -> Keys:
    """Sorted keys that a row keeps in another file; none if rows could agree by chance.

    Of its numbers alone, sorted: category codes and the order of columns depend on the other rows.
    """
    numbers = table.x[:, np.array(table.feature_types) == "num"]
    if numbers.size and _has_key(numbers, len(keys := np.unique(_keys(np.sort(numbers))))):
        return keys
    return np.empty(0, np.uint64)


def named_signature(x: Cells, columns: Iterable[tuple[str, NDArray[Any]]]) -> Keys:
    """As `signature`, for tables of coarse columns, which only their names can line up.

    `columns` gives the name of each column of `x`, and its cells in a form that all files share.
    """
    first = distinct_rows(x)[0]
    if len(first) < FEWEST_DISTINCT or len(first) * chance_of_twins(x[first]) > 0.01:
        return np.empty(0, np.uint64)
    keys = np.zeros(len(first), np.uint64)
    for name, cells in columns:
        keys += pd.util.hash_array(pd.util.hash_array(cells[first]) + zlib.crc32(name.encode()))
    return np.unique(keys)


def overlap(one: Keys, other: Keys) -> bool:
    """Whether most of the smaller table's rows are in the larger, judged on a sample of them."""
    smaller, larger = sorted([one, other], key=len)
    probes = smaller[:PROBES]
    found = larger.searchsorted(probes, "right") - larger.searchsorted(probes)
    return bool(2 * found.sum() > len(probes))


def _plain(x: Cells) -> Cells:
    """NaN and zero have several bit patterns."""
    plain: Cells = np.add(x, 0, order="C")
    plain[np.isnan(plain)] = np.inf
    return plain


def _keys(x: Cells) -> Keys:
    return np.asarray(pd.util.hash_pandas_object(pd.DataFrame(_plain(x)), index=False))


def _has_key(x: Cells, distinct: int) -> bool:
    """Whether one of several columns nearly names the row, so that equal rows are no accident."""
    values = (len(np.unique(column)) for column in x.T)
    return x.shape[1] > 1 and max(values) >= max(0.8 * distinct, 30)


def _beyond_chance(x: Cells, counts: Indices) -> bool:
    """Whether most rows have no twin by chance, and most pairs of twins are more than chance."""
    chance, pairs = chance_of_twins(x), counts @ (counts - 1)
    sparse = len(counts) >= FEWEST_DISTINCT and len(counts) * chance < 0.25
    return bool(sparse and pairs > 4 * chance * len(x) ** 2)
