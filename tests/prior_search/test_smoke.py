"""The smoke study, run once by the real command on real stores, and all that reads its folder."""

import json
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import closing
from functools import partial

import optuna
import pandas as pd
import psutil
import pytest

import objectives
import sandwich
from dagzoo import ConfigError, Prior
from prior_search import rerun_trial, run_study, show_study
from prior_search.record.folder import StudyFolder, sqlite_url
from prior_search.record.results import SCORES
from prior_search.settings.loading import load_study

STUDY = load_study("smoke")


@pytest.fixture(scope="module")
def run(cli, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    return home, cli("run", "smoke", "--workers", 2, cwd=home)


@pytest.fixture(scope="module")
def folder(run):
    return run[0] / "runs" / "smoke"


@pytest.fixture(scope="module")
def shown(cli, folder):
    return json.loads(cli("show", folder, "--json").stdout)


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "a copy, é")


def test_the_run_shows_progress_then_the_ranking_and_last_the_verdict(run, shown):
    home, done = run
    assert re.search(r"2/3 trials, best J \S+ \(trial \d\), \d+ s left", done.stderr)
    assert "Validation: 58 episodes of 54 tables" in done.stderr
    assert "Warning" not in done.stderr
    assert f"{shown['trials'][shown['leader']]['J']:.4f}" in done.stdout
    assert shown["confirmed"]
    assert done.stdout.splitlines()[-1] == shown["confirmation"]["sentence"]
    assert "runs/smoke/report.html" in done.stdout
    for command in ("ui", "show", "rerun", "export", "train", "run"):
        assert f"prior_search {command} runs/smoke" in done.stdout
    assert [path.name for path in home.iterdir()] == ["runs"]


def test_show_gives_j_as_the_sum_of_its_terms(shown):
    assert [trial["number"] for trial in shown["trials"]] == [0, 1, 2]
    for trial in shown["trials"]:
        assert trial["state"] == "COMPLETE"
        assert trial["params"].keys() == STUDY.space.keys()
        terms = trial["perf"] - trial["cal"] / 2 - trial["stab"] / 2 - trial["worst"] / 4
        assert trial["J"] == pytest.approx(terms)
        assert trial["standard_error"] > 0
        assert trial["worst_family"] in STUDY.suite.families
    assert len({trial["J"] for trial in shown["trials"]}) == 3
    assert shown["trials"][shown["leader"]]["J"] == max(trial["J"] for trial in shown["trials"])


def test_trial_0_is_the_baseline_and_the_winner_is_exported(cli, folder, shown, tmp_path):
    cli("export", folder, "--trial", 0, "-o", tmp_path / "reference.yaml")
    assert Prior.from_yaml(tmp_path / "reference.yaml") == STUDY.baseline_prior
    assert cli("export", folder).stdout == (folder / "best_prior.yaml").read_text()
    winner = STUDY.prior_at(shown["trials"][shown["best"]]["params"])
    assert Prior.from_yaml(folder / "best_prior.yaml") == winner


def test_export_can_leave_the_table_sizes_to_the_user(cli, folder, tmp_path):
    cli("export", folder, "--no-sizes", "-o", tmp_path / "any.yaml")
    found = Prior.from_yaml(tmp_path / "any.yaml")
    assert not found.table_sizes.given
    assert found.with_sizes(dict(STUDY.sizes)) == Prior.from_yaml(folder / "best_prior.yaml")


def test_export_refuses_a_missing_trial_and_spares_other_files(cli, copy):
    assert "no finished trial 9" in cli("export", copy, "--trial", 9, fails=True).stderr
    assert "not a prior" in cli("export", copy, "-o", copy / "study.yaml", fails=True).stderr


def test_each_trial_keeps_every_episodes_scores(folder, shown):
    baselines = objectives.read_scores(folder / "baselines.parquet")
    for trial in shown["trials"]:
        scores = objectives.read_scores(folder / f"trials/000{trial['number']}/scores.parquet")
        sizes = scores.groupby(["seed", "budget"]).size().to_dict()
        assert sizes == {(0, 0.5): 58, (0, 1): 58, (1, 0.5): 58, (1, 1): 58}
        assert trial["J"] == objectives.evaluate(scores, baselines, STUDY.objective).J


def test_optuna_holds_the_same_trials(folder, shown):
    study = optuna.load_study(study_name="smoke", storage=sqlite_url(folder / "optuna.db"))
    assert [(trial.state.name, trial.value, trial.params) for trial in study.trials] == [
        (trial["state"], trial["J"], trial["params"]) for trial in shown["trials"]
    ]
    assert study.best_trial.number == shown["leader"]


def test_mlflow_has_a_run_for_each_trial(mlflow_runs, folder, shown):
    client, runs = mlflow_runs(folder)
    assert len(runs) == 3
    for run, trial in zip(runs, shown["trials"], strict=True):
        assert run.info.status == "FINISHED"
        assert [run.data.metrics[name] for name in SCORES] == [trial[name] for name in SCORES]
        for family, scores in trial["families"].items():
            assert run.data.metrics[f"{family}/perf"] == scores["perf"]
        assert {path: float(run.data.params[path]) for path in trial["params"]} == trial["params"]
        assert run.data.params["task.classes"] == "[2, 10]"
        assert run.data.tags["seeds"] == "[0, 1]"
        assert run.data.tags["version.optuna"] == optuna.__version__
        curve = sorted(client.get_metric_history(run.info.run_id, "training/loss"), key=step_of)
        steps = pd.read_parquet(folder / f"trials/000{trial['number']}/steps.parquet")
        assert len(curve) > 2
        assert curve[-1].step == 100
        assert curve[-1].value == pytest.approx(steps["loss"][steps["share"] > 0.98].mean())
        assert [file.path for file in client.list_artifacts(run.info.run_id)] == ["prior.yaml"]


def step_of(metric):
    return metric.step


def test_the_mirror_mends_a_run_that_was_killed_while_logging(mlflow_runs, copy):
    with closing(sqlite3.connect(copy / "mlflow.db")) as store, store:
        store.execute("UPDATE runs SET status = 'RUNNING'")
        logged = store.execute("SELECT count(*) FROM metrics").fetchone()
    run_study(copy, quiet=True)
    assert [run.info.status for run in mlflow_runs(copy)[1]] == ["FINISHED"] * 3
    with closing(sqlite3.connect(copy / "mlflow.db")) as store:
        assert store.execute("SELECT count(*) FROM metrics").fetchone() == logged


def test_a_damaged_mirror_costs_one_warning_and_is_rebuilt(mlflow_runs, copy, scheduler, capsys):
    (copy / "mlflow.db").write_text("not a database" * 100)
    assert len(run_study(copy, trials=4, scheduler=scheduler, quiet=True).trials) == 4
    assert capsys.readouterr().err.count("Warning: MLflow is behind") == 1
    (copy / "mlflow.db").unlink()
    ranking = run_study(copy, quiet=True)
    logged = [run.data.metrics["J"] for run in mlflow_runs(copy)[1]]
    assert logged == [trial.result.J for trial in ranking.trials]


def test_other_weights_rank_again_without_training(cli, folder, shown):
    heavy = json.loads(cli("show", folder, "--json", "--set", "objective.lambda_worst=1").stdout)
    for old, new in zip(shown["trials"], heavy["trials"], strict=True):
        assert new["J"] == pytest.approx(old["J"] - 0.75 * old["worst"])
    with pytest.raises(ConfigError, match="only objective keys"):
        show_study(folder, {"training.cells": 1})


def test_report_writes_the_runs_page_again(cli, folder, copy):
    (copy / "report.html").unlink()
    assert json.loads(cli("report", copy, "--json").stdout)["path"] == str(copy / "report.html")
    for page in (folder / "report.html", copy / "report.html"):
        assert show_study(copy).confirmation.verdict in page.read_text().lower()
    assert "not a study folder" in cli("report", copy / "trials", fails=True).stderr


def test_a_guardrail_keeps_the_best_trial_from_winning(cli, folder, shown):
    calmest = min(shown["trials"], key=lambda trial: trial["cal"])
    ranking = show_study(folder, {"objective.guardrails.max_cal": calmest["cal"]})
    assert ranking.best.number == calmest["number"]
    assert all(trial.breaches(ranking.objective) for trial in ranking.ranked[1:])
    text = cli("show", folder, "--set", "objective.guardrails.max_cal=0").stdout
    assert "Trial 1 cannot win: cal" in text
    assert "No trial can win" in text


def test_rerun_gives_the_recorded_scores_exactly(cli, copy, shown, scheduler):
    again = json.loads(cli("rerun", copy, "--trial", 2, "--json", "--workers", 1).stdout)
    assert [again[name] for name in SCORES] == [shown["trials"][2][name] for name in SCORES]
    recorded, remote = rerun_trial(copy, scheduler=scheduler)
    assert recorded.number == shown["best"]
    assert remote.result == recorded.result


def test_train_on_the_best_prior_gives_the_winners_model(cli, folder, shown, tmp_path):
    path = tmp_path / "model.safetensors"
    done = cli("train", folder / "best_prior.yaml", "--study", folder, "--seed", 1, "-o", path)
    assert "100% of 20,000 cells" in done.stderr
    assert list(tmp_path.iterdir()) == [path]
    model, _ = sandwich.load_checkpoint(path)
    episodes = objectives.build_suite(STUDY.suite).validation
    scores = objectives.score(partial(sandwich.predict, model), episodes)
    recorded = objectives.read_scores(folder / f"trials/000{shown['best']}/scores.parquet")
    assert list(scores["log_loss"]) == list(recorded.query("seed == 1 and budget == 1")["log_loss"])


def test_a_changed_study_is_refused_with_the_difference(folder):
    changes = {"training.cells": 5, "space.layout.edge_bias.high": 2, "objective.lambda_cal": 0}
    with pytest.raises(ConfigError) as refusal:
        run_study("smoke", folder, overrides=changes)
    assert "training.cells: was 20000, is now 5" in str(refusal.value)
    assert "space.layout.edge_bias.high: was 3, is now 2" in str(refusal.value)
    assert "objective.lambda_cal: was 0.5, is now 0.0" in str(refusal.value)


def test_an_edit_of_the_folders_own_study_file_is_refused_too(copy):
    path = copy / "study.yaml"
    path.write_text(path.read_text().replace("lambda_cal: 0.5", "lambda_cal: 1"))
    for command in (run_study, show_study, rerun_trial):
        with pytest.raises(ConfigError, match=r"lambda_cal: was 0\.5, is now 1"):
            command(copy)


def test_a_second_driver_is_refused(folder):
    with StudyFolder(folder).locked(), pytest.raises(ConfigError, match="Another prior-search"):
        run_study("smoke", folder)


def test_a_folder_that_is_not_a_study_is_left_alone(tmp_path):
    (tmp_path / "study.yaml").write_text("extends: smoke")
    for out in (tmp_path, tmp_path / "study.yaml"):
        with pytest.raises(ConfigError, match="not a study folder"):
            run_study(tmp_path / "study.yaml", out)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["extends: smoke"]


def test_a_newer_format_is_named(copy):
    path = copy / "trials/0001/trial.json"
    path.write_text(path.read_text().replace('"format":1', '"format":2'))
    with pytest.raises(ConfigError, match=r"trial\.json has format 2"):
        show_study(copy)


def test_ui_serves_a_moved_folder_on_loopback_and_runs_none_of_its_code(cli, copy, mlflow_runs):
    for path in (copy / "study.yaml", copy / "prior-search.json"):
        path.write_text(re.sub(r'(factory"?): null', r'\1: "mlflow:model"', path.read_text()))
    (copy / "mlflow.py").write_text(f"open({str(copy / 'ran')!r}, 'w')")
    command = [sys.executable, "-P", "-m", "prior_search", "ui", ".", "--no-browser"]
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    with subprocess.Popen(command, cwd=copy, stdout=subprocess.PIPE, text=True) as ui:
        try:
            site, page = shlex.split(ui.stdout.readline())[-1].split("/#")
            assert page.startswith("/experiments/1/runs?workflowType=machine_learning")
            run = mlflow_runs(copy)[1][1].info
            (copy / "artifacts" / run.run_id / "artifacts" / "prior.yaml").write_text("moved")
            with fetch(f"{site}/get-artifact?path=prior.yaml&run_uuid={run.run_id}") as answer:
                assert answer.read() == b"moved"
            with pytest.raises(urllib.error.HTTPError, match="403"):
                fetch(f"{site}/ajax-api/3.0/mlflow/assistant/config")
            servers = psutil.Process(ui.pid).children(recursive=True)
            sockets = [socket for server in servers for socket in server.net_connections()]
            assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
            assert servers[-1].environ()["MLFLOW_DISABLE_TELEMETRY"] == "true"
            port = site.rpartition(":")[2]
            assert "Cannot listen" in cli("ui", copy, "--port", port, fails=True).stderr
        finally:
            ui.terminate()
    assert not psutil.wait_procs(servers, timeout=30)[1]
    assert not (copy / "ran").exists()
