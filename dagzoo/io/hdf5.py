"""Tasks as one HDF5 file, in the layout that nanoTabPFN and TFM-Playground load and write."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from dagzoo.core.settings import ConfigError
from dagzoo.io.stored import StoredTasks
from dagzoo.task import Task, pad_tasks

FORMAT = 2
BLOCK_TASKS, BLOCK_CELLS = 32, 4_000_000
SPLITS = ("single_eval_pos", "train_test_split_index")  # the second is TFM-Playground's name


def as_datasets(tasks: Sequence[Task], width: int, keep_nan: bool) -> dict[str, NDArray[Any]]:
    """Some tasks' rows of each dataset. The tasks must have the same numbers of rows."""
    padded = pad_tasks(tasks, 0, 0, width)
    x = np.concatenate([padded.x_train, padded.x_test], axis=1)
    datasets = {
        "X": x,
        "y": np.concatenate([padded.y_train, padded.y_test], axis=1, dtype=np.float32),
        "categorical": padded.categorical,
        "num_features": padded.columns.astype(np.int32),
        "num_datapoints": (padded.train_rows + padded.test_rows).astype(np.int32),
        "single_eval_pos": padded.train_rows.astype(np.int32),
    }
    if not keep_nan and (missing := np.isnan(x)).any():
        # One NaN turns nanoTabPFN's weights to NaN, and TFM-Playground skips its batch.
        train = padded.x_train.shape[1]
        seen = np.maximum((~missing[:, :train]).sum(axis=1), 1)
        mean = np.nansum(padded.x_train, axis=1, dtype=float) / seen
        spare_code = np.fmax.reduce(x, axis=1, initial=-1) + 1
        np.copyto(x, np.where(padded.categorical, spare_code, mean)[:, None], where=missing)
        datasets["missing"] = missing
    return datasets


class Hdf5Tasks(StoredTasks):
    """A dump of ours or of those tools', which may lack column types and numbers of rows."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._opened() as file:
            split = next((name for name in SPLITS if name in file), SPLITS[0])
            if lacking := [name for name in ("X", "y", split) if name not in file]:
                raise ConfigError(f"{path} is not a dump of tasks: it has no {lacking[0]!r}.")
            if "prior" in file.attrs and file.attrs.get("format") not in (1, FORMAT):
                raise ConfigError(f"{path} holds tasks in a newer format. Upgrade prior-search.")
            if (
                file["X"].ndim != 3
                or file["y"].shape[:2] != file["X"].shape[:2]
                or not file["X"].size
            ):
                raise ConfigError(
                    f"{path}: X has shape {file['X'].shape} and y {file['y'].shape}, where a dump "
                    "has (tasks, rows, columns) and (tasks, rows)."
                )
            count, most_rows, width = file["X"].shape
            train, rows, columns = (
                np.broadcast_to(np.ravel(file.get(name, default)), count).astype(np.int64)
                for name, default in [
                    (split, 0),
                    ("num_datapoints", most_rows),
                    ("num_features", width),
                ]
            )
            numeric = "problem_type" in file and file["problem_type"][()] == b"regression"
        self.kind = "regression" if numeric else "classification"
        self.shapes = np.column_stack([train, rows - train, columns])
        if (wrong := (self.shapes < 1).any(axis=1) | (rows > most_rows) | (columns > width)).any():
            at = wrong.argmax()
            raise ConfigError(
                f"{path}, task {at}: {train[at]} training rows of {rows[at]}, with {columns[at]} "
                f"columns, do not fit an X of {most_rows} rows and {width} columns."
            )
        size = max(1, min(BLOCK_TASKS, BLOCK_CELLS // (most_rows * width)))
        self.starts = list(range(0, count, size))

    def read(self, block: int) -> list[Task]:
        span = slice(*[*self.starts[block : block + 2], len(self.shapes)][:2])
        with self._opened() as file:
            x, y = file["X"][span].astype(np.float32), file["y"][span]
            if "missing" in file:
                x[file["missing"][span]] = np.nan
            flags = file["categorical"][span] if "categorical" in file else np.zeros(x.shape[::2])
        y, tasks = y.reshape(x.shape[:2]), []
        for at, (train, test, columns) in enumerate(self.shapes[span].tolist()):
            cells, labels = x[at, : train + test, :columns], y[at, : train + test]
            if (
                self.kind == "classification"
                and np.isfinite(labels).all()
                and not (labels % 1).any()
            ):
                labels = labels.astype(np.int64)
            types = tuple("cat" if flag else "num" for flag in flags[at, :columns])
            sides = cells[:train], labels[:train], cells[train:], labels[train:]
            tasks.append(Task(*sides, types, {"index": span.start + at}))
        return tasks

    @contextmanager
    def _opened(self) -> Iterator[h5py.File]:
        try:
            with h5py.File(self._path) as file:
                yield file
        except ConfigError:
            raise
        except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
            raise ConfigError(f"Cannot read {self._path} as a dump of tasks: {error}") from None
