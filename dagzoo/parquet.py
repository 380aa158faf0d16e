"""Tasks as a folder of Parquet files, one row a task."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dagzoo.config import ConfigError
from dagzoo.task import Task

FORMAT = {b"dagzoo.format": b"1"}
ARRAYS = ("x_train", "y_train", "x_test", "y_test")


def write_shard(path: Path, tasks: Sequence[Task]) -> None:
    """Features are flattened row by row; `feature_types` gives their width."""
    columns = {
        "index": [task.metadata["index"] for task in tasks],
        **{name: [getattr(task, name).ravel() for task in tasks] for name in ARRAYS},
        "feature_types": [task.feature_types for task in tasks],
        "metadata": [json.dumps(task.metadata) for task in tasks],
    }
    pq.write_table(
        pa.table(columns, metadata=FORMAT), path, use_dictionary=False, compression="zstd"
    )


def read_tasks(path: str | Path) -> Iterator[Task]:
    """The tasks in a Parquet folder from `write_tasks`, in order and one file at a time."""
    shards = sorted(Path(path).glob("part-*.parquet"))
    if not shards:
        raise ConfigError(f"{path} is not a folder of tasks: it has no part-*.parquet files.")
    for shard in shards:
        try:
            table = pq.ParquetFile(shard).read()
        except (pa.ArrowException, OSError) as error:
            raise ConfigError(f"Cannot read {shard}: {error}") from None
        if not FORMAT.items() <= (table.schema.metadata or {}).items():
            raise ConfigError(f"{shard} does not hold tasks in a format that this release reads.")
        for row in range(len(table)):
            types = tuple(table["feature_types"][row].as_py())
            x_train, y_train, x_test, y_test = (np.array(table[a][row].values) for a in ARRAYS)
            x_train, x_test = x_train.reshape(-1, len(types)), x_test.reshape(-1, len(types))
            metadata = json.loads(table["metadata"][row].as_py())
            yield Task(x_train, y_train, x_test, y_test, types, metadata)
