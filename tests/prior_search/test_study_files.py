import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dagzoo import ConfigError, Prior, load_prior
from dagzoo.sources.loading import shipped_priors
from dagzoo.sources.paths import Paths, place, value_at
from objectives import TableSource
from prior_search.record.marks import is_ours
from prior_search.report.importance import SPARE_TRIALS
from prior_search.settings.loading import SHIPPED, load_study
from prior_search.settings.overrides import parse_settings
from prior_search.settings.space import (
    Choices,
    Interval,
    dimensions,
)
from prior_search.settings.template import to_yaml

SPACE = "space:\n  layout.edge_bias: {low: 0, high: 1}\n"


@pytest.fixture
def load(tmp_path):
    def load(text, **overrides):
        (tmp_path / "mine.yaml").write_text(text, encoding="utf-8")
        return load_study(tmp_path / "mine.yaml", overrides)

    return load


def test_four_studies_ship():
    assert set(SHIPPED) == {"smoke", "quick", "standard", "large"}


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_study_searches_its_changes_and_can_say_what_mattered(name):
    study = load_study(name)
    searched = dimensions(study.space)
    point = {path: value_at(study.base_prior, path) for path in searched}
    assert study.prior_at(point) == study.base_prior
    assert study.trials > len(searched) + SPARE_TRIALS or name == "smoke"
    assert study.seeds >= 2


@pytest.mark.parametrize("name", SHIPPED)
def test_every_point_of_a_shipped_space_is_a_prior_that_has_its_values(name):
    study = load_study(name)

    def values(path, entry):
        if isinstance(entry, Choices):
            return st.sampled_from(entry.choices)
        if isinstance(value_at(Prior(), path), int):
            return st.integers(int(entry.low), int(entry.high))
        return st.floats(entry.low, entry.high)

    @settings(max_examples=30, derandomize=True, deadline=None, database=None)
    @given(st.data())
    def check(data):
        point = {path: data.draw(values(path, e)) for path, e in dimensions(study.space).items()}
        prior = study.prior_at(point)
        assert {path: value_at(prior, path) for path in point} == point

    check()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (SPACE + "trails: 7", ["trails", "7", "Did you mean trials"]),
        (SPACE + "trainig:", ["trainig", "Did you mean training"]),
        (SPACE + "  layout.nodes: [[1, 2], [3, 4]]", ["layout.nodes", "{choices: [A, B]}"]),
        (SPACE + "training: {cels: 9}", ["training.cels", "9", "training.cells"]),
        (SPACE + "lambda_cal: 1", ["Did you mean objective.lambda_cal"]),
        (SPACE + "trials: 0", ["trials = 0", "greater than or equal to 1"]),
        (SPACE + "sampler: tep", ["sampler = 'tep'", "Did you mean tpe"]),
        (SPACE + "seeds: 1", ["seeds = 1", "lambda_stab"]),
        (SPACE + "pareto: true\nsampler: cmaes", ["cmaes", "one objective"]),
        (SPACE + "pareto: true\nseeds: 1\nobjective: {lambda_stab: 0}", ["Pareto", "two seeds"]),
        (SPACE + "early_stopping: 1", ["early_stopping = 1", "0.9"]),
        (SPACE + "confirmation: {seeds: 1}", ["confirmation.seeds = 1", "2"]),
        (SPACE + "format: 3", ["format is 3"]),
        (SPACE + "name: ../up", ["name = '../up'"]),
        (SPACE + "sizes: {features: [9, 3]}", ["sizes.features", "reversed"]),
        (SPACE + "objective: {weights: {own: 2}}", ["objective.weights.own"]),
        (SPACE + "  task.kind: regression", ["makes regression tasks"]),
        (SPACE + "  layout: {edge_bias: 1}", ["space.layout.edge_bias is given twice"]),
        (SPACE + "  task.label_noise: 0.9", ["task.label_noise = 0.9", "0.5"]),
        (SPACE + "  layout.nodes: [1, 4]\n  layout.nodes.max: 3", ["set the same value"]),
        ("extends: quik", ["extends = 'quik'", "Did you mean quick"]),
        ("trials: 3", ["space is missing"]),
        ("space: [layout.edge_bias]", ["space = ['layout.edge_bias']"]),
        ("space: {layout.edge_bias: 1}", ["nothing to search"]),
        ("space: {layout.edge_bais: 1}", ["edge_bais = 1", "Did you mean layout.edge_bias"]),
        ("space: {edge_bias: 1}", ["not a path in the prior", "Did you mean layout.edge_bias"]),
        ("space: {layout: {low: 0, high: 1}}", ["space.layout =", "not a path in the prior"]),
        ("space: {layout.edge_bias: [0, 1]}", ["[0, 1]", "{low: A, high: B}"]),
        ("space: {layout.edge_bias: {low: 2, high: 1}}", ["edge_bias", "reversed", "low = 2"]),
        ("space: {layout.edge_bias: {low: 0, high: 99}}", ["layout.edge_bias = 99", "8"]),
        ("space: {layout.edge_bias: {low: -99, high: 1}}", ["layout.edge_bias = -99", "-8"]),
        ("space: {layout.edge_bias: {low: 0, hgih: 1}}", ["hgih = 1", "Did you mean high"]),
        ("space: {layout.edge_bias: {min: 0, high: 1}}", ["Did you mean low"]),
        ("space: {layout.edge_bias: {low: 0}}", ["layout.edge_bias", "high is missing"]),
        ("space: {layout.edge_bias: {low: 0, high: 1, log: true}}", ["start above 0"]),
        ("space: {layout.max_depth: {low: 1, high: 2.5}}", ["max_depth = 2.5", "integer"]),
        ("space: {layout.nodes.max: {low: 2, high: 999}}", ["layout.nodes.max = 999"]),
        ("space: {layout.nodes: {min: 1, max: 4}}", ["layout.nodes.min and layout.nodes.max"]),
        ("space: {mechanism.noise_family: {choices: [gausian]}}", ["Did you mean gaussian"]),
        ("space: {mechanism.noise_family: {low: 0, high: 1}}", ["noise_family", "gaussian"]),
        (
            "space: {layout.nodes.min: {low: 1, high: 8}, layout.nodes.max: {low: 4, high: 9}}",
            ["layout.nodes = [8", "reversed"],
        ),
    ],
)
def test_a_wrong_study_is_refused_with_its_cause(load, text, words):
    with pytest.raises(ConfigError) as refusal:
        load(text)
    for word in ["mine.yaml", *words]:
        assert word in str(refusal.value)


def test_starts_become_points_that_the_written_study_holds_by_itself(load, tmp_path):
    found = place({"layout.edge_bias": 0.25, "layout.nodes.max": 9}, Prior(), "found")
    (tmp_path / "whole.yaml").write_text(found.to_yaml())
    (tmp_path / "part.yaml").write_text("task: {classes: 3}")
    study = load(
        SPACE + "  layout.nodes.max: {low: 2, high: 32}\n  task.classes: {choices: [3, [2, 10]]}\n"
        "sizes: {train_rows: 40}\n"
        "starts: [whole.yaml, part.yaml, {layout: {edge_bias: 1}}, {layout.nodes.max: 4}]"
    )
    assert study.starts == (
        {"layout.nodes.max": 9, "layout.edge_bias": 0.25, "task.classes": [2, 10]},
        {"layout.nodes.max": 32, "layout.edge_bias": 0, "task.classes": 3},
        {"layout.edge_bias": 1},
        {"layout.nodes.max": 4},
    )
    (tmp_path / "whole.yaml").unlink()
    assert load(to_yaml(study)) == study


@pytest.mark.parametrize(
    ("start", "words"),
    [
        ("{layout.edge_bais: 1}", "Did you mean layout.edge_bias"),
        ("{layout.edge_bias: much}", "layout.edge_bias = 'much'"),
        ("{}", "gives no value"),
        ("gone.yaml", "There is no prior"),
        ("reference", "always trial 0"),
        ("7", "Start 1 = 7"),
    ],
)
def test_a_wrong_start_is_refused_by_name(load, start, words):
    with pytest.raises(ConfigError, match=re.escape(words)):
        load(f"{SPACE}starts: [{start}]")


def test_a_setting_with_no_key_does_not_show_its_password():
    for text in ("postgresql://me:hunter2@host/db", "postgresql://me:hunter2@host/db?a=b"):
        with pytest.raises(ConfigError, match="not KEY=VALUE") as refusal:
            parse_settings([text])
        assert "hunter2" not in str(refusal.value)


def test_exponents_are_numbers(load):
    study = load("space: {task.label_noise: {low: 1e-3, high: 1e-1}}\ntraining: {cells: 2e6}")
    assert study.space == {"task.label_noise": Interval(low=0.001, high=0.1)}
    assert study.training.cells == 2_000_000


def test_nested_and_dotted_paths_in_any_order_are_one_space(load):
    nested = load(
        "space:\n  task: {imbalance: 1}\n  mechanism:\n    families: {gp: {choices: [1]}}"
    )
    dotted = load("space:\n  mechanism.families.gp: {choices: [1]}\n  task.imbalance: 1")
    assert list(nested.space.items()) == list(dotted.space.items())


def test_fixed_values_hold_in_every_trial_but_the_reference(load):
    study = load(SPACE + "  layout.nodes: [1, 4]\nsizes: {train_rows: 40}")
    assert study.prior_at({"layout.edge_bias": 0.5}).layout.nodes == (1, 4)
    assert study.base_prior.layout == Prior().layout
    assert study.base_prior.task.train_rows == (40, 40)


def test_extending_merges_blocks_and_replaces_the_space(load):
    study = load("extends: smoke\nsuite: {seed: 3}\n" + SPACE)
    assert study.suite == load_study("smoke").suite.model_copy(update={"seed": 3})
    assert list(study.space) == ["layout.edge_bias"]
    assert study.name == "mine"


def test_settings_reach_blocks_and_paths_of_the_space():
    texts = ["training.cells=1e3", "space.layout.edge_bias.high=2", "space.task.classes=[2, 3]"]
    study = load_study("smoke", parse_settings(texts))
    assert study.training.cells == 1000
    assert study.space["layout.edge_bias"].high == 2
    assert study.space["task.classes"] == [2, 3]
    whole = load_study("smoke", {"space.layout.nodes": [1, 4]})
    assert whole.prior_at(next(whole.extremes())).layout.nodes == (1, 4)
    with pytest.raises(ConfigError, match="not KEY=VALUE"):
        parse_settings(["trials"])
    with pytest.raises(ConfigError, match="trials has no keys"):
        load_study("smoke", {"trials.most": 3})


def test_tables_are_found_from_the_study_file_and_from_the_working_directory(
    load, tmp_path, monkeypatch
):
    load(SPACE + "suite: {tables: [{path: a.csv, target: y}]}")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    study = load_study("../mine.yaml", tables=[TableSource.parse("b.csv:y")])
    found = [table.path for table in study.suite.tables]
    assert found == [str(tmp_path / "a.csv"), str(tmp_path / "elsewhere" / "b.csv")]


@pytest.mark.parametrize("name", SHIPPED)
def test_a_written_study_reads_back_equal(load, name):
    assert load(to_yaml(load_study(name))) == load_study(name)


@pytest.mark.parametrize("text", ["1e3", "no", "null", "a: b #c", "é\n\"'😀\x85", " x", "{", "010"])
def test_a_users_text_stays_text_in_a_written_study(load, text):
    source = TableSource(frame=text, target=text, types={text: "cat"})
    study = load_study("quick", tables=[source])
    assert load(to_yaml(study)) == study


def test_sizes_yield_to_those_in_a_priors_file(tmp_path):
    (tmp_path / "p.yaml").write_text("task: {train_rows: 768}")
    prior = load_study("smoke").sizes.fill(load_prior(str(tmp_path / "p.yaml")))
    assert prior.task.train_rows == (768, 768)
    assert prior.task.test_rows == load_study("smoke").sizes.test_rows


def test_init_writes_a_study_and_never_over_an_edited_one(cli, tmp_path):
    path = tmp_path / "new" / "smoke.yaml"
    cli("init", "smoke", "-o", path)
    assert load_study(path) == load_study("smoke")
    path.write_text(edited := path.read_text() + "# mine\n")
    assert "exists" in cli("init", "smoke", "-o", path, fails=True).stderr
    assert path.read_text() == edited


def test_the_schemas_list_every_path_with_its_bounds(cli):
    study, prior = (json.loads(cli("schema", kind).stdout) for kind in ("study", "prior"))
    paths = list(study["properties"]["space"]["properties"])
    assert paths[: paths.index("model.name")] == list(Paths(Prior()))
    assert "training.learning_rate" in paths
    assert prior["$defs"]["Layout"]["properties"]["edge_bias"]["maximum"] == 8
    forms = study["$defs"]["Sizes"]["properties"]["test_rows"]["anyOf"]
    assert [form["type"] for form in forms] == ["array", "integer"]


def test_a_larger_budget_is_given_more_time():
    ceilings = {"objective.guardrails.max_seconds": 6, "limits.model_minutes": 2}
    study = load_study("smoke", ceilings).scaled(10)
    assert (study.objective.guardrails.max_seconds, study.limits.model_minutes) == (60, 20)


def test_a_wrong_study_is_refused_before_any_work_or_slow_import(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "prior_search", "run", "smoke"]
    done = subprocess.run(
        [*command, "--set", "trails=1"], cwd=tmp_path, capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 1
    assert "Did you mean trials?" in done.stderr
    assert "pydantic" in imported
    assert not imported & {"torch", "pandas", "mlflow", "optuna", "distributed", "numba", "sklearn"}
    assert not list(tmp_path.iterdir())


def test_the_manuals_study_is_valid_and_its_table_names_every_key(load):
    page = (Path(__file__).parents[2] / "docs" / "studies.md").read_text(encoding="utf-8")
    study = load(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    assert study.space["mechanism.families.gp"] == 0
    assert all(f"`{key}`" in page for key in type(study).model_fields.keys() - {"format"})


@pytest.mark.parametrize(
    ("name", "study"),
    [("tuned", "standard"), ("tuned-v1", shipped_priors()["tuned-v1"].with_suffix(".study.yaml"))],
)
def test_a_found_prior_is_a_point_of_its_study(name, study):
    study, found = load_study(study, {"starts": [name]}), load_prior(name)
    assert study.in_space(1, study.given_point(1))
    assert study.prior_at(study.given_point(1)) == found.with_sizes(
        dict(study.sizes), keep_own=True
    )


def test_tuned_can_start_the_large_study():
    study, tuned = load_study("large", {"starts": ["tuned"]}), load_prior("tuned")
    started = study.prior_of(1, study.given_point(1))
    assert (started.layout, started.mechanism) == (tuned.layout, tuned.mechanism)


def test_tuned_is_an_unedited_export_without_table_sizes():
    assert is_ours(shipped_priors()["tuned"], "prior")
    assert not load_prior("tuned").table_sizes.given
