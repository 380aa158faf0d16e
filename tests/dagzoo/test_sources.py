"""Priors other than φ: a user's function, TabICL's, stored tasks and mixtures."""

import os
import random
import re
import subprocess
import sys
from collections import Counter
from importlib.util import find_spec

import h5py
import numpy as np
import pytest
import torch

import dagzoo
from dagzoo import (
    ConfigError,
    Prior,
    PriorError,
    load_prior,
    read_tasks,
    sample_task,
    sample_tasks,
    task_shape,
    write_tasks,
)
from dagzoo.sources.paths import Paths

SMALL = {"sizes": {"train_rows": [20, 30], "test_rows": 12, "features": [2, 5]}}
ARRAYS = ("x_train", "y_train", "x_test", "y_test")
MAKE = """
import random
import numpy as np
import torch
from dagzoo import Task

def make_task(rng, train_rows, test_rows, features, noise=0.1, spoil="pass"):
    x = rng.normal(size=(train_rows + test_rows, features))
    x[:, 0] += noise * (np.random.rand() + random.random() + float(torch.rand(())))
    x[:, 1] = rng.choice([-2.5, 7, 40], len(x))
    y = np.resize([3, 8], len(x))
    types = ["num", "cat"] + ["num"] * (features - 2)
    parts = dict(x_train=x[:train_rows], y_train=y[:train_rows], x_test=x[train_rows:],
                 y_test=y[train_rows:], feature_types=types, metadata={"noise": np.float32(noise)})
    exec(spoil, {"np": np}, parts)
    return Task(**parts)
"""
needs_tabicl = pytest.mark.skipif(
    not (find_spec("tabicl") or os.environ.get("CI")), reason="The tabicl extra is not installed."
)


@pytest.fixture
def load(tmp_path):
    (tmp_path / "my_prior.py").write_text(MAKE)
    (tmp_path / "mine.yaml").write_text("factory: my_prior:make_task\noptions: {noise: 0.5}\n")

    def load(text, overrides=SMALL, name="prior.yaml"):
        (tmp_path / name).write_text(text, "utf-8")
        return load_prior(tmp_path / name, overrides)

    return load


@pytest.fixture
def mine(load, tmp_path):
    return load_prior(tmp_path / "mine.yaml", SMALL)


def content(task):
    return b"".join(getattr(task, name).tobytes() for name in ARRAYS), task.feature_types


def test_a_factory_gives_tasks_in_dagzoos_form_at_the_sizes_asked(mine):
    tasks = list(sample_tasks(mine, 60, seed=1))
    shapes = [(len(task.x_train), *task.x_test.shape) for task in tasks]
    assert shapes == [task_shape(mine, 1, index) for index in range(60)]
    assert [sorted(set(side)) for side in zip(*shapes, strict=True)] == [
        [*range(20, 31)],
        [12],
        [2, 3, 4, 5],
    ]
    task = tasks[7]
    assert (task.x_train.dtype, task.y_train.dtype) == (np.float32, np.int64)
    assert (set(task.y_test), set(task.x_train[:, 1])) == ({0, 1}, {0, 1, 2})
    assert (task.metadata["index"], task.metadata["noise"]) == (7, 0.5)


def test_a_factory_repeats_though_it_draws_from_global_generators(mine):
    before = random.getstate(), np.random.get_state()[1].copy(), torch.get_rng_state()  # noqa: NPY002
    first = content(sample_task(mine, 0, 3))
    assert random.getstate() == before[0]
    assert (np.random.get_state()[1] == before[1]).all()  # noqa: NPY002
    assert torch.equal(torch.get_rng_state(), before[2])
    random.random(), np.random.rand(), torch.rand(1)  # noqa: NPY002
    assert content(sample_task(mine, 0, 3)) == first
    assert first not in (content(sample_task(mine, 1, 3)), content(sample_task(mine, 0, 4)))


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        ("x_test = x_test[:, 1:]", "x_test has shape"),
        ("x_train = x_train[1:]; y_train = y_train[1:]", "x_train has shape"),
        ("x_train = np.tile(x_train, 4); x_test = np.tile(x_test, 4)", "x_train has shape"),
        ("y_train = y_train[:, None]", "y_train has shape"),
        ("x_test[2, 0] = -np.inf", "x_test holds an infinity in row 2"),
        ("x_train[0, 0] = 1e39", "too large for float32"),
        ("y_test[0] = 5", "class 5 is in the test rows but absent from training"),
        ("y_train = y_train + 0.5", "kind: regression"),
        ("y_test = y_test * np.nan", "y_test holds NaN"),
        ("feature_types = ['real'] * len(feature_types)", 'must hold "num" or "cat"'),
        ("x_train = [['a']]", "not an array of numbers"),
        ("1 / 0", "raised ZeroDivisionError"),
    ],
)
def test_a_bad_task_is_named_with_its_function_and_index(load, tmp_path, spoil, words):
    prior = load_prior(tmp_path / "mine.yaml", SMALL | {"options.spoil": spoil})
    with pytest.raises(PriorError, match=f"my_prior:make_task, task 9 of seed 2: .*{words}"):
        sample_task(prior, 2, 9)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("factory: my_priro:make_task", "there is no module my_priro"),
        ("factory: my_prior:make_tasks", "Did you mean make_task?"),
        ("factory: my_prior.py:make_task", "write module:function"),
        ("factory: my_prior:make_task\noptions: {nosie: 1}", "Did you mean noise?"),
        ("factroy: my_prior:make_task", "Did you mean factory?"),
        ("factory: a:b\ndump: c.h5", "only one of factory and dump"),
        ("layout: {edge_bias: 1}\nlayout.edge_bias: 2", "layout.edge_bias is given twice"),
        ("layout.edge_bais: 2", "Did you mean layout.edge_bias"),
        ("mixture: {a: {prior: prior.yaml}}", "a part of itself"),
        ("mixture: {a: {prior: tuend}}", "Did you mean tuned?"),
        ("mixture: {a: {prior: tuned, wieght: 2}}", "Did you mean weight?"),
        ("mixture: {a: {prior: tuned, weight: 0}}", "one weight must be above 0"),
        ("mixture: {a: tuned}", "{prior: PRIOR, weight: NUMBER}"),
        (
            "mixture: {a: {prior: {factory: 'a:b'}}, b: {prior: tuned-regression}}",
            "others regression",
        ),
        ("dump: gone.h5", "gone.h5"),
    ],
)
def test_a_wrong_prior_is_refused_with_its_cause(load, text, words):
    with pytest.raises(ConfigError, match=re.escape(words)):
        load(text, {}).check()


def test_files_that_name_each_other_many_times_are_refused_quickly(load):
    load("mixture: {a: {prior: reference}}", name="0.yaml")
    parts = ", ".join(f"p{at}: {{prior: LEVEL.yaml}}" for at in range(60))
    load(f"mixture: {{{parts.replace('LEVEL', '0')}}}", name="1.yaml")
    with pytest.raises(ConfigError, match="256 files"):
        load(f"mixture: {{{parts.replace('LEVEL', '1')}}}")


def test_two_modules_of_one_name_stay_apart_and_an_edit_is_seen(mine, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other/my_prior.py").write_text(MAKE.replace("[3, 8]", "[1, 2, 3]"))
    (tmp_path / "other/mine.yaml").write_text("factory: my_prior:make_task")
    other, before = load_prior(tmp_path / "other/mine.yaml", SMALL), mine.inputs()
    assert [sample_task(prior, 0, 0).y_train.max() for prior in (mine, other)] == [1, 2]
    (tmp_path / "my_prior.py").write_text(f"# a comment\n{MAKE}")
    assert mine.inputs() == before
    (tmp_path / "my_prior.py").write_text(MAKE.replace("[3, 8]", "[1, 2, 3, 4]"))
    assert sample_task(mine, 0, 0).y_train.max() == 3
    assert mine.inputs() != before


def test_prior_files_take_dotted_keys(load):
    dotted = "layout.nodes.max: 4\nmechanism: {families.tree: 3}\ntask.classes: [2, 3]"
    nested = "layout: {nodes: [2, 4]}\nmechanism: {families: {tree: 3}}\ntask: {classes: [2, 3]}"
    assert load(dotted) == load(nested)
    own = load("factory: my_prior:make_task\noptions.noise: 2\noptions.names: {a.b: 1}")
    assert own.options == {"noise": 2, "names": {"a.b": 1}}


@pytest.mark.parametrize("name", ["tasks", "tasks.h5"])
def test_any_prior_is_written_to_disk_and_is_then_a_prior(mine, tmp_path, name):
    write_tasks(mine, 70, 0, tmp_path / name, workers=2)
    stored = [content(task) for task in read_tasks(tmp_path / name)]
    dump = load_prior(tmp_path / name)
    first, second, other = (
        [content(task) for task in sample_tasks(dump, 70, seed, start)]
        for seed, start in [(0, 0), (0, 70), (1, 0)]
    )
    assert sorted(first) == sorted(second) == sorted(other) == sorted(stored)
    assert len({*map(tuple, [stored, first, second, other])}) == 4
    task = sample_task(dump, 5, 3)
    assert task_shape(dump, 5, 3) == (len(task.x_train), *task.x_test.shape)
    assert dump.warnings(70) == []
    assert "holds 70 tasks, and the budget needs about 175: it makes 2.5 passes" in str(
        dump.warnings(175)
    )
    with pytest.raises(ConfigError, match="sizes cannot be changed"):
        load_prior(tmp_path / name, SMALL)


def test_a_dump_has_no_nan_and_gives_its_missing_cells_back(tmp_path):
    prior = load_prior("reference", {"observation.missing_rate": 0.3} | SMALL)
    for name, keep in [("filled.h5", False), ("kept.h5", True)]:
        write_tasks(prior, 40, 0, tmp_path / name, 1, keep_nan=keep)
    with h5py.File(tmp_path / "filled.h5") as filled, h5py.File(tmp_path / "kept.h5") as kept:
        assert np.isfinite(filled["X"]).all()
        assert np.array_equal(filled["missing"], np.isnan(kept["X"]))
        assert 0.1 < np.mean(filled["missing"]) < 0.3
    filled, kept = ([*map(content, read_tasks(tmp_path / n))] for n in ("filled.h5", "kept.h5"))
    assert filled == kept


def test_another_tools_dump_is_read_and_a_bad_task_in_it_is_named(tmp_path):
    x, y = np.random.default_rng(0).normal(size=(3, 10, 4)), np.resize([0.0, 1.0], (3, 10))
    y[0, 9], x[2, 1, 0] = 2, np.inf
    with h5py.File(tmp_path / "theirs.h5", "w") as file:
        file.update(X=x, y=y, num_features=[4, 2, 3], train_test_split_index=[6, 7, 6])
    dump, found = load_prior(tmp_path / "theirs.h5"), set()
    for index in range(3):
        try:
            found.add(sample_task(dump, 0, index).x_test.shape)
        except PriorError as error:
            found.add(str(error).partition("theirs.h5, ")[2])
    assert found == {(3, 4), (3, 2), "task 2: x_train holds an infinity in row 1."}
    with h5py.File(tmp_path / "weights.h5", "w") as file:
        file["layer"] = x
    (tmp_path / "text.h5").write_text("not HDF5")
    for name, words in [("weights.h5", "has no 'X'"), ("text.h5", "Cannot read")]:
        with pytest.raises(ConfigError, match=words):
            load_prior(tmp_path / name)


def test_a_mixture_keeps_its_shares_and_uses_up_a_dump_before_repeating_it(load, mine, tmp_path):
    write_tasks(mine, 20, 0, tmp_path / "tasks", workers=1)
    mixture = load(
        "mixture:\n  ours: {prior: tuned, weight: 3, task.classes: 2}\n"
        "  own: {prior: mine.yaml}\n  stored: {prior: tasks}\n"
        "  unused: {prior: reference, weight: 0}"
    )
    tasks = list(sample_tasks(mixture, 100, seed=4))
    parts = Counter(task.metadata["part"] for task in tasks)
    assert parts == {"ours": 60, "own": 20, "stored": 20}
    assert len(set(map(content, tasks))) == 100
    for index, task in enumerate(tasks):
        train, test, columns = task_shape(mixture, 4, index, index / 100)
        assert (len(task.x_train), len(task.x_test), task.metadata["index"]) == (train, test, index)
        assert task.x_train.shape[1] <= columns <= 5
        assert task.y_train.max() == 1
    assert mixture.warnings(100) == []
    assert "2.0 passes" in mixture.warnings(200)[0]
    (tmp_path / "elsewhere").mkdir()
    assert load(mixture.to_yaml(), {}, "elsewhere/whole.yaml") == mixture
    assert Prior.from_yaml(tmp_path / "elsewhere/whole.yaml") == mixture
    batch = next(iter(dagzoo.torch.TaskDataset(mixture, batch_size=5)))
    assert batch["index"].tolist() == [0, 1, 2, 3, 4]


def test_a_mixture_written_without_sizes_has_none_in_any_part(load):
    sizes = {"train_rows": (40, 50), "test_rows": (9, 9), "features": (2, 3)}
    text = "mixture: {ours: {prior: filtered}, own: {prior: mine.yaml}}"
    mixture = load(text).with_sizes(sizes)
    bare = load(mixture.to_yaml(sizes=False), {})
    assert not any(part.prior.table_sizes.given for part in bare.mixture.values())
    assert bare.with_sizes(sizes) == mixture


def test_paths_reach_into_a_part_with_or_without_its_prior_key(load):
    text = "mixture: {ours: {prior: tuned}, own: {prior: mine.yaml}}"
    short = {"mixture.ours.layout.nodes.max": 3, "mixture.own.options.noise": 2}
    long = {"mixture.ours.prior.layout.nodes.max": 3, "mixture.own.prior.options.noise": 2}
    assert load(text, short) == load(text, long) != load(text, {})
    values = Paths(load(text, short | {"mixture.own.weight": 4})).values()
    assert (values["mixture.ours.layout.nodes"], values["mixture.own.weight"]) == ([2, 3], 4)


def test_filtered_is_the_reference_with_both_filters():
    assert load_prior("reference") == Prior()
    assert load_prior("filtered") == Prior(layout={"connected_share": 1}, task={"forest_share": 1})


@needs_tabicl
@pytest.mark.parametrize("name", ["tabicl", "tabicl-v1"])
def test_tabicls_tasks_are_the_packages_own_with_their_true_types(name, monkeypatch):
    from tabicl.prior import PriorDataset, _graph_scm

    sizes = {"sizes": {"train_rows": 64, "test_rows": 32, "features": 6}}
    made, get_batch = [], PriorDataset.get_batch
    monkeypatch.setattr(
        PriorDataset, "get_batch", lambda own: made.append(get_batch(own)) or made[-1]
    )
    drawn, draw = [], _graph_scm.sample_categorical_sizes
    monkeypatch.setattr(
        _graph_scm,
        "sample_categorical_sizes",
        lambda *a, **k: drawn.append(draw(*a, **k)) or drawn[-1],
    )
    distinct = {"num": [], "cat": []}
    for task in sample_tasks(load_prior(name, sizes), 10 if name == "tabicl" else 40, seed=0):
        x, theirs = np.vstack([task.x_train, task.x_test]), made[-1][0][0].numpy()
        assert x.shape[1] == made[-1][2][0]
        if drawn and x.shape[1] == 6:  # no column was dropped
            assert task.feature_types.count("cat") == np.count_nonzero(drawn[-1])
        for own, column, kind in zip(x.T, theirs.T, task.feature_types, strict=False):
            codes = np.unique(column, return_inverse=True)[1]
            assert np.array_equal(own, codes if kind == "cat" else column)
            distinct[kind].append(codes.max() + 1)
    assert np.median(distinct["num"]) > 5 * np.median(distinct["cat"])
    assert max(distinct["cat"]) <= (9 if name == "tabicl" else 60)


@needs_tabicl
def test_tabicls_tasks_repeat_in_a_process_that_orders_sets_otherwise():
    script = (
        "import dagzoo, zlib; sizes = {'train_rows': 48, 'test_rows': 16, 'features': 4}\n"
        "tasks = dagzoo.sample_tasks(dagzoo.load_prior('tabicl', {'sizes': sizes}), 4, seed=0)\n"
        "print(list({'x', 'y'}), zlib.crc32(b''.join(task.x_train.tobytes() for task in tasks)))"
    )
    printed = [
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}, text=True
        ).rsplit(maxsplit=1)
        for seed in ("0", "1")
    ]
    (order, tasks), (other_order, other_tasks) = printed
    assert order != other_order
    assert tasks == other_tasks


def test_without_the_package_the_error_gives_the_install_command(monkeypatch):
    for name in ("tabicl", "tabicl.prior", "tabicl.prior._dataset"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(ConfigError, match=re.escape('pip install ".[tabicl]"')):
        sample_task(load_prior("tabicl"), 0, 0)
