import json

import h5py
import numpy as np
import pytest

import dagzoo
from dagzoo import ConfigError, Prior
from prior_search import load_prior
from prior_search.opening import size_prior
from prior_search.settings.loading import load_study
from prior_search.settings.study import Sizes

SMALL = "task: {train_rows: 24, test_rows: 8}\nobservation: {features: [2, 4]}\n"


@pytest.fixture
def prior(tmp_path):
    (tmp_path / "small.yaml").write_text(SMALL)
    return tmp_path / "small.yaml"


def test_generate_writes_the_priors_tasks_for_a_seed(cli, prior, tmp_path):
    path = tmp_path / "tasks.h5"
    done = cli("generate", prior, "-n", 5, "--seed", 3, "-o", path, "--workers", 1, "--json")
    assert json.loads(done.stdout)["tasks"] == 5
    assert "5/5 tasks" in done.stderr
    task = dagzoo.sample_task(Prior.from_yaml(prior), seed=3, index=4)
    with h5py.File(path) as dump:
        assert len(dump["y"]) == 5
        assert list(dump["y"][4]) == list(np.concatenate([task.y_train, task.y_test]))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["reference"], "two or more priors"),
        (["reference", "tunde"], "There is no prior 'tunde'"),
        (["reference", "reference", "--seeds", 101], "confirmation.seeds = 101"),
        (["reference", "reference", "--budget-scale", "nan"], "--budget-scale nan"),
    ],
)
def test_compare_refuses_before_it_trains(cli, arguments, words):
    assert words in cli("compare", *arguments, fails=True).stderr


def test_overrides_change_a_prior_and_leave_its_other_sizes_to_the_study(prior):
    changes = {"observation.features.max": 19, "task": {"classes": (2, 3)}, "task.classes.min": 3}
    changed = Sizes().fill(load_prior("reference", changes))
    assert changed.observation.features == (Prior().observation.features[0], 19)
    assert (changed.task.classes, changed.task.train_rows) == ((3, 3), Sizes().train_rows)
    assert load_prior(prior, {"task.test_rows": 9}).task.train_rows == (24, 24)
    one_end = {"task.train_rows": np.int64(9), "task.train_rows.max": 30}
    assert load_prior(prior, one_end).task.train_rows == (9, 30)
    with pytest.raises(ConfigError, match=r"small\.yaml: test_rows = 9.*mean task\.test_rows"):
        load_prior(prior, {"test_rows": 9})
    with pytest.raises(ConfigError, match=r"task\.classes\.max = 'many'"):
        load_prior(prior, {"task.classes.max": "many"})


def test_sizes_that_are_asked_for_win_over_the_files(prior):
    asked = {"sizes.train_rows": 50}
    sized = size_prior(load_prior(prior), load_study("smoke", asked), asked, "")
    assert (sized.task.train_rows, sized.task.test_rows) == ((50, 50), (8, 8))


def test_inspect_writes_a_page(cli, prior, tmp_path):
    cli("inspect", prior.name, "-o", "prior.html", cwd=tmp_path)
    assert "small.yaml" in (tmp_path / "prior.html").read_text()


@pytest.mark.parametrize(
    ("text", "arguments", "words"),
    [
        ("layout: {edge_bais: 2}", [], "layout.edge_bais = 2: unknown key. Did you mean layout.ed"),
        ("task: {kind: regression}", ["--set", "task=classification"], "makes regression tasks"),
        ("", [], "small.yaml is empty"),
        (SMALL, ["--budget-scale", "0"], "--budget-scale 0"),
        (SMALL, ["-o", "."], "not a file"),
        (SMALL, ["-o", "small.yaml"], "not a checkpoint"),
        (SMALL, ["-o", "small.yaml/model.safetensors"], "Cannot write"),
    ],
)
def test_train_refuses_before_it_trains(cli, prior, tmp_path, text, arguments, words):
    prior.write_text(text)
    done = cli("train", prior, "-o", "model.safetensors", *arguments, cwd=tmp_path, fails=True)
    assert words in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]
