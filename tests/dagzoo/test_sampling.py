"""What holds for every task: validity, repeatability, and no leak of the test labels."""

import json
import os
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from threadpoolctl import threadpool_info, threadpool_limits

from dagzoo import ConfigError, Prior, PriorError, sample_task, sample_tasks, sampling, task_shape

SCHEMA = Prior.model_json_schema()
# Tables stay small for speed; every other field ranges over its whole bounds.
LARGEST = {"train_rows": 80, "test_rows": 40, "features": 10, "nodes": 8, "cardinality": 40}
SMALL = {"task": {"train_rows": 60, "test_rows": 30}, "observation": {"features": [3, 10]}}


def small(**blocks):
    return Prior(**SMALL | {name: SMALL.get(name, {}) | block for name, block in blocks.items()})


def values(schema, name=""):
    if "$ref" in schema:
        return values(SCHEMA["$defs"][schema["$ref"].split("/")[-1]])
    if "properties" in schema:
        fields = {key: values(field, key) for key, field in schema["properties"].items()}
        sized = {key: fields.pop(key) for key in list(fields) if key in LARGEST or schema is SCHEMA}
        return st.fixed_dictionaries(sized, optional=fields)
    if name == "start":
        return st.just({"task.label_noise": 0.3, "layout.nodes": [1, 2]})
    if "enum" in schema:
        return st.sampled_from(schema["enum"])
    if "anyOf" in schema:
        return values(schema["anyOf"][0])
    if "prefixItems" in schema:
        return st.tuples(*(values(end, name) for end in schema["prefixItems"])).map(sorted)
    low, high = schema.get("minimum"), LARGEST.get(name, schema["maximum"])
    if schema["type"] == "integer":
        return st.integers(low, high)
    if low is None:
        return st.floats(schema["exclusiveMinimum"], high, exclude_min=True)
    return st.floats(low, high)


def arrays(task):
    return [array.tobytes() for array in (task.x_train, task.y_train, task.x_test, task.y_test)]


@settings(
    max_examples=150,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(values(SCHEMA), st.integers(0, 2**64 - 1), st.floats(0, 1))
def test_any_admissible_prior_gives_a_valid_task_or_a_prior_error(data, seed, progress):
    try:
        prior = Prior.model_validate(data)
        with mock.patch.object(sampling, "MAX_ATTEMPTS", 8):
            task = sample_task(prior, seed, 3, progress)
    except ValidationError, PriorError:
        assume(False)
    train, test, most = task_shape(prior, seed, 3, progress)
    columns = len(task.feature_types)
    assert (task.x_train.shape, task.x_test.shape) == ((train, columns), (test, columns))
    assert (task.y_train.shape, task.y_test.shape) == ((train,), (test,))
    assert 1 <= columns <= most
    x = np.vstack([task.x_train, task.x_test])
    assert x.dtype == np.float32
    assert not np.isinf(x).any()
    assert not np.isnan(task.x_train).all(axis=0).any()
    codes = x[:, np.array(task.feature_types) == "cat"]
    most_values = 512 if prior.observation.rare_share else prior.observation.cardinality[1]
    assert np.isin(codes[~np.isnan(codes)], range(most_values)).all()
    if not task.metadata["missingness"]:
        assert not np.isnan(x).any()
        assert np.ptp(task.x_train, axis=0).all()
    if prior.task.kind == "classification":
        assert task.y_train.dtype == task.y_test.dtype == np.int64
        assert set(task.y_train) == set(task.y_test) == set(range(task.y_train.max() + 1))
        assert 2 <= task.y_train.max() + 1 <= prior.task.classes[1]
    else:
        assert np.isfinite([*task.y_train, *task.y_test]).all()
        assert task.y_train.std() == pytest.approx(1, abs=1e-3)
    assert json.loads(json.dumps(task.metadata, allow_nan=False)) == task.metadata


def test_a_task_is_the_same_in_another_process_and_at_any_blas_thread_count():
    script = (
        "import pickle, sys, dagzoo;"
        "assert not {'numba', 'torch'} & set(sys.modules);"
        "tasks = [dagzoo.sample_task(dagzoo.Prior(), 7, i) for i in (5, 4, 3)];"
        "pickle.dump(tasks, sys.stdout.buffer);"
        "assert 'torch' not in sys.modules"
    )
    with threadpool_limits(3, "blas"):
        ours = list(sample_tasks(Prior(), 6, 7))
        assert {
            blas["num_threads"] for blas in threadpool_info() if blas["user_api"] == "blas"
        } == {3}
    environment = os.environ | {"PYTHONHASHSEED": "1", "OMP_NUM_THREADS": "1"}
    theirs = pickle.loads(subprocess.check_output([sys.executable, "-c", script], env=environment))
    assert [arrays(task) for task in theirs] == [arrays(task) for task in ours[:2:-1]]


def test_seeds_and_indices_give_different_tasks():
    pairs = [(0, 1), (1, 0), (0, 0), (2**32, 0), (0, 2**32), (np.int64(2), np.int64(2))]
    assert len({arrays(sample_task(small(), *pair))[0] for pair in pairs}) == len(pairs)


@pytest.mark.parametrize("arguments", [(-1, 0), (0, 2**64), (0, 0, float("nan"))])
def test_a_bad_seed_index_or_progress_is_refused(arguments):
    with pytest.raises(ConfigError, match=r"seed|progress"):
        sample_task(Prior(), *arguments)


def pairs_of_tasks(**change):
    return zip(sample_tasks(small(), 25, 0), sample_tasks(small(**change), 25, 0), strict=True)


def test_other_test_labels_change_neither_features_nor_training_rows():
    changed = 0
    for before, after in pairs_of_tasks(shift={"concept": 1}):
        assert arrays(before)[:3] == arrays(after)[:3]
        changed += arrays(before)[3] != arrays(after)[3]
    assert changed > 20


def test_features_with_no_path_to_the_target_tell_nothing_of_the_test_labels():
    prior = small(
        layout={"nodes": 4, "edge_bias": -8, "max_depth": 1},
        observation={"redundant_share": 0.2, "nuisance_share": 0.2, "rounded_share": 0.2},
        task={"classes": 2, "imbalance": -1},
    )
    hits = []
    for task in sample_tasks(prior, 300, 0):
        record = task.metadata
        if not any(record["parents"]) and record["target_node"] not in record["feature_nodes"]:
            nearest = np.square(task.x_test[:, None] - task.x_train).sum(axis=2).argmin(axis=1)
            hits += (task.y_train[nearest] == task.y_test).tolist()
    assert len(hits) > 2000
    assert np.mean(hits) == pytest.approx(0.5, abs=0.03)


def test_label_noise_and_bayes_error_leave_the_features_alone():
    for before, after in pairs_of_tasks(task={"label_noise": 0.3, "bayes_error": 0.3}):
        assert arrays(before)[::2] == arrays(after)[::2]


def test_missingness_only_hides_cells():
    for before, after in pairs_of_tasks(observation={"missing_rate": 0.3}):
        shown = ~np.isnan(after.x_train)
        np.testing.assert_array_equal(after.x_train[shown], before.x_train[shown])
        assert arrays(before)[1::2] == arrays(after)[1::2]


@pytest.mark.parametrize(
    "change", [{"layout": {"edge_bias": 0.01}}, {"mechanism": {"families": {"gp": 1.01}}}]
)
def test_a_small_change_leaves_most_tasks_as_they_were(change):
    assert sum(arrays(a) == arrays(b) for a, b in pairs_of_tasks(**change)) >= 18


def test_the_curriculum_runs_across_a_sample_unless_progress_is_given():
    prior = small(curriculum={"start_rows": 0.5, "ramp": 0.5})
    assert [len(task.y_train) for task in sample_tasks(prior, 4, 0, start=9)] == [30, 45, 60, 60]
    assert [len(task.y_train) for task in sample_tasks(prior, 2, 0, progress=0.25)] == [45, 45]


def test_kept_tasks_pass_the_filter_and_count_their_retries():
    records = [task.metadata for task in sample_tasks(small(task={"min_skill": 0.2}), 20, 0)]
    assert all(record["skill"] >= 0.2 for record in records)
    assert all(record["attempts"] == 1 + sum(record["rejections"].values()) for record in records)
    assert any("skill" in record["rejections"] for record in records)


def test_a_hopeless_prior_names_the_fields_to_change():
    task = {"train_rows": 4, "test_rows": 4, "classes": 2, "min_skill": 0.8}
    with pytest.raises(PriorError, match=r"task\.min_skill.*task\.train_rows"):
        sample_task(small(layout={"nodes": 1}, task=task), 0, 0)


def test_streaming_keeps_nothing():
    stream = sample_tasks(small(layout={"nodes": 2}), 400, 0)
    for _ in range(100):
        next(stream)
    tracemalloc.start()
    assert sum(1 for _ in stream) == 300
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 300 * 90 * 3 * 4  # less than those tasks' features at their narrowest


def test_another_thread_gets_the_same_tasks():
    def cells():
        return [task.x_train.tobytes() for task in sample_tasks(Prior(), 12, 0)]

    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as pool:
        assert cells() == pool.submit(cells).result()
