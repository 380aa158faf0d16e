"""Many tasks, made on all cores and written as Parquet or HDF5."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from shutil import disk_usage
from typing import Any

import h5py
import numpy as np
from joblib import Parallel, cpu_count, delayed
from joblib.parallel import LokyBackend
from numpy.typing import NDArray

from dagzoo.core.files import atomic_write
from dagzoo.core.processes import end_with
from dagzoo.core.settings import ConfigError
from dagzoo.io import hdf5
from dagzoo.io.parquet import write_shard
from dagzoo.io.stored import is_hdf5
from dagzoo.sources.base import TaskSource
from dagzoo.sources.drawing import sample_task
from dagzoo.sources.paths import Paths, place
from dagzoo.task import Task

MAX_TASKS = 1_000_000_000
CHUNK_CELLS = 8_000_000


def write_tasks(
    prior: TaskSource,
    count: int,
    seed: int,
    path: str | Path,
    workers: int | None = None,
    on_progress: Callable[[int], object] | None = None,
    keep_nan: bool = False,
) -> None:
    """Write `sample_tasks(prior, count, seed)` to a new .h5 file, or else to a Parquet folder.

    `on_progress` is told how many are written so far. Nothing is at `path` until all of them are.
    HDF5 gets a filler in each missing cell, unless `keep_nan`.
    """
    path, workers = Path(path).resolve(), cpu_count() if workers is None else workers
    if not 1 <= count <= MAX_TASKS:
        raise ConfigError(f"The number of tasks is {count:,}; it must be from 1 to {MAX_TASKS:,}.")
    if workers < 1:
        raise ConfigError(f"The number of workers is {workers}; it must be at least 1.")
    write = partial(_write_hdf5, keep_nan=keep_nan) if is_hdf5(path) else _write_parquet
    try:
        if path.exists() and (path.is_file() or any(path.iterdir())):
            raise ConfigError(f"{path} already exists: remove it, or choose another name.")
        # The finished folder takes an empty one's place: a shell would be left in the old one, and
        # a mount point would refuse only after all the work.
        if path == Path.cwd() or os.path.ismount(path):
            raise ConfigError(
                f"{path} is in use and cannot be replaced: write to {path / 'tasks'}."
            )
        sample_task(prior, seed, 0)  # refuses a hopeless φ, and compiles once for every worker
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as draft:
            for done in write(prior, count, seed, draft, workers):
                if on_progress:
                    on_progress(done)
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror or error}.") from None


def _in_chunks[Result](
    work: Callable[[range], Result], prior: TaskSource, count: int, workers: int
) -> Iterator[tuple[range, Result]]:
    """`work` on each run of task indices, in order. The runs do not depend on `workers`."""
    most = max(1, min(2000, CHUNK_CELLS // prior.table_sizes.most_cells))
    size = min(most, max(32, count // 64))
    starts = range(0, count, size)
    workers = min(workers, len(starts))
    watched = {"initializer": end_with, "initargs": (os.getpid(),)}
    # Set as the workers start, since Apple's Accelerate cannot be limited later.
    backend = LokyBackend(inner_max_num_threads=1)
    with Parallel(workers, backend, return_as="generator", batch_size=1, **watched) as parallel:
        # Windows keep memory bounded when the disk is slower than the workers.
        for first in range(0, len(starts), 8 * workers):
            chunks = [range(s, min(s + size, count)) for s in starts[first : first + 8 * workers]]
            yield from zip(chunks, parallel(delayed(work)(chunk) for chunk in chunks), strict=True)


def _sample(prior: TaskSource, count: int, seed: int, chunk: range) -> list[Task]:
    return [sample_task(prior, seed, index, index / count) for index in chunk]


def _shard(prior: TaskSource, count: int, seed: int, folder: Path, chunk: range) -> None:
    tasks = _sample(prior, count, seed, chunk)
    write_shard(folder / f"part-{chunk.start:09}.parquet", tasks, count)


def _write_parquet(
    prior: TaskSource, count: int, seed: int, path: Path, workers: int
) -> Iterator[int]:
    path.mkdir()
    # Parquet readers skip names that start with an underscore.
    (path / "_prior.yaml").write_text(prior.to_yaml(), encoding="utf-8")
    for chunk, _ in _in_chunks(partial(_shard, prior, count, seed, path), prior, count, workers):
        yield chunk.stop


def _with_one_split(prior: TaskSource) -> TaskSource:
    """Loaders take a batch's split from its first task, and would read padding as test rows."""
    sizes = prior.fixed_sizes or prior.table_sizes
    train, test = sizes.train_rows[1], sizes.test_rows[1]
    prior = prior.with_sizes({"train_rows": (train, train), "test_rows": (test, test)})
    starts = [path for path in Paths(prior) if path.endswith("curriculum.start_rows")]
    return place(dict.fromkeys(starts, 1.0), prior, "prior")


def _datasets(
    prior: TaskSource, count: int, seed: int, keep_nan: bool, chunk: range
) -> dict[str, NDArray[Any]]:
    tasks, sizes = _sample(prior, count, seed, chunk), prior.table_sizes
    if {(len(t.y_train), len(t.y_test)) for t in tasks} != {
        (sizes.train_rows[1], sizes.test_rows[1])
    }:
        raise ConfigError(
            "These stored tasks differ in their numbers of rows, and an HDF5 dump has one split. "
            "Write a Parquet folder."
        )
    return hdf5.as_datasets(tasks, sizes.features[1], keep_nan)


def _write_hdf5(
    prior: TaskSource, count: int, seed: int, path: Path, workers: int, keep_nan: bool
) -> Iterator[int]:
    prior = _with_one_split(prior)
    sizes = prior.table_sizes
    size = 4 * count * (sizes.most_cells + sizes.train_rows[1] + sizes.test_rows[1])
    free = disk_usage(path.parent).free
    if size > free:
        raise ConfigError(
            f"{count:,} tasks need {size / 1e9:,.1f} GB as HDF5, and {free / 1e9:,.1f} GB is free."
        )
    with h5py.File(path, "w") as file:
        file.attrs.update(format=hdf5.FORMAT, prior=prior.to_yaml(), seed=seed)
        file["problem_type"] = prior.task_kind
        classes, work = prior.most_classes or 0, partial(_datasets, prior, count, seed, keep_nan)
        for chunk, arrays in _in_chunks(work, prior, count, workers):
            for name, array in arrays.items():
                dataset = file.require_dataset(name, (count, *array.shape[1:]), array.dtype)
                dataset[chunk.start : chunk.stop] = array
            classes = max(classes, int(arrays["y"].max()) + 1)
            yield chunk.stop
        file["max_num_classes"] = np.array([classes * (prior.task_kind == "classification")])
