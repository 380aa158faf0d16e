"""Studies and comparisons of priors other than φ, and studies that build on each other."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import dagzoo
import sandwich
from dagzoo import ConfigError, load_prior
from objectives import TableSource
from prior_search import compare_priors, rerun_trial, run_study, show_study, write_report
from prior_search.confirmation import judging
from prior_search.opening import open_study
from prior_search.record.folder import StudyFolder
from prior_search.search.asking import open_search
from prior_search.settings.template import to_yaml

MAKE = """
import pathlib
import numpy as np
from dagzoo import Task

pathlib.Path(__file__).with_name("imported").touch()

def make_task(rng, train_rows, test_rows, features, noise, classes=2, shape="round"):
    y = np.resize(np.arange(classes), train_rows + test_rows)
    x = y[:, None] + noise * rng.normal(size=(len(y), features))
    x[0, 0] = np.inf if noise > 8 else 0
    return Task(x[:train_rows], y[:train_rows], x[train_rows:], y[train_rows:], ["num"] * features)
"""
STUDY = """
extends: smoke
prior: mine.yaml
suite: {name: uci34}
space:
  options.noise: {low: 0.1, high: 5, log: true}
  options.classes: {low: 2, high: 5}
"""


def write(folder, **files):
    folder.mkdir(exist_ok=True)
    files = {"mine": "factory: my_prior:make_task\noptions: {noise: 0.5}", "study": STUDY} | files
    (folder / "my_prior.py").write_text(MAKE)
    for name, text in files.items():
        (folder / f"{name}.yaml").write_text(text)
    return folder / "study.yaml"


@pytest.fixture(scope="module")
def searched(tmp_path_factory, scheduler):
    home = tmp_path_factory.mktemp("searched")
    run_study(write(home), home / "run", trials=4, scheduler=scheduler, quiet=True)
    return home


def test_a_factorys_options_are_searched_logged_and_reported(searched, mlflow_runs, scheduler):
    folder = searched / "run"
    ranking = show_study(folder)
    baseline, *others = ranking.trials
    assert baseline.params == {}
    assert StudyFolder(folder).read_prior(0).task.forest_share == 1
    assert all(type(trial.params["options.classes"]) is int for trial in others)
    assert len({trial.result.J for trial in ranking.trials}) == 4
    assert ranking.confirmation.baseline.name == "filtered"
    first, second, *_ = mlflow_runs(folder)[1]
    assert first.info.run_name == "trial-0 (filtered)"
    assert float(second.data.params["options.noise"]) == others[0].params["options.noise"]
    assert "options.noise" in write_report(folder).read_text("utf-8").replace("<wbr>", "")
    recorded, again = rerun_trial(folder, 2, scheduler=scheduler)
    assert again.scores == recorded.scores


def test_reading_a_study_folder_runs_none_of_its_code(searched, cli, tmp_path):
    (searched / "imported").unlink()
    folder = shutil.copytree(searched / "run", tmp_path / "run")
    cli("show", folder)
    cli("report", folder)
    cli("export", folder, "--trial", 1, "-o", tmp_path / "found.yaml")
    (folder / "mlflow.db").unlink()
    script = "import sys; from prior_search.record.folder import StudyFolder as F\n"
    script += "from prior_search.tracking.mirror import Mirror\n"
    script += "f = F(sys.argv[1]); Mirror(f, f.read_study(), sys.exit).finish(f.read_trials())"
    subprocess.run([sys.executable, "-c", script, folder], check=True)  # as `ui` rebuilds its store
    assert not (searched / "imported").exists()
    cli("generate", tmp_path / "found.yaml", "-n", 2, "-o", tmp_path / "tasks", "--workers", 1)
    assert (searched / "imported").exists()


def test_a_study_follows_its_moved_code_and_refuses_changed_code(searched, tmp_path, scheduler):
    moved = shutil.copytree(searched, tmp_path / "moved")
    options = {"scheduler": scheduler, "overrides": {"confirmation.finalists": 0}, "quiet": True}
    assert len(run_study(moved / "study.yaml", moved / "run", trials=5, **options).trials) == 5
    assert StudyFolder(moved / "run").read_prior(4).folder == str(moved)
    (moved / "my_prior.py").write_text(MAKE.replace("y[:, None]", "2 * y[:, None]"))
    with pytest.raises(ConfigError, match="my_prior code: was"):
        run_study(moved / "study.yaml", moved / "run", trials=6, **options)


def test_a_bad_task_stops_a_study_at_once_or_fails_only_its_trials(tmp_path, scheduler):
    study = write(tmp_path)
    options = {"scheduler": scheduler, "quiet": True}
    for changes, words in [
        ({"prior.options.noise": 9}, "my_prior:make_task, task 0 of seed 0: x_train holds an inf"),
        ({"space.options.shap": {"choices": ["a", "b"]}}, "Did you mean shape?"),
    ]:
        with pytest.raises(ConfigError, match=re.escape(words)):
            run_study(study, tmp_path / "run", overrides=changes, **options)
        assert not (tmp_path / "run").exists()
    changes = {"space": {"options.noise": {"choices": [1, 9]}}, "confirmation.finalists": 0}
    trials = run_study(study, tmp_path / "run", overrides=changes, **options).trials[1:]
    reasons = {trial.params["options.noise"]: trial.reason for trial in trials}
    assert reasons[1] is None
    assert "task 0 of seed 0: x_train holds an infinity" in reasons[9]


@pytest.mark.parametrize(
    ("value", "entry", "whole"),
    [
        (3, "{low: 1, high: 5}", True),
        (0.5, "{low: 1, high: 5}", False),
        (3, "{low: 1.0, high: 5.0}", False),
        (0, "{low: 0, high: 1}", False),
    ],
)
def test_an_option_takes_whole_numbers_only_where_all_is_written_so(tmp_path, value, entry, whole):
    mine = f"factory: my_prior:make_task\noptions: {{noise: {value}}}"
    path = write(tmp_path, mine=mine, study=f"prior: mine.yaml\nspace: {{options.noise: {entry}}}")
    path.write_text(to_yaml(open_study(path)))
    assert open_study(path).takes_whole_numbers("options.noise") == whole


def test_the_baseline_is_the_prior_unless_a_study_names_another(tmp_path):
    own = open_study(
        write(tmp_path, study="prior: tuned-v1\nspace: {task.imbalance: {low: 0, high: 1}}")
    )
    assert own.baseline_prior == own.base_prior == load_prior("tuned-v1")
    other = open_study(tmp_path / "study.yaml", {"baseline": "tabicl", "sizes.test_rows": 20})
    assert other.baseline_prior.table_sizes == other.base_prior.table_sizes
    assert str(other.base_prior.table_sizes).startswith("32 to 287 training rows, 20 test rows")
    for name in ("smoke", "quick", "standard", "large"):
        assert open_study(name).baseline.name == "filtered"


def test_a_study_extends_a_users_file_whose_paths_start_from_its_own_folder(tmp_path):
    write(tmp_path / "first", base=f"{STUDY}trials: 9\nseed: 2")
    (tmp_path / "second.yaml").write_text("extends: first/base.yaml\nseed: 3")
    study = open_study(tmp_path / "second.yaml")
    assert (study.name, study.trials, study.seed, study.training.cells) == ("second", 9, 3, 20_000)
    assert study.base_prior.folder == str(tmp_path / "first")
    (tmp_path / "first/base.yaml").write_text("extends: ../second.yaml")
    with pytest.raises(ConfigError, match="in a circle"):
        open_study(tmp_path / "second.yaml")


def test_a_study_starts_from_another_ones_best_trials(searched, tmp_path):
    (tmp_path / "next.yaml").write_text(f"extends: {searched}/study.yaml\nstarts: [{searched}/run]")
    study, ranking = open_study(tmp_path / "next.yaml"), show_study(searched / "run")
    best = dict.fromkeys(trial.number for trial in [ranking.best, *ranking.ranked])
    assert list(study.starts) == [ranking.trials[n].params for n in list(best)[:3] if n]
    elsewhere = open_study("smoke", {"starts": [searched / "run"]})
    assert all(start.name.endswith("of study") for start in elsewhere.starts)


def test_a_start_outside_the_space_is_ranked_but_does_not_teach_the_sampler(tmp_path, scheduler):
    write(tmp_path)
    starts = ["tuned", tmp_path / "mine.yaml", {"layout.edge_bias": 7}, {"layout.edge_bias": 1}]
    changes = {"starts": starts, "confirmation.finalists": 0, "suite.name": "uci34"}
    ranking = run_study("smoke", tmp_path / "run", trials=5, overrides=changes, scheduler=scheduler)
    assert all(trial.result for trial in ranking.trials)
    folder = StudyFolder(tmp_path / "run")
    (tmp_path / "mine.yaml").unlink()
    study = folder.read_study()
    assert folder.read_prior(1) == load_prior("tuned", {"sizes": dict(study.sizes)})
    assert folder.read_prior(2).factory == "my_prior:make_task"
    assert folder.read_prior(3).layout.edge_bias == 7
    with open_search(study, folder, folder.read_trials()) as search:
        assert [trial.number for trial in search._seen.trials if trial.values] == [4]
    assert open_study("quick", {"starts": ["tuned"]}).name_of(1) == "tuned"


def test_a_fault_of_the_machine_is_no_score_for_the_sampler(tmp_path, make_trial):
    study = open_study("smoke")
    with open_search(study, StudyFolder(tmp_path), {}) as search:
        for machine_fault in (False, True, False):
            number = search.ask()
            failed = make_trial(number, search.points[number], None)
            search.tell(failed.model_copy(update={"machine_fault": machine_fault}))
        assert [trial.values for trial in search._seen.trials[1:]] == [None, [float("-inf")]]


def test_trials_of_another_precision_are_not_ranked_with_the_first(
    tmp_path, scheduler, monkeypatch
):
    options = {"scheduler": scheduler, "overrides": {"confirmation.finalists": 0}, "quiet": True}
    run_study("smoke", tmp_path, trials=1, **options)
    train = sandwich.train
    monkeypatch.setattr(
        sandwich,
        "train",
        lambda *a, **k: replace(train(*a, **k), precision="bfloat16"),
        raising=False,
    )
    with pytest.raises(ConfigError, match="bfloat16 and in float32 cannot be ranked together"):
        run_study("smoke", tmp_path, trials=2, **options)
    assert len(show_study(tmp_path).trials) == 1


@pytest.fixture
def compared(monkeypatch):
    """The priors that `compare` would train, by name."""
    monkeypatch.setattr(judging, "compare", lambda study, priors, *_: priors)
    return lambda *priors, **options: {
        name: str(prior.table_sizes) for name, prior in compare_priors(priors, **options).items()
    }


def test_compared_priors_get_equal_sizes_unless_told_to_keep_their_own(compared, tmp_path):
    usual = "32 to 224 training rows, 64 test rows and 3 to 24 columns"
    own = "32 to 287 training rows, 64 test rows and 3 to 12 columns"
    assert compared("tuned-v1", "tabicl") == {"tuned-v1": usual, "tabicl": usual}
    assert compared("tuned-v1", "tuned") == {"tuned-v1": usual, "tuned": usual}
    assert compared("tuned-v1", "tabicl", own_sizes=True) == {"tuned-v1": own, "tabicl": usual}
    assert list(compared("tuned", baseline="filtered")) == ["filtered", "tuned"]
    assert list(compared("reference", "tabicl", baseline="tabicl")) == ["tabicl", "reference"]
    sizes = {"sizes": {"train_rows": 40, "test_rows": 10, "features": 1}}
    dagzoo.write_tasks(load_prior("reference", sizes), 3, 0, tmp_path / "few.h5", workers=1)
    stored = "40 training rows, 10 test rows and 1 columns"
    assert set(compared("tuned", tmp_path / "few.h5").values()) == {stored}


def test_a_budget_too_small_for_the_sizes_is_refused_before_any_work(compared, tmp_path):
    large = {"sizes.train_rows": 1024, "sizes.features": 100}
    with pytest.raises(ConfigError, match="at least 16,000,000"):
        compared("tuned", "filtered", overrides=large)
    with pytest.raises(ConfigError, match="at least 16,000,000"):
        run_study("quick", tmp_path / "run", overrides=large)
    assert not (tmp_path / "run").exists()


def test_settings_reach_into_lists_and_into_tables_from_the_command_line():
    table = TableSource.parse("a.xlsx:y")
    study = open_study("smoke", {"suite.tables.0.sheet": "B", "sizes.features.1": 5}, [table])
    assert (study.suite.tables[0].sheet, study.sizes.features) == ("B", (3, 5))
    with pytest.raises(ConfigError, match="a list of 1, numbered from 0"):
        open_study("smoke", {"suite.tables.1.sheet": "B"}, [table])


def test_the_file_that_made_a_released_study_still_carries_it_on(tmp_path, scheduler):
    released = Path(__file__).parent / "released/format-1"
    folder = shutil.copytree(released, tmp_path / "run")
    settings = json.loads((folder / "prior-search.json").read_text())["study"]
    # As users wrote them: no format, and a shipped study that has since changed its baseline.
    kept = {key: settings[key] for key in ("space", "suite", "sampler", "starts", "model")}
    kept["early_stopping"] = settings["early_stopping"]
    (tmp_path / "old.yaml").write_text(json.dumps({"extends": "smoke", "trials": 4} | kept))
    ranking = run_study(tmp_path / "old.yaml", folder, scheduler=scheduler, quiet=True)
    assert (ranking.baseline_name, ranking.confirmed) == ("the reference", True)
