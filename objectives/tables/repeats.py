"""Rows that are copies of others, which no split may part."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from objectives.tables.table import Cells, Indices, Table

PROBES = 64

Keys = NDArray[np.uint64]


def copies(table: Table) -> Indices | None:
    """A code that each row shares with its copies; None when no row is a copy."""
    distinct, codes = np.unique(_keys(table.x), return_inverse=True)
    return codes if len(distinct) < len(codes) and _tells_apart(table.x, len(distinct)) else None


def signature(table: Table) -> Keys:
    """Sorted keys that a row keeps in another file; none if rows could agree by chance.

    Of its numbers alone, sorted: category codes and the order of columns depend on the other rows.
    """
    numbers = table.x[:, np.array(table.feature_types) == "num"]
    if numbers.size and _tells_apart(numbers, len(keys := np.unique(_keys(np.sort(numbers))))):
        return keys
    return np.empty(0, np.uint64)


def overlap(one: Keys, other: Keys) -> bool:
    """Whether most of the smaller table's rows are in the larger, judged on a sample of them."""
    smaller, larger = sorted([one, other], key=len)
    probes = smaller[:PROBES]
    found = larger.searchsorted(probes, "right") - larger.searchsorted(probes)
    return bool(2 * found.sum() > len(probes))


def _keys(x: Cells) -> Keys:
    plain = pd.DataFrame(np.nan_to_num(x + 0, nan=np.inf))  # NaN and zero have several bit patterns
    return np.asarray(pd.util.hash_pandas_object(plain, index=False))


def _tells_apart(x: Cells, distinct_rows: int) -> bool:
    """Whether one of several columns nearly names the row, so that equal rows are no accident."""
    values = (len(np.unique(column)) for column in x.T)
    return x.shape[1] > 1 and max(values) >= max(0.8 * distinct_rows, 30)
