"""Each family as an endless, seeded sequence of episodes."""

from collections.abc import Iterator, Sequence
from itertools import count, cycle

import numpy as np

from objectives.suite.config import Family, SuiteConfig
from objectives.suite.derived import derive
from objectives.suite.episodes import Episode, Rows, split, stream
from objectives.suite.regimes import REGIMES
from objectives.suite.shipped import shipped_tables
from objectives.suite.stresses import STRESSES
from objectives.suite.synthetic import PROBLEMS, synthetic_table
from objectives.tables.table import Role, Table, TableError


def family_episodes(
    family: Family, role: Role, own: Sequence[Table], config: SuiteConfig
) -> Iterator[Episode]:
    """The family's tables take turns. Its episodes do not depend on the other families."""
    rng = stream(config.seed, role, family)
    rows = Rows(config.context_rows, config.test_rows)
    if family == "synthetic":
        for problem in cycle(PROBLEMS):
            table = synthetic_table(problem, f"{problem.__name__} ({role})", 3 * sum(rows), rng)
            yield Episode(family, table.name, split(table, rows, rng))
    shipped = shipped_tables(role) if config.uses_shipped and family != "own" else ()
    fits = REGIMES.get(family, lambda table: True)
    tables = list(filter(fits, shipped)) if family in REGIMES else [*own, *shipped]
    if family == "large_context":
        tables = [table for table in tables if len(table.y) >= 3 * rows.context] or tables
    if not tables:
        raise TableError(f"No {role} table fits the family {family!r}.")
    tables = [tables[at] for at in rng.permutation(len(tables))]
    # Test tables keep their real labels, and users want a prior for the target that they named.
    share = config.derived if role == "validation" else 0
    for lap in count():
        for turn, source in enumerate(tables, start=lap):
            due = source in shipped and int((turn + 1) * share) > int(turn * share)
            derived = derive(source, fits, rng) if due else None
            table = derived or source
            if (columns := table.x.shape[1]) > config.max_columns:
                table = table.keep(np.sort(rng.permutation(columns)[: config.max_columns]))
            task = STRESSES.get(family, split)(table, rows, rng)
            yield Episode(family, table.name, task, derived is not None)
