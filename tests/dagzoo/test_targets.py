"""Targets that come before the graph, as clusters, or after the columns, as rules."""

import numpy as np
import pytest

from dagzoo import Prior, sample_tasks
from dagzoo.kernels.streams import Stream
from dagzoo.targets.clusters import draw_classes
from dagzoo.targets.rules import rule


def tasks(count=60, **layout):
    sizes = {"task": {"train_rows": 64, "test_rows": 32}, "observation": {"features": 6}}
    return list(sample_tasks(Prior(layout={"nodes": [1, 5], **layout}, **sizes), count, seed=0))


def kind(task):
    record = task.metadata
    return next(n["input"] for n in record["mechanisms"] if n["node"] == record["target_node"])


def test_the_class_behind_clusters_is_the_only_root_and_hosts_no_column():
    for task in tasks(cluster_share=1):
        record = task.metadata
        assert [node for node, parents in enumerate(record["parents"]) if not parents] == [0]
        assert record["target_node"] == 0
        assert 0 not in record["feature_nodes"]


def test_a_rule_is_the_child_of_the_nodes_with_columns():
    for task in tasks(rule_share=1):
        record = task.metadata
        assert record["target_node"] == len(record["parents"]) - 1
        assert set(record["feature_nodes"]) <= set(record["parents"][-1])


def test_rules_take_their_share_of_the_tasks_that_are_not_clusters():
    kinds = [kind(task) for task in tasks(400, cluster_share=0.5, rule_share=0.5)]
    assert kinds.count("class") == pytest.approx(200, abs=30)
    assert kinds.count("rule") == pytest.approx(100, abs=26)


def test_a_rule_gives_like_rows_like_verdicts():
    x = np.tile(np.random.default_rng(0).integers(3, size=(4, 100)), 2).astype(np.float32)
    verdicts = [rule(Stream(key).child(0), x, [3, 3, 0, 0], 1)[0] for key in range(50)]
    assert np.median([np.corrcoef(each[:100], each[100:])[0, 1] for each in verdicts]) > 0.9


def test_imbalance_reaches_the_classes_of_clusters():
    def largest(imbalance):
        draws = [draw_classes(Stream(key).child(0), 4, 2000, imbalance) for key in range(30)]
        return np.mean([np.bincount(y).max() / 2000 for y in draws])

    assert largest(-1) < 0.28 < largest(0) < largest(1)
