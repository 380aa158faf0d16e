"""Columns that name the rows instead of describing them."""

import re

import numpy as np

from objectives.tables.columns import FEW, Column
from objectives.tables.table import Floats

_ID = re.compile(r"(?i:(^|[\W_])(id|uuid)$|^id[\W_]|^(index)?$|^unnamed: \d+$)|[a-z]I[dD]$")
_NUMBERED = re.compile(
    r"(account|case|client|customer|employee|invoice|member|order|participant|patient|person|record"
    r"|respondent|row|sample|serial|student|subject|u?subj|user|cust|emp|pat)[\W_]?(id|key|no|nr|num|number)\.?$"
    r"|^(mrn|pid|rownames|seqn|ssn|uid)$",
    re.IGNORECASE,
)


def unrepeated_text(column: Column, most: float) -> str | None:
    """Why to leave out text that has more values than this."""
    if len(column.values) <= most:
        return None
    words = np.mean([name.count(" ") + 1 for name in column.names[:1000]])
    return "free text" if words > 3 else "identifier"


def are_whole(column: Column, values: Floats) -> bool:
    """Whether these are whole numbers, too many to be categories."""
    return len(column.values) > FEW and bool(np.isfinite(values).all() and not (values % 1).any())


def is_called_id(column: Column) -> bool:
    return bool(_ID.search(column.name))


def is_serial(column: Column, values: Floats) -> bool:
    """Whether whole numbers are an id under a name that might also be a measurement's."""
    if _NUMBERED.search(column.name):
        return True
    # PATIENTID, but not LIPID or PAID: ids never repeat, and rise or have one long length.
    if not column.name.lower().endswith("id") or len(column.values) < len(values):
        return False
    return bool((np.diff(values) > 0).all() or np.ptp(values) < values.min() >= 10_000)


def counts_rows(column: Column, values: Floats) -> bool:
    """Whether whole numbers never repeat, though measurements this close together would."""
    # The rows may be a sample, so count their span.
    span = (column.rows[-1] - column.rows[0]) * len(values) / len(column.rows)
    return len(column.values) == len(values) and bool(np.ptp(values) < 2 * span)
