"""The benchmark protocol, by which figures for models are measured."""

from collections.abc import Iterable

from dagzoo.core.settings import validate
from dagzoo.task import Kind
from objectives.suite.config import SuiteConfig, SuiteName
from objectives.suite.episodes import Episode, Rows, split, stream
from objectives.suite.shipped import shipped_tables
from objectives.tables.table import Role, Table


def benchmark_episodes(
    role: Role,
    context_rows: int = 128,
    splits: int = 3,
    suite: SuiteName = "wide",
    task: Kind = "classification",
) -> tuple[Episode, ...]:
    """Seeded splits of each of a suite's shipped tables, with up to 256 test rows."""
    validate(SuiteConfig, {"name": suite, "task": task}, "suite")
    return benchmark_splits(shipped_tables(role, suite, task), context_rows, splits)


def benchmark_splits(
    tables: Iterable[Table], context_rows: int = 128, splits: int = 3
) -> tuple[Episode, ...]:
    rows = Rows(context_rows, 256)
    return tuple(
        Episode("benchmark", table.name, split(table, rows, stream(index, "benchmark", table.name)))
        for table in tables
        for index in range(splits)
    )
