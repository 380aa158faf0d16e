"""Any field, and a mixture's weights, move over the budget."""

from collections import Counter

import pytest

from dagzoo import ConfigError, TaskSource, load_prior, sample_task, sample_tasks, task_shape
from dagzoo.sources.paths import value_at

SMALL = {"sizes.train_rows": 24, "sizes.test_rows": 8, "sizes.features": 3}


def read(tmp_path, text):
    (tmp_path / "prior.yaml").write_text(text)
    return load_prior(tmp_path / "prior.yaml", SMALL)


def test_fields_move_from_their_start_to_their_own_values(tmp_path):
    prior = read(
        tmp_path,
        "task.classes: 2\ncurriculum:\n  ramp: 0.5\n"
        "  start: {task.classes.max: 6, mechanism.families: {tree: 5}, layout.nodes: 2}",
    )
    halfway = prior.at(0.25)
    assert (halfway.task.classes, halfway.layout.nodes) == ((2, 4), (2, 17))
    assert halfway.mechanism.families.tree == 3
    assert prior.at(0.5) == prior
    assert prior.has_curriculum
    assert prior.most_classes == 6
    assert max(task.y_train.max() for task in sample_tasks(prior, 30, 0, progress=0)) > 2
    (tmp_path / "again.yaml").write_text(prior.to_yaml())
    assert TaskSource.from_yaml(tmp_path / "again.yaml") == prior


def test_a_start_has_a_path_before_it_is_set():
    assert value_at(load_prior("filtered"), "curriculum.start.task.forest_share") == 1
    prior = load_prior("filtered", {"curriculum.start.layout.nodes.max": 4})
    assert prior.at(0).layout.nodes == (2, 4)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ("task.label_nois: 0.1", "Did you mean task.label_noise"),
        ("task.label_noise: 3", "curriculum.start: task.label_noise = 3"),
        ("task.train_rows: 8", "curriculum.start_rows"),
        ("mechanism.noise_family: laplace", "from a number to a number"),
        ("layout.max_depth: 2", "from a number to a number"),
    ],
)
def test_a_start_that_cannot_move_is_named(tmp_path, start, message):
    with pytest.raises(ConfigError, match=message):
        read(tmp_path, f"curriculum: {{start: {{{start}}}}}")


MOVING = """
ramp: 0.5
mixture:
  easy: {prior: reference, weight: 0, start_weight: 3, task.classes: 2}
  hard: {prior: reference, weight: 1}
"""


def test_weights_move_and_no_task_comes_twice(tmp_path):
    prior = read(tmp_path, MOVING)
    assert prior.has_curriculum
    for progress, easy in [(0, 75), (0.25, 60), (0.5, 0)]:
        tasks = sample_tasks(prior, 100, 0, progress=progress)
        assert Counter(t.metadata["part"] for t in tasks)["easy"] == pytest.approx(easy, abs=1)
    tasks = list(sample_tasks(prior, 300, 0))
    assert len({task.x_train.tobytes() for task in tasks}) == 300
    assert task_shape(prior, 0, 7, 0.1)[0] == len(sample_task(prior, 0, 7, 0.1).y_train)
    with pytest.raises(ConfigError, match="at least one start_weight"):
        read(tmp_path, "mixture: {only: {prior: reference, start_weight: 0}}")


def test_a_path_of_every_part_sets_them_all(tmp_path):
    (tmp_path / "inner.yaml").write_text(MOVING)
    read(tmp_path, "mixture: {inner: {prior: inner.yaml}, other: {prior: filtered}}")
    changes = {"task.classes.max": 3, "curriculum.start.task.label_noise": 0.2}
    prior = load_prior(tmp_path / "prior.yaml", changes)
    for part in ("inner.mixture.easy", "inner.mixture.hard", "other"):
        assert value_at(prior, f"mixture.{part}.task.classes") == [2, 3]
        assert value_at(prior, f"mixture.{part}.curriculum.start.task.label_noise") == 0.2


def test_one_parts_own_value_stands_in_any_order(tmp_path):
    read(tmp_path, MOVING)
    changes = {"mixture.easy.task.min_skill": 0.3, "task.min_skill": 0.05}
    parts = load_prior(tmp_path / "prior.yaml", changes).mixture.values()
    assert [part.prior.task.min_skill for part in parts] == [0.3, 0.05]


def test_one_end_of_a_start_takes_the_other_from_the_changed_prior():
    prior = load_prior("reference", {"curriculum.start.layout.nodes.min": 1, "layout.nodes.max": 4})
    assert prior.at(0).layout.nodes == (1, 4)
