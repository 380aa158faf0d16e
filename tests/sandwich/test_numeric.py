"""The networks for numeric targets, and their lane."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.stats import norm

import dagzoo
import sandwich
from dagzoo import Task
from dagzoo.core.levels import LEVELS, even_levels
from sandwich import prediction
from sandwich.kernel import evidence, kernels, rows
from sandwich.lanes import LANES
from sandwich.lanes.regression import RegressionMean, in_standard_units, interpolated

CPU, LANE = torch.device("cpu"), LANES["regression"]
PRIOR = dagzoo.load_prior(
    "reference",
    {
        "task": "regression",
        "layout": {"nodes": [1, 3], "edge_bias": 2, "additive_share": 0.7},
        "observation": {"features": [2, 8], "missing_rate": 0.1, "rare_share": 0.3},
        "observation.unclipped_share": 1,
        "target": {"noise": 0.2, "skewed_share": 0.3, "rounded_share": 0.2},
        "sizes": {"train_rows": [24, 64], "test_rows": [8, 24]},
    },
)


@pytest.fixture(scope="module", params=["sandwich", "transformer"])
def trained(request):
    training = sandwich.Training(cells=200_000, batch_tasks=4, device="cpu")
    return sandwich.train(PRIOR, sandwich.ModelConfig(name=request.param), training, 0)


@pytest.fixture(scope="module")
def tasks():
    return list(dagzoo.sample_tasks(PRIOR, 24, seed=99))


def alone(model, task):
    return sandwich.predict(model, [task])[0]


def assert_close(found, wanted):
    np.testing.assert_allclose(found, wanted, atol=5e-3, rtol=2e-3)


def line(train_rows, x_test, noise=0.0):
    rng = np.random.default_rng(0)
    x, x_test = rng.uniform(0, 10, (train_rows, 2)), np.asarray(x_test, float)
    y, wanted = (each @ [3, -1] + 7 for each in (x, x_test))
    y += noise * rng.normal(size=len(y))
    return Task(x.astype("f"), y, x_test.astype("f"), wanted, ("num", "num"))


def test_training_lowers_the_crps_and_moves_every_weight(trained, tasks):
    untrained = sandwich.build_model(trained.config, task="regression")
    batch, targets = LANE.encode(tasks, CPU)
    with torch.no_grad():
        assert LANE.loss(trained.model(batch), targets) < LANE.loss(untrained(batch), targets)
    first, weights = untrained.state_dict(), trained.model.named_parameters()
    assert [name for name, weight in weights if torch.equal(weight, first[name])] == []


def test_quantiles_never_cross_and_depend_on_the_row(trained, tasks):
    found = sandwich.predict(trained.model, tasks)
    assert [each.shape for each in found] == [(len(task.x_test), 99) for task in tasks]
    assert all((np.diff(each) >= 0).all() for each in found)
    assert np.median([each[:, 49].std() for each in found]) > 0.15


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e3, 1e12), (1e30, -4), (-2, 5)])
def test_predictions_follow_the_shift_and_scale_of_the_target(trained, tasks, scale, shift):
    for task in tasks[:8]:
        moved = replace(task, y_train=task.y_train.astype(float) * scale + shift)
        found = (alone(trained.model, moved) - shift) / scale
        assert_close(found[:, :: int(np.sign(scale))], alone(trained.model, task))


def test_a_clean_trend_is_carried_beyond_the_training_range(trained):
    task = line(100, [[20, 5], [-15, 5], [5, 60], [200, 200]], noise=0.1)
    edge = 0.5 * task.y_train.std()  # what a young model misses by at the edge of the range
    np.testing.assert_allclose(alone(trained.model, task)[:, 49], task.y_test, atol=2 * edge)


def test_a_noisy_trend_is_not_followed_to_a_wild_cell(trained):
    task = line(100, [[1e9, 5], [5, -1e9]], noise=30)
    assert np.abs(alone(trained.model, task)[:, 49] - task.y_train.mean()).max() < 1e4


def test_rows_columns_padding_and_other_test_rows_do_not_matter(trained, tasks):
    rng = np.random.default_rng(0)
    with torch.no_grad():
        outputs = trained.model(LANE.encode(tasks, CPU)[0])
    for task, padded in zip(tasks, LANE.predictions(outputs, tasks), strict=True):
        wanted, (order, columns) = (
            alone(trained.model, task),
            map(rng.permutation, task.x_train.shape),
        )
        wild = np.vstack([task.x_test, task.x_test * 1e6 + 7])[:, columns]
        types = tuple(task.feature_types[column] for column in columns)
        shuffled = Task(
            task.x_train[order][:, columns], task.y_train[order], wild, task.y_test, types
        )
        assert_close(padded, wanted)
        assert_close(alone(trained.model, shuffled)[: len(wanted)], wanted)


@pytest.mark.parametrize("fill", [0.0, np.nan, np.inf])
@pytest.mark.parametrize("targets", [[3], [3, 3], [1, 2], [0, 0, 0, 1e9]])
def test_degenerate_tasks_give_quantiles_and_gradients(trained, fill, targets):
    x, y = np.full((len(targets), 2), fill, "f"), np.array(targets, float)
    task = Task(x, y, np.ones((1, 2), "f"), np.ones(1), ("num", "cat"))
    found = alone(trained.model, task)
    assert np.isfinite(found).all()
    assert np.ptp(y) or (found == 3).all()
    batch, wanted = LANE.encode([task], CPU)
    weights = list(trained.model.parameters())
    gradients = torch.autograd.grad(LANE.loss(trained.model(batch), wanted), weights)
    assert all(gradient.isfinite().all() for gradient in gradients)


@pytest.mark.parametrize("trained", ["sandwich"], indirect=True)
def test_rows_beyond_the_landmarks_count_in_any_order(trained, monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 3)).astype("f")
    signal = np.sin(2 * x[:, 0]) + x[:, 1]
    y = signal + rng.normal(size=len(x))
    monkeypatch.setattr("sandwich.kernel.numbers.network.LANDMARKS", 100)
    monkeypatch.setattr("sandwich.kernel.trunk.LANDMARKS", 100)

    def task(train):
        return Task(x[train], y[train], x[-200:], y[-200:], ("num",) * 3)

    def miss(found):
        return np.abs(found[:, 49] - signal[-200:]).mean()

    few, many = task(np.arange(90)), task(np.arange(2800))
    wanted = alone(trained.model, many)
    assert miss(wanted) < 0.7 * miss(alone(trained.model, few))
    np.testing.assert_allclose(alone(trained.model, task(rng.permutation(2800))), wanted, atol=0.02)
    with torch.no_grad():
        together = trained.model(LANE.encode([few, many], CPU)[0])
    assert_close(LANE.predictions(together, [few, many])[0], alone(trained.model, few))
    monkeypatch.setattr(prediction, "CHUNK_CELLS", 1)
    monkeypatch.setattr("sandwich.kernel.trunk.CHUNK_ROWS", 64)
    assert_close(alone(trained.model, many), wanted)


def test_a_remembered_context_gives_the_same_quantiles(trained, tasks):
    for task in tasks[:8]:
        model = prediction.with_context(trained.model, LANE.encode([task], CPU)[0])
        assert_close(alone(model, task), alone(trained.model, task))


def test_the_evidence_is_the_gradient_of_the_marginal_likelihood():
    torch.manual_seed(0)
    count, columns = 30, 2
    keys, points = (torch.randn(1, w * columns, count) for w in (rows.KEY_WIDTH, rows.POINT_WIDTH))
    own = rows.Rows(keys, points, torch.randint(4, (1, 1, count)).float())
    mask, y = torch.ones(1, 1, count), torch.randn(1, 3, count)
    context, noise = rows.Context(own, y, 0 * mask, mask, 3 * mask[..., :1]), 0.5 * mask
    shapes = keys[..., :1].shape, (1, 1, 1), points[..., :1].shape, (1, 1, 1), (1, 1, 1)
    logs = [torch.randn(shape).sub(2).requires_grad_() for shape in shapes]
    kernel = kernels.Kernel(*(each.exp() for each in logs))
    pairs = kernel.between(own, own)
    solution = kernels.solve(pairs.whole, noise, context)
    found = evidence.evidence_of(kernel, pairs, noise, solution, context, torch.eye(2)[None, :1])

    law = torch.distributions.MultivariateNormal(0 * y[0], pairs.whole[0] + 0.5 * torch.eye(count))
    gates, effect, metric, *_ = torch.autograd.grad(2 * law.log_prob(y[0]).mean(), logs)
    wanted = torch.cat([gates.flatten(), effect.flatten(), torch.zeros(1), metric.flatten()])
    derivative = found.pulls.sinh() * (found.costs.sinh().abs() + 0.1).sqrt()
    torch.testing.assert_close(derivative.flatten(), wanted, atol=2e-3, rtol=1e-2)


def test_the_loss_is_the_crps_of_a_normal_law():
    outputs = torch.tensor(norm.ppf(even_levels(999)), dtype=torch.float32).expand(1, 2, -1)
    wanted = 0.7 * (2 * norm.cdf(0.7) - 1) + 2 * norm.pdf(0.7) - np.pi**-0.5
    loss = LANE.loss(outputs, torch.tensor([[0.7, torch.nan]]))
    assert loss.item() == pytest.approx(wanted, rel=1e-3)


def test_other_levels_and_the_mean_are_exact_for_a_normal_law():
    known, levels = 3 + 2 * norm.ppf(even_levels(5))[None], np.array([1e-6, *LEVELS, 0.9999])
    np.testing.assert_allclose(interpolated(known, levels)[0], 3 + 2 * norm.ppf(levels))
    task = in_standard_units(line(50, [[1, 1]]))
    assert RegressionMean().predictions(torch.tensor(known[None]), [task])[0] == pytest.approx(3)


class OwnRegressor(torch.nn.Module):
    """The context's own spread about a learned centre, as `count` quantiles in no order."""

    def __init__(self, count):
        super().__init__()
        self.quantiles = torch.nn.Parameter(torch.linspace(1, -1, count))

    def forward(self, batch):
        assert batch.y_train[batch.rows].abs().mean() < 1
        return self.quantiles.expand(*batch.x_test.shape[:2], -1)


@pytest.mark.parametrize("count", [1, 7])
def test_a_model_of_your_own_gives_evenly_spaced_quantiles(monkeypatch, tasks, count):
    monkeypatch.setattr(sandwich, "OwnRegressor", OwnRegressor, raising=False)
    model = sandwich.ModelConfig(factory="sandwich:OwnRegressor", options={"count": count})
    training = sandwich.Training(cells=5_000, batch_tasks=2, device="cpu")
    if count == 1:
        with pytest.raises(dagzoo.ConfigError, match="3 or more quantiles"):
            sandwich.train(PRIOR, model, training, 0)
    else:
        assert (np.diff(alone(sandwich.train(PRIOR, model, training, 0).model, tasks[0])) > 0).all()


def test_tabicls_network_and_prior_serve_regression(tasks):
    pytest.importorskip("tabicl")
    prior = dagzoo.load_prior("tabicl-v1", {"task": "regression"}).with_sizes(
        dict(PRIOR.table_sizes)
    )
    training = sandwich.Training(cells=3_000, device="cpu")
    model = sandwich.train(prior, sandwich.ModelConfig(name="tabicl"), training, 0).model
    assert alone(model, tasks[0]).shape == (len(tasks[0].x_test), 99)
