"""Every field of φ moves a measured statistic of the tasks, in the direction that it states."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import yaml

from dagzoo import Prior, sample_task
from dagzoo.blocks import BASE_LOGITS
from dagzoo.core.settings import field_paths
from dagzoo.kernels.streams import Stream
from dagzoo.targets.learnability import neighbour_skill, tree_skill

BASE = {
    "layout.nodes": [1, 3],
    "observation.features": 6,
    "observation.categorical_share": 0,
    "task.train_rows": 64,
    "task.test_rows": 32,
    "task.classes": 2,
}
GRAPH = {"layout.nodes": 5}
ONE_NODE = {"layout.nodes": 1, "task.kind": "regression"}
LINEAR = ONE_NODE | {f"mechanism.families.{name}": int(name == "linear") for name in BASE_LOGITS}
STUDENT = LINEAR | {"mechanism.noise_family": "student_t"}
MIXTURE = {"mechanism.noise_family": "mixture"}
MISSING = {"observation.missing_rate": 0.2}
MAR, MNAR = ({**MISSING, f"observation.missingness.{law}": 1000} for law in ("mar", "mnar"))
EASY = {"task.min_skill": 0.3}
APART = {"layout.nodes": 8, "layout.edge_bias": -4}
EARLY = {"progress": 0.1}


def skill(task):
    categories = (np.array(task.feature_types) == "cat").astype(np.intp)
    return neighbour_skill(task.x_train.T.copy(), categories, task.y_train)


def transfer(task):
    """Accuracy on test rows of the nearest training row's label."""
    nearest = np.square(task.x_test[:, None] - task.x_train).sum(axis=2).argmin(axis=1)
    return np.mean(task.y_train[nearest] == task.y_test)


def correlation(task):
    return np.abs(task.x_train.T @ task.x_train).mean() / len(task.x_train)


def collinearity(task):
    return -np.log(np.linalg.svd(task.x_train, compute_uv=False) + 0.01).mean()


def copies(task):
    return np.sum(np.abs(task.x_train.T @ task.x_train) / len(task.x_train) > 0.85)


def linear_fit(task):
    y = task.y_train
    return 1 - np.square(task.x_train @ np.linalg.lstsq(task.x_train, y)[0] - y).mean()


def tails(task):
    return np.log(np.mean(task.x_train**4))


def distinct(task):
    return np.mean([len(np.unique(column)) for column in task.x_train.T])


def commonest(task):
    return np.mean([np.unique(column, return_counts=True)[1].max() for column in task.x_train.T])


def nodes(task):
    return len(task.metadata["parents"])


def edges(task):
    return sum(map(len, task.metadata["parents"]))


def connected(task):
    record, causes = task.metadata, []
    for node, parents in enumerate(record["parents"]):
        causes.append({node}.union(*(causes[parent] for parent in parents)))
    return any(causes[record["target_node"]] & causes[node] for node in record["feature_nodes"])


def share_of(*names):
    def share(task):
        return np.mean([f in names for n in task.metadata["mechanisms"] for f in n["families"]])

    return share


def noise_is(family):
    return lambda task: task.metadata["noise"]["family"] == family


def missing(task):
    return np.isnan(task.x_train).mean()


def complete_columns(task):
    return np.sum(~np.isnan(task.x_train).any(axis=0))


def observed_bias(task):
    return np.abs(np.nanmean(task.x_train, axis=0)).mean()


def feature_gap(task):
    return np.abs(task.x_test.mean(axis=0)).mean()


def label_gap(task):
    return abs(task.y_test.mean() - task.y_train.mean())


def classes(task):
    return task.y_train.max() + 1


def columns(task):
    return len(task.feature_types)


def train_rows(task):
    return len(task.y_train)


def skill_of_trees(task):
    return tree_skill(Stream(1), task.x_train.T.copy(), task.y_train)


def trees_lead(task):
    return skill_of_trees(task) - skill(task)


def order_of_classes(task):
    """How well a line on the columns gives the classes' numbers."""
    y = (task.y_train - task.y_train.mean()) / task.y_train.std()
    return linear_fit(replace(task, y_train=y))


def nearest_row(task):
    gaps = np.square(task.x_train[:, None] - task.x_train).sum(axis=2)
    return np.sqrt(np.sort(gaps, axis=1)[:, 1]).mean()


def rare_values(task):
    return np.sum(np.unique(task.x_train[:, 0], return_counts=True)[1] == 1)


def target_tails(task):
    return np.log(np.mean(task.y_train**4))


def distinct_targets(task):
    return len(np.unique(task.y_train))


def uneven_noise(task):
    """How well a line on the columns gives the size of a line's misses."""
    x, y = task.x_train, task.y_train
    misses = np.abs(x @ np.linalg.lstsq(x, y)[0] - y)
    return linear_fit(replace(task, y_train=(misses - misses.mean()) / misses.std()))


def reach(task):
    return np.abs(task.x_test).max() - np.abs(task.x_train).max()


NOISY = LINEAR | {"target.noise": 0.3}
NONLINEAR = share_of("nn", "tree", "discretization", "gp", "product")

# field: (a value, a value at which the statistic is higher, the statistic, other settings)
CASES = {
    "layout.nodes": ([1, 3], [1, 9], nodes, {}),
    "layout.edge_bias": (0, 2, edges, GRAPH),
    "layout.max_depth": (1, None, lambda task: task.metadata["depth"], GRAPH),
    "layout.max_parents": (1, None, lambda task: max(map(len, task.metadata["parents"])), GRAPH),
    "layout.target_depth": (
        -1,
        1,
        lambda task: len(task.metadata["parents"][task.metadata["target_node"]]),
        GRAPH,
    ),
    "layout.connected_share": (0, 1, connected, {"layout.nodes": 4, "layout.edge_bias": -4}),
    "layout.cluster_share": (0, 1, skill, APART),
    "layout.rule_share": (0, 1, skill, APART),
    "layout.factor_share": (0, 1, skill, APART),
    "layout.additive_share": (0, 1, linear_fit, APART | {"task.kind": "regression"}),
    "layout.ensemble_share": (0, 1, skill_of_trees, APART),
    **{f"mechanism.families.{name}": (0, 8, share_of(name), {}) for name in BASE_LOGITS},
    "mechanism.tilt": (-1, 1, NONLINEAR, {}),
    "mechanism.interaction_order": (None, 1, collinearity, LINEAR),
    "mechanism.monotone_share": (0, 1, distinct, ONE_NODE | {"mechanism.families.tree": 1000}),
    "mechanism.threshold_share": (1, 0, distinct, LINEAR),
    "mechanism.importance": (0, 1, correlation, LINEAR | GRAPH | {"layout.edge_bias": 8}),
    "mechanism.node_noise": (2, 0, correlation, {}),
    "mechanism.noise_family": ("gaussian", "laplace", tails, LINEAR),
    **{
        f"mechanism.noise_mixture.{name}": (0, 5, noise_is(name), MIXTURE)
        for name in ("gaussian", "laplace", "student_t")
    },
    "mechanism.mixture_scope": ("dataset", "element", noise_is("mixture"), MIXTURE),
    "mechanism.noise_scale": (0.1, 10, collinearity, LINEAR | {"count": 300}),
    "mechanism.student_df": (100, 2.5, tails, STUDENT),
    "observation.features": ([2, 6], [2, 12], columns, {}),
    "observation.categorical_share": ([0, 0.3], [0, 1], lambda t: t.feature_types.count("cat"), {}),
    "observation.cardinality": ([2, 3], [2, 20], distinct, {"observation.categorical_share": 1}),
    "observation.missing_rate": (0.1, 0.2, missing, {}),
    "observation.missing_share": (0.3, 1, missing, MISSING),
    "observation.missingness.mcar": (1e6, 0, observed_bias, MNAR),
    "observation.missingness.mar": (0, 5, complete_columns, MISSING),
    "observation.missingness.mnar": (0, 5, observed_bias, MISSING),
    "observation.missing_strength": (0.5, 3, observed_bias, MNAR),
    "observation.mar_drivers": (0.2, 0.6, complete_columns, MAR),
    "observation.nuisance_share": (0.8, 0, linear_fit, LINEAR),
    "observation.redundant_share": (0, 0.5, copies, LINEAR),
    "observation.warped_share": (0, 1, tails, LINEAR),
    "observation.skewed_share": (0, 0.5, lambda task: np.mean(task.x_train**3), {}),
    "observation.rounded_share": (0.5, 0, distinct, {}),
    "observation.zero_inflated_share": (0, 0.5, commonest, {}),
    "observation.count_share": (0.5, 0, distinct, LINEAR),
    "observation.rating_share": (0.5, 0, distinct, LINEAR),
    "observation.flag_share": (0, 0.5, lambda task: task.feature_types.count("cat"), {}),
    "observation.rare_share": (0, 1, rare_values, {"observation.categorical_share": 1}),
    "observation.unclipped_share": (0, 1, reach, {"shift.covariate": 1}),
    "target.noise": (0.5, 0, linear_fit, LINEAR),
    "target.heavy_tail_share": (0, 1, target_tails, LINEAR | {"count": 200}),
    "target.varying_noise_share": (0, 1, uneven_noise, NOISY),
    "target.count_share": (1, 0, distinct_targets, LINEAR),
    "target.skewed_share": (0, 1, lambda task: np.mean(task.y_train**3), LINEAR),
    "target.zero_inflated_share": (0, 1, lambda t: np.mean(t.y_train == t.y_train.min()), LINEAR),
    "target.rounded_share": (1, 0, distinct_targets, LINEAR),
    "task.ordinal_share": (0, 1, order_of_classes, {"layout.factor_share": 1, "task.classes": 5}),
    "task.group_share": (1, 0, nearest_row, {}),
    "task.known_subject_share": (0, 1, transfer, {"task.group_share": 1}),
    "task.tree_win_share": (0, 1, trees_lead, EASY),
    "task.aimed_share": (0, 1, lambda t: -abs(skill(t) - 0.4), {"task.aimed_skill": [0.4, 0.4]}),
    "task.aimed_skill": ([0.1, 0.2], [0.5, 0.7], skill, {"task.aimed_share": 1}),
    "task.kind": ("classification", "regression", lambda t: len(np.unique(t.y_train)), {}),
    "task.train_rows": ([32, 64], [32, 96], train_rows, {}),
    "task.test_rows": ([8, 16], [8, 32], lambda task: len(task.y_test), {}),
    "task.classes": ([2, 3], [2, 8], classes, {}),
    "task.binary_share": (0.7, 0, classes, {"task.classes": 5}),
    "task.imbalance": (-0.5, 1, lambda task: np.bincount(task.y_train).max(), {}),
    "task.stratified_share": (1, 0, label_gap, {}),
    "task.bayes_error": (0.5, 0, skill, EASY),
    "task.label_noise": (0.3, 0, skill, EASY),
    "task.min_skill": (0, 0.2, skill, {}),
    "task.forest_share": (0, 1, skill, {}),
    "shift.graph_scale": (0, 1, edges, GRAPH),
    "shift.mechanism_scale": (0, 1, NONLINEAR, GRAPH),
    "shift.variance_scale": (
        0,
        1,
        collinearity,
        LINEAR | {"mechanism.noise_scale": 3, "count": 900},
    ),
    "shift.covariate": (0, 0.5, feature_gap, {}),
    "shift.label": (0, 0.5, label_gap, {}),
    "shift.concept": (0.7, 0, transfer, EASY),
    "shift.share": (0.2, 1, feature_gap, {"shift.covariate": 1}),
    "curriculum.ramp": (1, 0.2, train_rows, EARLY | {"curriculum.start_rows": 0.3}),
    "curriculum.start_rows": (0.3, 1, train_rows, EARLY),
    "curriculum.start_features": (0.3, 1, columns, EARLY),
    "curriculum.start_nodes": (0.3, 1, nodes, EARLY | GRAPH),
    "curriculum.start_classes": (0.3, 1, classes, EARLY | {"task.classes": 6}),
    "curriculum.start_noise": (0, 1, missing, EARLY | MISSING),
    "curriculum.start": ({}, {"observation.missing_rate": 0.3}, missing, EARLY),
    "curriculum.start_skill": (0, 0.4, skill, EARLY),
}


@cache
def tasks(text):
    settings, nested = yaml.safe_load(text), {}
    progress, count = settings.pop("progress", 1), settings.pop("count", 80)
    for path, value in settings.items():
        *blocks, name = path.split(".")
        place = nested
        for block in blocks:
            place = place.setdefault(block, {})
        place[name] = value
    prior = Prior.model_validate(nested)
    return [sample_task(prior, 0, index, progress) for index in range(count)]


@pytest.mark.parametrize("path", list(field_paths(Prior)))
def test_field_moves_its_statistic(path):
    lower, higher, statistic, others = CASES[path]
    low, high = (
        np.array(
            [statistic(task) for task in tasks(yaml.dump(BASE | others | {path: value}))], float
        )
        for value in (lower, higher)
    )
    gain = high - low  # paired: both settings share their streams
    assert gain.mean() > 3 * gain.std() / np.sqrt(len(gain))
