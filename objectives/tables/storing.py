"""The part of a user's DataFrame that a study uses, which is all that it may store."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from objectives.suite.config import SuiteConfig
from objectives.tables.cells import Spelling
from objectives.tables.columns import Column
from objectives.tables.entries import frame_sheet, read_sheet
from objectives.tables.labels import groups


def used_part(name: str, frames: Mapping[str, Any], config: SuiteConfig) -> pd.DataFrame:
    """A frame that gives the same tables, in which all that they do not need is blank.

    A column that only groups the rows is numbered. `attrs["not_stored"]` names the blank columns.
    """
    sheet = frame_sheet(name, frames)
    sources = [source for source in config.tables if source.frame == name]
    readings = [read_sheet(sheet, source, config) for source in sources]
    labelled = np.isin(np.arange(len(sheet.cells)), np.concatenate([r.labelled for r in readings]))
    used, grouping = set().union(*(r.used for r in readings)), {r.group for r in readings}
    columns, blank = [], []
    for at, (label, cells) in enumerate(sheet.cells.items()):
        if at in used:
            cells = cells if labelled.all() else cells[labelled]
            columns.append(
                cells.cat.remove_unused_categories() if cells.dtype == "category" else cells
            )
        elif at in grouping:
            cells = cells[labelled]
            columns.append(pd.Series(groups(Column(cells, Spelling())), cells.index))
        else:
            columns.append(pd.Series(np.nan, cells.index))
            blank.append(label)
    frame = pd.DataFrame(dict(enumerate(columns)), sheet.cells.index)
    frame = frame.set_axis(sheet.cells.columns, axis=1)
    kept = {sheet.cells.columns[at] for at in used | grouping if at is not None}
    frame.attrs = {"not_stored": [label for label in blank if label not in kept]}
    return frame
