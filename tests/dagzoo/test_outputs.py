"""Tasks on their way out: Parquet, HDF5 and torch loaders."""

import pickle
import subprocess
import sys
from itertools import islice

import h5py
import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from torch.utils.data import DataLoader

import dagzoo
from dagzoo import ConfigError, Prior, read_tasks, sample_task, sample_tasks, write_tasks
from dagzoo.core.yaml_files import parse_yaml

PRIOR = Prior(
    layout={"nodes": [1, 3]},
    observation={"features": [2, 6], "missing_rate": 0.1},
    task={"train_rows": [20, 30], "test_rows": [8, 10], "classes": [2, 3]},
    curriculum={"start_features": 0.5},
)
ARRAYS = ("x_train", "y_train", "x_test", "y_test")


@pytest.mark.parametrize("workers", [1, 2])
def test_parquet_holds_the_sampled_tasks_at_any_worker_count(tmp_path, workers):
    folder, done = tmp_path / "new" / "tasks", []
    write_tasks(PRIOR, 70, 3, folder, workers, done.append)
    assert done == [32, 64, 70]
    for read, made in zip(read_tasks(folder), sample_tasks(PRIOR, 70, 3), strict=True):
        for name in ARRAYS:
            np.testing.assert_array_equal(getattr(read, name), getattr(made, name), strict=True)
        assert (read.feature_types, read.metadata) == (made.feature_types, made.metadata)
    assert pq.read_table(folder)["index"].to_pylist() == list(range(70))
    assert Prior.from_yaml(folder / "_prior.yaml") == PRIOR
    max(folder.glob("part-*")).unlink()
    with pytest.raises(ConfigError, match="holds 64 tasks, but 70 were written"):
        next(read_tasks(folder))


def test_hdf5_has_the_layout_that_nanotabpfn_loads(tmp_path):
    write_tasks(PRIOR, 40, 3, tmp_path / "dump.h5", workers=1, keep_nan=True)
    with h5py.File(tmp_path / "dump.h5") as file:
        assert (file["X"].shape, file["y"].shape) == ((40, 40, 6), (40, 40))
        assert file["max_num_classes"][:].tolist() == [3]
        assert file["problem_type"][()].decode() == "classification"
        assert (set(file["single_eval_pos"]), set(file["num_datapoints"])) == ({30}, {40})
        stored = Prior.model_validate(parse_yaml(file.attrs["prior"]))
        for i, task in enumerate(sample_tasks(stored, 40, 3)):
            x, width = file["X"][i], file["num_features"][i]
            np.testing.assert_array_equal(x[:, :width], np.vstack([task.x_train, task.x_test]))
            np.testing.assert_array_equal(file["y"][i], [*task.y_train, *task.y_test])
            assert not x[:, width:].any()
            assert file["categorical"][i].sum() == task.feature_types.count("cat")


@pytest.mark.parametrize("name", ["tasks", "dump.h5"])
def test_an_interrupted_write_leaves_nothing(tmp_path, name):
    def interrupt(done):
        assert not (tmp_path / name).exists()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_tasks(PRIOR, 40, 0, tmp_path / name, 1, interrupt)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "count", "message"),
    [
        ("kept.h5", 1, "already exists"),
        (".", 1, "already exists"),
        ("kept.h5/below", 1, "Cannot write"),
        ("new", 0, "number of tasks"),
        ("huge.h5", 10**9, "is free"),
    ],
)
def test_a_bad_request_is_refused_and_nothing_is_lost(tmp_path, name, count, message):
    (tmp_path / "kept.h5").write_text("mine")
    with pytest.raises(ConfigError, match=message):
        write_tasks(Prior(), count, 0, tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_current_folder_is_not_replaced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ConfigError, match="in use"):
        write_tasks(PRIOR, 1, 0, ".")


def test_a_killed_write_leaves_no_output_and_no_worker(tmp_path):
    script = (
        "import os, sys, dagzoo;"
        "prior = dagzoo.Prior(layout={'nodes': 1}, task={'train_rows': 64, 'test_rows': 8});"
        "dagzoo.write_tasks(prior, 2000, 0, sys.argv[1], 2, lambda _: os.kill(os.getpid(), 9))"
    )
    # The pipes close only when every worker has ended.
    command = [sys.executable, "-c", script, tmp_path / "dump.h5"]
    assert subprocess.run(command, capture_output=True, timeout=120).returncode == -9
    assert not (tmp_path / "dump.h5").exists()


def test_reading_names_a_wrong_folder_or_a_torn_file(tmp_path):
    with pytest.raises(ConfigError, match="not a folder of tasks"):
        next(read_tasks(tmp_path))
    (tmp_path / "part-0.parquet").write_text("PAR1")
    with pytest.raises(ConfigError, match="Cannot read"):
        next(read_tasks(tmp_path))


def indices(dataset, workers=0):
    loader = DataLoader(dataset, batch_size=None, num_workers=workers)
    return [index for batch in loader for index in batch["index"].tolist()]


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_ranks_and_workers_share_out_the_tasks(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    seen = []
    for rank in "01":
        monkeypatch.setenv("RANK", rank)
        dataset = dagzoo.torch.TaskDataset(PRIOR, batch_size=3, steps=5)
        seen += indices(dataset, workers=2)
        assert seen[-15:] == indices(dataset)
    assert sorted(seen) == list(range(30))


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_each_epoch_has_new_tasks_in_persistent_workers():
    dataset = dagzoo.torch.TaskDataset(PRIOR, batch_size=2, steps=3, start=1)
    loader = DataLoader(dataset, batch_size=None, num_workers=2, persistent_workers=True)
    lengths, seen = [], []
    for epoch in range(3):
        dataset.set_epoch(epoch)
        lengths.append(len(loader))
        seen += [index for batch in loader for index in batch["index"].tolist()]
    assert (lengths, seen) == ([2, 3, 3], list(range(2, 18)))


def test_an_endless_stream_has_epochs_and_no_length():
    dataset = dagzoo.torch.TaskDataset(PRIOR, batch_size=1)
    dataset.set_epoch(1)
    assert next(iter(dataset))["index"].tolist() == [2**32]
    with pytest.raises(TypeError, match="endless"):
        len(dataset)


def test_a_spawned_worker_keeps_the_rank_of_its_process_group(monkeypatch):
    dataset = dagzoo.torch.TaskDataset(PRIOR, batch_size=2, steps=3, start=1)
    with monkeypatch.context() as patch:
        for name, value in {"is_initialized": True, "get_rank": 1, "get_world_size": 2}.items():
            patch.setattr(torch.distributed, name, lambda value=value: value)
        sent = pickle.dumps(dataset)
    assert indices(pickle.loads(sent)) == [6, 7, 10, 11]


def test_batches_are_padded_tasks():
    batch = next(islice(dagzoo.torch.TaskDataset(PRIOR, batch_size=8, seed=2), 1, None))
    for i in range(8):
        task = sample_task(PRIOR, 2, 8 + i)
        rows, columns = batch["test_rows"][i], batch["columns"][i]
        np.testing.assert_array_equal(batch["x_test"][i, :rows, :columns], task.x_test)
        np.testing.assert_array_equal(batch["y_train"][i, : batch["train_rows"][i]], task.y_train)
        assert (batch["y_test"][i, rows:] == -100).all()
        assert not batch["x_test"][i, :, columns:].any()
    assert (batch["y_test"] == -100).any()
