"""A regression study, through the whole loop."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import dagzoo
import prior_search
from dagzoo import ConfigError
from prior_search.settings.loading import SHIPPED, load_study
from sandwich import SandwichRegressor, load_checkpoint
from sandwich.checkpoint import PRETRAINED

REGRESSION = {"task": "regression"}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("regression")
    houses = pd.DataFrame({"area": rng.uniform(30, 200, 200), "town": rng.choice([*"abc"], 200)})
    houses["price"] = (2000 * houses.area * rng.lognormal(0, 0.2, 200)).round()
    houses.to_csv(folder / "houses.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def ran(cli, home, scheduler):
    words = "run smoke -o study --table houses.csv:price --set confirmation.budget_scale=[1,2]"
    words = [*words.split(), "--set", "suite.families=[own,missing]", "--scheduler", scheduler]
    return words, cli(*words, cwd=home)


@pytest.mark.parametrize("name", SHIPPED)
def test_every_shipped_study_serves_both_tasks(name):
    classes, numbers = load_study(name), load_study(name, REGRESSION)
    assert numbers.baseline_prior.task_kind == numbers.suite.task == "regression"
    assert numbers.prior_at(next(numbers.extremes())).task_kind == "regression"
    assert "layout.cluster_share" in classes.space.keys() - numbers.space.keys()
    assert not any(path.startswith("target.") for path in classes.space)


def test_a_regression_prior_makes_a_regression_study_and_no_other():
    assert load_study("quick", {"prior": "tuned-regression"}).task == "regression"
    assert load_study("quick", {"suite.families": ["counts"]}).task == "regression"
    with pytest.raises(ConfigError, match=r"makes regression tasks.*task: regression"):
        load_study("quick", {"prior": "tuned-regression", "task": "classification"})


def test_a_function_that_makes_classes_is_not_taken_for_one_of_numbers(tmp_path):
    (tmp_path / "mine.yaml").write_text("factory: mine:make_task")
    with pytest.raises(ConfigError, match="write `kind: regression`"):
        load_study("quick", REGRESSION | {"baseline": str(tmp_path / "mine.yaml")})


def test_a_continuous_target_makes_a_regression_study_and_says_so(ran):
    _, done = ran
    assert "this is a regression study" in done.stderr
    assert "target 'price' is numeric" in done.stderr
    assert "quantile forest" in done.stdout
    assert "CRPS" in done.stdout
    assert "log loss" not in done.stdout.lower()


def test_it_does_not_if_the_task_was_given(home):
    with pytest.raises(ConfigError, match=r"houses\.csv has a continuous target"):
        prior_search.run_study(
            "smoke",
            home / "never",
            tables=[f"{home}/houses.csv:price"],
            overrides={"task": "classification"},
        )
    assert not (home / "never").exists()


def test_it_resumes_and_reruns(cli, home, ran, scheduler):
    assert "Trial 1" not in cli(*ran[0], cwd=home).stderr
    recorded, again = prior_search.rerun_trial(home / "study", 1, scheduler=scheduler)
    assert again.result == recorded.result


def test_its_metrics_reach_show_mlflow_and_the_report(cli, home, ran, mlflow_runs, browser):
    shown = json.loads(cli("show", home / "study", "--json").stdout)
    assert "log_loss" not in json.dumps(shown)
    names = {"crps", "rmse", "mae", "pinball", "coverage", "width"}
    metrics = mlflow_runs(home / "study")[1][1].data.metrics
    assert {"crps", "forest_crps", "ridge_crps", *(f"own/{n}" for n in names)} < metrics.keys()
    page = browser.new_page()
    page.goto((home / "study/report.html").as_uri())
    text = page.inner_text("body")
    assert "Quantile forest: CRPS" in text
    assert "below a predicted quantile" in text
    assert "log loss" not in text.lower()


def test_from_its_winner_to_a_dump_and_to_predictions(cli, home, ran):
    cli(
        *["generate", "study/best_prior.yaml", "-n", "60", "-o", "tasks.h5", "--workers", "1"],
        cwd=home,
    )
    cli(
        *["train", "tasks.h5", "--study", "smoke", "--generators", "0", "-o", "model.safetensors"],
        cwd=home,
    )
    assert dagzoo.load_prior(home / "tasks.h5").task_kind == "regression"
    houses = pd.read_csv(home / "houses.csv")
    x, y = houses.drop(columns="price"), houses.price
    model = SandwichRegressor(home / "model.safetensors").fit(x[:100], y[:100])
    assert model.score(x[100:], y[100:]) > 0.6


def test_compare_takes_the_task_from_a_prior(scheduler):
    compared = prior_search.compare_priors(
        ["filtered", "tuned-regression"],
        "smoke",
        overrides={"model": "transformer", "suite.families": ["extrapolation"]},
        scheduler=scheduler,
        quiet=True,
    )
    assert "CRPS" in compared.sentence
    assert "relative_crps" in compared.to_json()["comparison"]


def test_train_takes_the_task_from_a_study_files_tables(cli, home):
    study = "extends: smoke\nsuite: {tables: [{path: houses.csv, target: price}]}"
    (home / "houses.yaml").write_text(study)
    words = ["train", "filtered", "--study", "houses.yaml", "--generators", "0", "-o", "own.st"]
    assert "regression study" in cli(*words, cwd=home).stderr
    assert load_checkpoint(home / "own.st")[1].prior.task_kind == "regression"


def test_one_regression_part_makes_a_regression_mixture(tmp_path):
    (tmp_path / "mix.yaml").write_text(
        "mixture: {a: {prior: tuned}, b: {prior: {task: regression}}}"
    )
    tasks = dagzoo.sample_tasks(
        dagzoo.load_prior(tmp_path / "mix.yaml", {"sizes.train_rows": 32}), 4, 0
    )
    assert {(task.metadata["part"], task.kind) for task in tasks} == {
        (p, "regression") for p in "ab"
    }


def test_a_verdict_on_own_tables_also_shows_what_ships(home, ran):
    found = prior_search.show_study(home / "study").confirmation
    assert [each.name for each in found.references] == ["tuned-regression", "pretrained"]
    assert all(each.validation and f" {each.name} " in ran[1].stdout for each in found.references)
    assert found.against.keys() == ({"tuned-regression", "pretrained"} if found.judged else set())
    assert found.comparison is None or found.comparison.challengers == 1


def test_compare_takes_checkpoints(scheduler, tmp_path):
    options = {"scheduler": scheduler, "quiet": True, "overrides": {"suite.families": ["wide"]}}
    copy = shutil.copy(PRETRAINED["regression"], tmp_path)
    same = prior_search.compare_priors([copy, "pretrained"], "smoke", **options)
    assert same.comparison.relative_crps.value == same.comparison.J.high == 0
    compared = prior_search.compare_priors(
        ["filtered", copy], "smoke", budget_scale=[1, 2], **options
    )
    assert compared.judged.test == same.judged.test
    assert compared.comparison.relative_crps.value < 0
    assert not compared.saving
    with pytest.raises(ConfigError, match="trained for classification"):
        prior_search.compare_priors([copy, PRETRAINED["classification"]], "smoke", **options)
