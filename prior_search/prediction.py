"""From a file of training rows and a file of new ones to a table of predictions."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

import sandwich
from dagzoo import ConfigError
from dagzoo.core.files import typed_path
from dagzoo.task import Kind
from objectives import TableSource
from objectives.tables.cells import Spelling, Unreadable, fold
from objectives.tables.columns import Column, settled_marks
from objectives.tables.files import find_files, read_file
from objectives.tables.labels import classes, is_numeric_target
from objectives.tables.reading import blame, find_column, numeric_target
from objectives.tables.sheet import Sheet

_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")


def predict_file(
    train: str,
    new: Path,
    model: Path | None,
    task: Kind | None,
    levels: Sequence[float],
    decimal: str | None,
    say: Callable[[str], object],
) -> pd.DataFrame:
    """A row for each of `new`'s, in their order. `train` is FILE:TARGET."""
    source = TableSource.parse(train)
    if source.path is None:
        raise ConfigError(f"--train {train}: give a file, as in patients.csv:diagnosis.")
    sheet = _read(source)
    target = find_column(sheet, source.target or "")
    if model and not task:
        task = sandwich.load_checkpoint(model)[1].prior.task_kind
    y, names = _targets(sheet, target, task, Spelling(decimal=decimal))
    known = y >= 0 if names else ~np.isnan(y)
    if not known.any():
        raise ConfigError(f"{sheet.place}: no row has a value for {source.target!r}.")
    kind = f"{len(names)} classes" if names else "a number"
    unknown = f"; {(~known).sum():,} without one are left out" * (not known.all())
    say(f"Predicting {kind} from {known.sum():,} rows{unknown}.")
    x = _features(sheet, target)[known]
    x, units = _with_numbers(x, sheet, decimal, {})
    estimator = (sandwich.SandwichClassifier if names else sandwich.SandwichRegressor)(model)
    with _naming(sheet):
        estimator.fit(x, y[known])
    used = [name for name in x if name not in estimator.left_out_]
    # The header is found by a column that it must hold.
    asked = _read(TableSource(path=str(new), target=(used or [source.target])[0]))
    if asked.cells.empty:
        raise ConfigError(f"{asked.place} has no rows to predict.")
    rows = pd.DataFrame({name: asked.cells.iloc[:, find_column(asked, name)] for name in used})
    numeric = [
        x.columns[at] for at, e in estimator.encodings_.items() if getattr(e, "kind", "") == "num"
    ]
    rows[numeric] = _with_numbers(rows[numeric], asked, decimal, units)[0]
    rows = rows.reindex(asked.cells.index, columns=x.columns)
    with _naming(asked):
        if isinstance(estimator, sandwich.SandwichClassifier):
            chances = estimator.predict_proba(rows)
            found = {"prediction": np.array(names, object)[chances.argmax(axis=1)]}
            found |= {f"probability of {name}": p for name, p in zip(names, chances.T, strict=True)}
        else:
            quantiles = estimator.predict_quantiles(rows, levels).T
            found = {"prediction": estimator.predict(rows)}
            found |= {f"quantile {at:g}": q for at, q in zip(levels, quantiles, strict=True)}
    return pd.DataFrame(found | {"row": asked.cells.index})


def as_csv(predictions: pd.DataFrame) -> bytes:
    """A spreadsheet runs no label as a formula, and knows UTF-8 only by its mark."""
    labels = predictions["prediction"]
    if labels.dtype.kind != "f":
        formula = labels.str.match(r"\s*[-+=@]") & ~labels.str.fullmatch(_NUMBER)
        predictions = predictions.assign(prediction=labels.mask(formula, "'" + labels))
    text: str = predictions.to_csv(
        index=False, lineterminator="\r\n"
    )  # so that a lone CR is quoted too
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def _read(source: TableSource) -> Sheet:
    if (path := typed_path(source.path or "")).is_dir():
        raise ConfigError(f"{path} is a folder. Give one file.")
    return read_file(find_files(path, rules=2)[0][0], source)


def _targets(
    sheet: Sheet, target: int, task: Kind | None, spelling: Spelling
) -> tuple[NDArray[Any], list[str]]:
    """Each row's number or class, and any classes as the file spells them."""
    cells = sheet.cells.iloc[:, target]
    with blame(sheet, target):
        column = Column(cells, spelling, labels=True)
        if task == "regression" or (not task and is_numeric_target(column, None, "classification")):
            return numeric_target(sheet, target, spelling), []
        y, names = classes(column, declared=False)
    firsts = (cells.iloc[np.argmax(y == code)] for code in range(len(names)))
    spelt = [
        first.strip()
        if isinstance(first, str)
        else str(first)
        if isinstance(first, bool | np.bool_)
        else name
        for first, name in zip(firsts, names, strict=True)
    ]
    return y, spelt


def _with_numbers(
    cells: pd.DataFrame, sheet: Sheet, decimal: str | None, units: dict[str, str | None]
) -> tuple[pd.DataFrame, dict[str, str | None]]:
    """Numbers with commas as plain ones, with their units: each file has its own decimal mark.

    `units` names further columns to convert, as the training file had them.
    """
    columns, found, cells = {}, {}, cells.copy()
    for name, own in cells.items():
        with suppress(Unreadable):
            columns[str(name)] = Column(own, Spelling(decimal=decimal, unit=units.get(str(name))))
    marks = settled_marks(columns.values())
    for name, column in columns.items():
        if name in units or pc.any(pc.match_substring(column.text, ",")).as_py():
            try:
                feature = column.feature("num" if name in units else None, marks)
            except Unreadable as error:
                remedy = "Correct it." if error.stray else "Give --decimal . or --decimal ,"
                raise ConfigError(
                    f"{sheet.place}, column {name!r}: {error.cause}. {remedy}"
                ) from None
            if feature.kind == "num":
                cells[name], found[name] = feature.values, feature.spelling.unit
    return cells, found


def _features(sheet: Sheet, target: int) -> pd.DataFrame:
    """A column without a name holds row numbers, or nothing."""
    names = [name for name in sheet.cells.columns if fold(name)]
    places = [at for name in names if (at := find_column(sheet, name)) != target]
    if not places:
        raise ConfigError(f"{sheet.place} has no column to predict from.")
    return sheet.cells.iloc[:, places]


@contextmanager
def _naming(sheet: Sheet) -> Iterator[None]:
    """The estimators speak of a table that they were given, and not of its file."""
    try:
        yield
    except ConfigError:
        raise
    except (TypeError, ValueError) as error:
        raise ConfigError(f"{sheet.place}: {error}") from None
