"""A study's categories as codes: the target's classes, the groups, and categorical features."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from dagzoo.task import Kind
from objectives.tables.cells import Unreadable, fold
from objectives.tables.columns import FEW, Column
from objectives.tables.table import Floats, Indices

MAX_CLASSES = 50


def categories(column: Column) -> tuple[Floats, list[str]]:
    """Each value's code, and the codes' names: sorted, so the order of rows cannot sway them."""
    numbers = _numbers(column)
    fractions = numbers[np.round(numbers) != numbers]
    are_codes = len(np.unique(fractions)) < len(fractions)  # such as 1.1 and 1.10
    if np.isnan(numbers).any() or np.abs(numbers).max(initial=0) >= 2**53 or are_codes:
        keys = [(0.0, fold(name), name) for name in column.names]
    else:
        keys = [(value, "", f"{value:.15g}") for value in numbers]  # 1 and 1.0 are one
    place = {key: at for at, key in enumerate(sorted(set(keys)))}
    return np.array([place[key] for key in keys], float), [key[2] for key in place]


def is_numeric_target(column: Column, kind: str | None, task: Kind) -> bool:
    """Few numbers, such as a rating's, are classes unless the study's task is regression.

    `kind` is the user's word for the column's type.
    """
    if kind == "cat" or (kind is None and column.declared_categorical):
        return False
    values = _numbers(column)
    if column.share(values) <= 0.5:
        return False
    if task == "regression":
        return kind == "num" or len(np.unique(values)) != 2
    whole = (values[np.isfinite(values)] % 1 == 0).all()
    return len(values) > FEW // 2 and (not whole or len(np.unique(values)) > FEW)


def classes(column: Column, declared: bool) -> tuple[Indices, list[str]]:
    """Each row's class, −1 where it has none, and the classes' names."""
    if len(column.values) > 2 * MAX_CLASSES or len((coded := categories(column))[1]) > MAX_CLASSES:
        raise Unreadable(
            f"its {len(column.values):,} different values are past the limit of {MAX_CLASSES} "
            "classes",
            "Name another target, or merge the rare classes.",
        )
    if not declared and (pair := twins(column.names)):
        raise Unreadable(
            f"{pair[0]!r} and {pair[1]!r} may be one class or two",
            "Spell them alike or, if they are two, give the column the type cat in the study file.",
        )
    return np.append(coded[0], -1).astype(np.int64)[column.codes], coded[1]


def groups(column: Column) -> Floats:
    """Each row's code. Letter case is ignored, since to part a group is worse than to join two."""
    codes, names = categories(column)
    return column.spread(pd.factorize(np.array(list(map(fold, names))))[0][codes.astype(int)])


def bare(name: str) -> str:
    """A name without its letter case, stray spaces and final full stop."""
    return fold(name).rstrip(".")


def twins(names: Iterable[str]) -> tuple[str, str] | None:
    """Two names that differ only in letter case, stray spaces or a final full stop."""
    seen: dict[str, str] = {}
    for name in names:
        if (first := seen.setdefault(bare(name), name)) != name:
            return first, name
    return None


def _numbers(column: Column) -> Floats:
    return column.reading(column.mark or ".")[0]
