import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pytest import approx
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from dagzoo import ConfigError, Task
from objectives import Episode, PredictionError, read_scores, score, write_scores


def episode(y_train, y_test, table="t"):
    x_train, x_test = (np.zeros((len(y), 1), np.float32) for y in (y_train, y_test))
    task = Task(x_train, np.array(y_train), x_test, np.array(y_test), ("num",))
    return Episode("numeric", table, task)


def scored(y_train, y_test, probabilities):
    return score(lambda tasks: [np.array(probabilities)], [episode(y_train, y_test)]).iloc[0]


def test_metrics_agree_with_scikit_learn_on_episodes_of_mixed_shapes():
    rng = np.random.default_rng(0)
    episodes, predictions = [], []
    for classes, rows in [(2, 40), (5, 77), (3, 13), (10, 128), (2, 9)]:
        y = rng.permutation(np.arange(rows) % classes)
        weights = rng.integers(1, 5, (rows, classes)) + 2 * np.eye(classes)[y]  # many ties
        episodes.append(episode(np.arange(classes), y))
        predictions.append(weights / weights.sum(axis=1, keepdims=True))
    scores = score(lambda tasks: predictions, episodes)
    for row, one, p in zip(scores.itertuples(), episodes, predictions, strict=True):
        y, truth = one.task.y_test, np.eye(p.shape[1])[one.task.y_test]
        p = p / np.pad(p, [(0, 0), (0, 10 - p.shape[1])]).sum(axis=1, keepdims=True)
        assert row.log_loss == approx(reference.log_loss(y, p))
        assert row.accuracy == approx(reference.accuracy_score(y, p.argmax(axis=1)))
        assert row.brier == approx(sum(map(reference.brier_score_loss, truth.T, p.T, strict=True)))
        assert row.roc_auc == approx(reference.roc_auc_score(truth, p))


def test_calibration_error_agrees_with_scikit_learns_quantile_bins():
    rng = np.random.default_rng(1)
    p, y = rng.dirichlet([1, 1, 1], 200), rng.integers(3, size=200)
    hits, confidence = calibration_curve(
        p.argmax(axis=1) == y, p.max(axis=1), n_bins=10, strategy="quantile"
    )
    assert scored([0, 1, 2], y, p).ece == approx(np.abs(hits - confidence).mean())


def test_a_perfect_predictor():
    row = scored([0, 1, 2], [2, 0, 1, 1], np.eye(3)[[2, 0, 1, 1]])
    assert [row.log_loss, row.brier, row.ece] == [0, 0, 0]
    assert [row.skill, row.roc_auc, row.accuracy] == [1, 1, 1]


def test_class_frequencies_have_no_skill_and_tied_rows_share_their_bins():
    row = scored([0, 0, 0, 1], [0] * 30 + [1] * 10, [[0.75, 0.25]] * 40)
    assert row.log_loss == approx(-0.75 * np.log(0.75) - 0.25 * np.log(0.25))
    assert [row.skill, row.ece, row.roc_auc, row.brier] == approx([0, 0, 0.5, 0.375])


def test_an_overconfident_predictor_pays_the_floor_for_each_miss():
    row = scored([0, 1], [0] * 6 + [1] * 4, [[1.0, 0.0]] * 10)
    assert row.log_loss == approx(0.4 * np.log(1e4))
    assert row.skill == approx(1 - 0.4 * np.log(1e4) / np.log(2))
    assert [row.ece, row.brier, row.accuracy] == approx([0.4, 0.8, 0.6])


def test_a_class_absent_from_the_test_rows_is_left_out_of_the_auc_alone():
    p = [[0.5, 0.3, 0.2], [0.2, 0.2, 0.6], [0.6, 0.1, 0.3]]
    row = scored([0, 1, 2], [0, 2, 2], p)
    assert row.roc_auc == approx((0.5 + 1) / 2)
    assert row.skill == approx(1 - np.log(0.5 * 0.6 * 0.3) / np.log(1 / 27))
    assert np.isnan(scored([0, 1], [1, 1], [[0.5, 0.5]] * 2).roc_auc)


def test_calibration_pools_the_episodes_of_a_table_and_no_others():
    lucky, unlucky = [0] * 9 + [1], [0] * 7 + [1] * 3
    episodes = [episode([0, 1], lucky), episode([0, 1], lucky, "u"), episode([0, 1], unlucky)]
    scores = score(lambda tasks: [np.tile([0.8, 0.2], (10, 1))] * 3, episodes)
    assert list(scores.ece) == approx([0.1, 0.1, 0.1])
    assert list(scores.table_ece) == approx([0, 0.1, 0])


def test_reliability_bins_hold_sums_by_tenth_of_confidence():
    row = scored([0, 1], [0, 1, 0], [[0.65, 0.35], [0.62, 0.38], [1, 0]])
    assert list(row.bin_rows) == [0, 0, 0, 0, 0, 0, 2, 0, 0, 1]
    assert row.bin_confidence[[6, 9]] == approx([1.27, 1])
    assert row.bin_correct[[6, 9]] == approx([1, 1])


def test_a_predictor_never_sees_the_answers_and_cannot_spoil_the_episodes():
    one = episode([0, 1], [1, 0])

    def vandal(tasks):
        assert tasks[0].y_test.size == 0
        tasks[0].x_train[:] = tasks[0].x_test[:] = tasks[0].y_train[:] = 7
        return [np.full((2, 2), 0.5)]

    assert score(vandal, [one]).skill[0] == 0
    assert not one.task.x_train.any() and not one.task.x_test.any()


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ([], "0 predictions came for 1"),
        ([np.full((2, 3), 1 / 3)], r"shape \(2, 3\)"),
        ([[[np.nan, 1], [0, 1]]], "nan"),
        ([[[2.0, -1.0], [0, 1]]], "not probabilities"),
        ([[[0.9, 0.9], [0, 1]]], "not probabilities"),
    ],
)
def test_what_is_not_a_probability_is_refused(predictions, message):
    with pytest.raises(PredictionError, match=message):
        score(lambda tasks: predictions, [episode([0, 1], [1, 0])])


def test_scores_survive_parquet_exactly(tmp_path):
    scores = score(lambda t: [[[0.3, 0.7], [0.1, 0.9]]], [episode([0, 1], [1, 0])], budget=0.5)
    write_scores(tmp_path / "scores.parquet", scores)
    pd.testing.assert_frame_equal(
        read_scores(tmp_path / "scores.parquet"), scores, check_exact=True
    )
    assert [path.name for path in tmp_path.iterdir()] == ["scores.parquet"]


@pytest.mark.parametrize(
    ("metadata", "message"), [({}, "not one of scores"), ({"prior_search.scores": "2"}, "newer")]
)
def test_other_parquet_files_are_refused(tmp_path, metadata, message):
    pq.write_table(pa.table({"a": [1]}, metadata=metadata), tmp_path / "other.parquet")
    with pytest.raises(ConfigError, match=message):
        read_scores(tmp_path / "other.parquet")
