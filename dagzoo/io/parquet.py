"""Tasks as a folder of Parquet files, one row a task."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import accumulate
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from dagzoo.core.settings import ConfigError
from dagzoo.io.stored import StoredTasks
from dagzoo.sources.checks import ARRAYS
from dagzoo.task import Task

FORMAT = {b"dagzoo.format": b"1"}
COUNT = b"dagzoo.count"


def write_shard(path: Path, tasks: Sequence[Task], count: int) -> None:
    """Some of `count` tasks. Features are flattened by row; `feature_types` gives the width."""
    columns = {
        "index": [task.metadata["index"] for task in tasks],
        **{name: [getattr(task, name).ravel() for task in tasks] for name in ARRAYS},
        "feature_types": [task.feature_types for task in tasks],
        "metadata": [json.dumps(task.metadata, default=_plain) for task in tasks],
    }
    table = pa.table(columns, metadata=FORMAT | {COUNT: str(count)})
    pq.write_table(table, path, use_dictionary=False, compression="zstd", write_page_checksum=True)


def _plain(value: object) -> object:
    """A user's generator may note anything in a task's metadata."""
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


class ParquetTasks(StoredTasks):
    """A folder from `write_tasks`. Each file is a block."""

    def __init__(self, path: Path) -> None:
        self._shards = sorted(path.glob("part-*.parquet"))
        if not self._shards:
            winner = path / "best_prior.yaml"
            hint = f" For a study's winner, give {winner}." * winner.is_file()
            raise ConfigError(
                f"{path} is not a folder of tasks: it has no part-*.parquet files.{hint}"
            )
        held, written = zip(*map(_counts, self._shards), strict=True)
        if {sum(held)} != set(written):
            raise ConfigError(
                f"{path} holds {sum(held):,} tasks, but {written[0]:,} were written: "
                "a file is missing or was added. Copy or generate the folder again."
            )
        self.starts = [0, *accumulate(held[:-1])]
        with _opened(self._shards[0]) as file:
            labels = file.schema_arrow.field("y_train").type.value_type
        self.kind = "classification" if pa.types.is_integer(labels) else "regression"

    @cached_property
    def shapes(self) -> NDArray[np.int64]:  # type: ignore[override]
        lengths = []
        for shard in self._shards:
            with _opened(shard) as file:
                table = file.read(["y_train", "y_test", "feature_types"])
            lengths.append(np.column_stack([pc.list_value_length(each) for each in table.columns]))
        return np.concatenate(lengths, dtype=np.int64)

    def read(self, block: int) -> list[Task]:
        with _opened(self._shards[block]) as file:
            table = file.read()
        tasks = []
        for row in range(len(table)):
            types = tuple(table["feature_types"][row].as_py())
            x_train, y_train, x_test, y_test = (np.array(table[a][row].values) for a in ARRAYS)
            x_train, x_test = x_train.reshape(-1, len(types)), x_test.reshape(-1, len(types))
            metadata = json.loads(table["metadata"][row].as_py())
            tasks.append(Task(x_train, y_train, x_test, y_test, types, metadata))
        return tasks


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
        with pq.ParquetFile(shard, page_checksum_verification=True) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise ConfigError(f"Cannot read {shard}: {error}") from None
