"""Prior files: what is read, and how faults are reported."""

import re

import pytest

from dagzoo import ConfigError, Prior
from dagzoo.core.yaml_files import parse_yaml


def load(tmp_path, text):
    path = tmp_path / "prior.yaml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return Prior.from_yaml(path)


def test_a_prior_round_trips_exactly(tmp_path):
    prior = Prior(layout={"edge_bias": 1 / 3, "max_depth": 2}, task={"label_noise": 1e-7})
    assert load(tmp_path, prior.to_yaml()) == prior
    assert prior.to_yaml().startswith("format: 1\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_read_as_editors_save_them(tmp_path, encoding):
    text = "# φ\r\nlayout:\r\ntask:\r\n  train_rows: 096\r\n  label_noise: 1e-3\r\n"
    prior = load(tmp_path, text.encode(encoding))
    assert prior == Prior(task={"train_rows": [96, 96], "label_noise": 0.001})
    assert prior.task.model_fields_set == {"train_rows", "label_noise"}


def test_only_a_file_that_says_so_is_the_reference(tmp_path):
    assert load(tmp_path, "format: 1") == Prior()
    with pytest.raises(ConfigError, match="is empty"):
        load(tmp_path, "\n")


BOMB = "a0: &a0 [1, 1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("task: {clases: 3}", "task.clases = 3: unknown key. Did you mean task.classes?"),
        ("task: {nodes: 3}", "Did you mean layout.nodes?"),
        ("mechanism: {families: {trees: 3}}", "Did you mean mechanism.families.tree?"),
        ("mechanism: {noise_family: gauss}", "Did you mean gaussian?"),
        ("task: {classes: [5, 2]}", "task.classes = [5, 2]: the range is reversed"),
        ("layout: {edge_bias: 9}", "layout.edge_bias = 9: Input should be less than or equal to 8"),
        ("layout: {edge_bias: .nan}", "layout.edge_bias = nan"),
        ("task: {label_noise: yes}", "task.label_noise = True"),
        ("layout: {nodes: [yes, 4]}", "not true or false"),
        ("task: {train_rows: [1,000]}", "task.train_rows.0 = 1"),
        ("observation: {missingness: {mcar: 0}}", "at least one weight"),
        (
            "mechanism: {families: {tree: 0, discretization: 0, gp: 0, linear: 0, quadratic: 0}}",
            "set product and piecewise to 0",
        ),
        (
            "{task: {train_rows: 100000}, observation: {features: 2000}}",
            "limit of 50,000,000 cells",
        ),
        ("observation: {features: 2000, cardinality: 256}", "lower observation.cardinality"),
        ("format: 2", "this release reads format 1"),
        ("task: {}\ntask: {}", "line 2: the key 'task' is given twice"),
        ("task:\n\tclasses: 2", "no tabs"),
        ("TASK: {}", "Did you mean task?"),
        ("- 1", "must hold `key: value` lines"),
        ("a: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
        pytest.param(b"# caf\xe9\n", "not UTF-8", id="latin-1"),
        pytest.param("a: " + "[" * 5000, "nested over 32 deep", id="deep"),
        pytest.param("#" * 1_000_001, "larger than the limit", id="long"),
        pytest.param(BOMB, "more than 100,000 values", id="aliases"),
        pytest.param("a: &a [*a]", "more than 100,000 values", id="cycle"),
    ],
)
def test_a_fault_is_named(tmp_path, text, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        load(tmp_path, text)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ConfigError, match=r"Cannot read .*absent\.yaml"):
        Prior.from_yaml(tmp_path / "absent.yaml")


def test_numbers_are_read_as_people_write_them():
    values = parse_yaml("[1e-3, 2.5E6, -.5, 010, 1_000, 1:30, 2024-01-02]")
    assert values == [0.001, 2_500_000, -0.5, 10, 1000, "1:30", "2024-01-02"]
