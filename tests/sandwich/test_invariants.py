from dataclasses import replace

import numpy as np
import pytest
import torch

import sandwich
from dagzoo import Task
from sandwich import prediction
from sandwich.network import attention

CPU = torch.device("cpu")


@pytest.fixture(scope="module", params=["sandwich", "transformer", "kernel"])
def trained(request, trained):
    """All of our own networks keep these invariants."""
    if request.param == "sandwich":
        return trained
    training = sandwich.Training(cells=250_000, batch_tasks=4, device="cpu")
    return sandwich.train(trained.prior, sandwich.ModelConfig(name=request.param), training, 0)


def alone(model, task):
    return sandwich.predict(model, [task])[0]


def assert_close(found, wanted):
    np.testing.assert_allclose(found, wanted, atol=2e-4)


def blobs(classes, rows, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(2 * rows) % classes
    x = (3 * rng.normal(size=(classes, 8))[y] + rng.normal(size=(2 * rows, 8))).astype("f")
    return Task(x[:rows], y[:rows], x[rows:], y[rows:], ("num",) * 8)


def test_predictions_depend_on_the_row(trained, tasks):
    """Without this, a constant model would pass every other test here."""
    assert (
        np.median([np.ptp(p, axis=0).max() for p in sandwich.predict(trained.model, tasks)]) > 0.3
    )


def test_every_weight_takes_part(trained):
    untrained = sandwich.build_model(trained.config).state_dict()
    weights = trained.model.named_parameters()
    assert [name for name, weight in weights if torch.equal(weight, untrained[name])] == []


def test_a_test_row_ignores_the_other_test_rows(trained, tasks):
    for task in tasks[:8]:
        wild = np.vstack([task.x_test[:1], task.x_test[::-1] * 1e6 + 7])
        wanted = alone(trained.model, task)[0]
        assert_close(alone(trained.model, replace(task, x_test=task.x_test[:1]))[0], wanted)
        assert_close(alone(trained.model, replace(task, x_test=wild))[0], wanted)


def test_the_order_of_training_rows_and_of_columns_does_not_matter(trained, tasks):
    rng = np.random.default_rng(0)
    for task in tasks:
        rows, columns = map(rng.permutation, task.x_train.shape)
        shuffled = Task(
            task.x_train[rows][:, columns],
            task.y_train[rows],
            task.x_test[:, columns],
            task.y_test,
            tuple(task.feature_types[column] for column in columns),
        )
        assert_close(alone(trained.model, shuffled), alone(trained.model, task))


def test_padding_and_the_other_tasks_do_not_matter(trained, tasks):
    batch = sandwich.Batch.of([*tasks, blobs(12, 100)], CPU)
    with torch.no_grad():
        logits = trained.model(batch)
    for task, padded in zip(tasks, logits, strict=False):
        wanted = alone(trained.model, task)
        assert_close(padded[: len(wanted), : wanted.shape[1]].softmax(1), wanted)


def test_renaming_classes_renames_the_probabilities(trained, tasks):
    rng = np.random.default_rng(0)
    for task in tasks:
        names = rng.permutation(task.y_train.max() + 1)
        renamed = alone(trained.model, replace(task, y_train=names[task.y_train]))
        assert_close(renamed[:, names], alone(trained.model, task))


def test_far_more_classes_than_in_training(trained):
    task = blobs(60, 600)
    assert (alone(trained.model, task).argmax(1) == task.y_test).mean() > 0.8


def test_chunks_give_the_same_probabilities(trained, monkeypatch):
    task = blobs(3, 150)
    task = replace(task, x_test=np.tile(task.x_test, (3, 1)))
    wanted = alone(trained.model, task)
    monkeypatch.setattr(attention, "_SCORES", 1)
    monkeypatch.setattr("sandwich.transformer.attention._SCORES", 1)
    monkeypatch.setattr(prediction, "CHUNK_CELLS", 1)
    assert_close(alone(trained.model, task), wanted)


@pytest.mark.parametrize(("scale", "shift"), [(1e30, 0), (1e-30, 0), (3, 100)])
def test_the_unit_of_a_number_does_not_matter(trained, scale, shift):
    task = blobs(3, 60)
    moved = replace(task, x_train=task.x_train * scale + shift, x_test=task.x_test * scale + shift)
    assert_close(alone(trained.model, moved), alone(trained.model, task))


@pytest.mark.parametrize("fill", [0.0, np.nan, np.inf])
@pytest.mark.parametrize("labels", [[0], [0, 1], [0, 0, 0], [0, 2, 2]])
def test_degenerate_tasks_give_probabilities(trained, fill, labels):
    x = np.full((len(labels), 2), fill, "f")
    task = Task(x, np.array(labels), np.ones((1, 2), "f"), np.zeros(1), ("num", "cat"))
    probabilities = alone(trained.model, task)
    assert probabilities.shape == (1, max(labels) + 1)
    assert probabilities.sum() == pytest.approx(1)


def test_relevance_is_the_gradient_of_the_votes_in_the_metric():
    torch.manual_seed(0)
    batch = sandwich.Batch.of([blobs(3, 30)], CPU)
    labels, points = attention.Labels.of(batch), batch.x_train.mT / 4
    residuals = labels.one_hot - 1 / 3
    neighbours = attention.Neighbours.of(torch.ones(1, 1, 8, 1), points, labels, residuals[None])
    found = neighbours.read(points, 3, own=True, assess=True).relevance[0]

    metric = torch.ones(8, requires_grad=True)
    distances = (points[0].T[:, None] - points[0].T).square() @ metric
    votes = labels.one_hot[0] @ (-distances / 2 - 1e9 * torch.eye(30)).softmax(1).T
    (2 * residuals[0] * (votes + 0.1).log()).sum().backward()
    torch.testing.assert_close(found, metric.grad, atol=1e-3, rtol=1e-3)
