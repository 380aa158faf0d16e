"""Tasks as a folder of Parquet files, one row a task."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dagzoo.core.settings import ConfigError
from dagzoo.task import Task

FORMAT = {b"dagzoo.format": b"1"}
COUNT = b"dagzoo.count"
ARRAYS = ("x_train", "y_train", "x_test", "y_test")


def write_shard(path: Path, tasks: Sequence[Task], count: int) -> None:
    """Some of `count` tasks. Features are flattened by row; `feature_types` gives the width."""
    columns = {
        "index": [task.metadata["index"] for task in tasks],
        **{name: [getattr(task, name).ravel() for task in tasks] for name in ARRAYS},
        "feature_types": [task.feature_types for task in tasks],
        "metadata": [json.dumps(task.metadata) for task in tasks],
    }
    table = pa.table(columns, metadata=FORMAT | {COUNT: str(count)})
    pq.write_table(table, path, use_dictionary=False, compression="zstd")


def read_tasks(path: str | Path) -> Iterator[Task]:
    """The tasks in a Parquet folder from `write_tasks`, in order and one file at a time."""
    shards = sorted(Path(path).glob("part-*.parquet"))
    if not shards:
        raise ConfigError(f"{path} is not a folder of tasks: it has no part-*.parquet files.")
    held, written = zip(*map(_counts, shards), strict=True)
    if {sum(held)} != set(written):
        raise ConfigError(
            f"{path} holds {sum(held):,} tasks, but {written[0]:,} were written: "
            "a file is missing or was added. Copy or generate the folder again."
        )
    for shard in shards:
        with _opened(shard) as file:
            table = file.read()
        for row in range(len(table)):
            types = tuple(table["feature_types"][row].as_py())
            x_train, y_train, x_test, y_test = (np.array(table[a][row].values) for a in ARRAYS)
            x_train, x_test = x_train.reshape(-1, len(types)), x_test.reshape(-1, len(types))
            metadata = json.loads(table["metadata"][row].as_py())
            yield Task(x_train, y_train, x_test, y_test, types, metadata)


def _counts(shard: Path) -> tuple[int, int]:
    """The tasks in this file, and in the whole folder as it was written."""
    with _opened(shard) as file:
        marks = file.schema_arrow.metadata or {}
        if not (FORMAT.items() <= marks.items() and marks.get(COUNT, b"").isdigit()):
            raise ConfigError(f"{shard} does not hold tasks in a format that this release reads.")
        return file.metadata.num_rows, int(marks[COUNT])


@contextmanager
def _opened(shard: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(shard) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise ConfigError(f"Cannot read {shard}: {error}") from None
