"""The suite `uci34`. Stored studies hold the hash of its episodes, so no draw may change."""

from collections.abc import Iterator, Sequence
from itertools import count, cycle, islice
from math import inf
from typing import TYPE_CHECKING

from objectives.suite.config import Family, SuiteConfig
from objectives.suite.derived import derive
from objectives.suite.episodes import REUSE, Episode, Rows, cells, narrowed, split, stream
from objectives.suite.regimes import REGIMES
from objectives.suite.shipped import shipped_tables
from objectives.suite.stresses import STRESSES
from objectives.suite.synthetic import PROBLEMS, synthetic_table
from objectives.tables.table import Role, Table, TableError

if TYPE_CHECKING:
    from objectives.tables.entries import Entry

# A forest costs the same on a narrow table as on this many columns, so count no fewer.
LEAST_COLUMNS = 18
LEAST_DEALT = 6  # with fewer tables, the test would rest on a single one


def deal(free: Sequence[Entry], seed: int) -> None:
    """Give every third of the user's tables to test and the others to validation, if enough."""
    if len(free) >= LEAST_DEALT:
        for turn, at in enumerate(stream(seed, "roles").permutation(len(free))):
            free[at].role = "test" if turn % 3 == 2 else "validation"


def episodes(role: Role, own: Sequence[Table], config: SuiteConfig) -> tuple[Episode, ...]:
    """Rounds of one episode for each family until the cells are spent, and at least two."""
    sources = [_family_episodes(family, role, own, config) for family in config.family_names]
    least = len(sources) * (config.context_rows + config.test_rows) * LEAST_COLUMNS
    rows = Rows(config.context_rows, config.test_rows)
    most = inf if config.uses_shipped else sum(REUSE * len(t.y) // rows.within(t).test for t in own)
    rounds: list[list[Episode]] = []
    spent = 0
    while len(rounds) < 2 or (
        spent * (1 + 0.5 / len(rounds)) < config.cells and len(rounds) < most
    ):
        rounds.append([next(source) for source in sources])
        spent += max(cells(episode.task for episode in rounds[-1]), least)
    families = [list(episodes) for episodes in zip(*rounds, strict=True)]
    if config.family_names[0] == "own":  # none of the user's tables goes unscored
        families[0] += islice(sources[0], max(len(own) - len(rounds), 0))
    return tuple(episode for episodes in families for episode in episodes)


def _family_episodes(
    family: Family, role: Role, own: Sequence[Table], config: SuiteConfig
) -> Iterator[Episode]:
    """The family's tables take turns. Its episodes do not depend on the other families."""
    rng = stream(config.seed, role, family)
    rows = Rows(config.context_rows, config.test_rows)
    if family == "synthetic":
        for problem in cycle(PROBLEMS[config.task]):
            table = synthetic_table(problem, role, 3 * rows.total, rng)
            yield Episode(family, table.name, split(table, rows, rng))
    shipped = shipped_tables(role, "uci34") if config.uses_shipped and family != "own" else ()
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
            table = narrowed(derived or source, config.max_columns, rng)
            task = STRESSES.get(family, split)(table, rows, rng)
            yield Episode(family, table.name, task, derived is not None)
