"""The nine families, against their formulas on the same draws, and the mix that picks them."""

from collections import Counter

import numpy as np
import pytest
from scipy import special, stats

from dagzoo import Prior, sample_tasks
from dagzoo.blocks import BASE_LOGITS
from dagzoo.kernels.noise import distinct, noise, normal, uniform
from dagzoo.kernels.primitives import standardized
from dagzoo.kernels.streams import Stream
from dagzoo.mechanisms import fourier, functions
from dagzoo.mechanisms.activations import activate, pick_activation
from dagzoo.mechanisms.choice import Mechanisms, family_shares
from dagzoo.mechanisms.matrices import random_matrix, random_weights

LAW = np.array([1.0, 0, 5, 1, 1])
X = standardized(normal(0, 5, 61, 1.0))
KEYS = pytest.mark.parametrize("key", [100, 200, 300, 400])


def only(*names, **settings):
    weights = {name: int(name in names) for name in BASE_LOGITS}
    return Mechanisms(Prior(mechanism={"families": weights, **settings}), LAW)


def close(actual, expected, tolerance=1e-4):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


@KEYS
def test_linear(key):
    close(functions.linear(Stream(key), LAW, X, 3), random_matrix(Stream(key), LAW, 3, 5) @ X)


@pytest.mark.parametrize("columns", [1, 5, 23])
def test_quadratic(columns):
    x, replay = normal(1, columns, 30, 1.0), Stream(7)
    subset = x[distinct(replay.key(), 20, columns)] if columns > 20 else x
    augmented = np.vstack([subset, np.ones(30)])
    forms = random_matrix(replay, LAW, len(augmented), len(augmented), 3)
    forms = forms.reshape(3, len(augmented), -1)
    expected = np.einsum("ai,tab,bi->ti", augmented, forms, augmented)
    close(functions.quadratic(Stream(7), LAW, x, 3), expected)


@pytest.mark.parametrize("key", range(0, 1200, 100))
def test_nn(key):
    rng, y = Stream(key), X.copy()
    layers, hidden = rng.integer(1, 3), int(rng.log_uniform(1, 127))
    if rng.random() < 0.5:
        y = activate(rng, pick_activation(rng), y)
    for _ in range(layers - 1):
        name = pick_activation(rng)
        y = activate(rng, name, random_matrix(rng, LAW, hidden, len(y)).dot(y))
    y = random_matrix(rng, LAW, 3, len(y)).dot(y)
    if rng.random() < 0.5:
        y = activate(rng, pick_activation(rng), y)
    close(functions.nn(Stream(key), LAW, X, 3), y)


@pytest.mark.parametrize("trees", [1, 4, 7])
def test_trees(trees):
    x = X * np.float32([[1], [0], [3], [1], [1]])
    draws = iter(uniform(5, 1, 200)[0].astype(float))
    depths = [1 + int(7 * next(draws)) for _ in range(trees)]
    leaves, expected = noise(6, LAW, 3, sum(2**depth for depth in depths)), 0
    for depth in depths:
        leaf = 0
        for level in range(depth):
            column = x[np.searchsorted(x.var(axis=1).cumsum() / x.var(axis=1).sum(), next(draws))]
            leaf += 2**level * (column > column[int(61 * next(draws))])
        expected, leaves = expected + leaves[:, leaf] / trees, leaves[:, 2**depth :]
    close(functions.oblivious_trees(5, 6, LAW, x, trees, 3), expected)


def power_sums(centres, p):
    return (np.abs(X[:, None].astype(float) - centres[:, :, None]) ** p).sum(axis=0)


@KEYS
def test_discretization(key):
    rng = Stream(key)
    centres = X[:, distinct(rng.key(), min(int(rng.log_uniform(2, 128)), 61), 61)]
    nearest = power_sums(centres, rng.log_uniform(0.5, 4)).argmin(axis=0)
    expected = random_matrix(rng, LAW, 3, 5) @ centres[:, nearest]
    close(functions.discretization(Stream(key), LAW, X, 3), expected)


@KEYS
def test_em(key):
    rng = Stream(key)
    count, p, q = int(rng.log_uniform(2, 16)), rng.log_uniform(1, 4), rng.log_uniform(1, 2)
    centres = noise(rng.key(), LAW, 5, count)
    centres += X[:, (61 * uniform(rng.key(), 1, count)[0]).astype(int)]
    sigma = np.exp(0.1 * noise(rng.key(), LAW, 1, count).T)
    logits = -np.log(2 * np.pi * sigma**2) / 2 - (power_sums(centres, p) ** (1 / p) / sigma) ** q
    expected = random_matrix(rng, LAW, 3, count) @ special.softmax(logits, axis=0)
    close(functions.em(Stream(key), LAW, X, 3), expected, 2e-3)


def test_gp_radii_follow_a_lomax_law_with_either_sign():
    omega = fourier.signed_radii(1, 3.5, 40).ravel()
    assert stats.kstest(np.abs(omega), stats.lomax(2.5).cdf).pvalue > 1e-3
    assert np.mean(omega > 0) == pytest.approx(0.5, abs=0.02)


def test_gp_projected_branch():
    rng = Stream(9)
    directions, weights = noise(rng.key(), LAW, 256, 5), random_weights(rng.key(), LAW, 5, 1, 1)
    omega = fourier.signed_radii(rng.key(), 4.0, 1) * directions
    omega /= np.linalg.norm(directions, axis=1, keepdims=True)
    projected = rng.log_uniform(0.5, 10) * np.diag(weights[0]) @ noise(rng.key(), LAW, 5, 5) @ X
    close(fourier.projected_frequencies(Stream(9), LAW, 4.0, 5) @ X, omega @ projected)


@pytest.mark.parametrize("variant", fourier.VARIANTS)
def test_gp_variant(variant):
    theta, draws = normal(1, 256, 20, 2.0), uniform(8, 514, 1).astype(float)
    b, h = 2 * np.pi * draws[:256], np.ceil(5 * draws[256:512])
    bands = np.repeat([0.35 * (1 / 0.35) ** draws[512], 1.5 * 4 ** draws[513]], 128, axis=0)
    expected = {
        fourier.STANDARD: np.cos(theta + b),
        fourier.MULTISCALE: np.cos(bands * theta + b),
        fourier.PERIODIC: (np.cos(h * theta + b) + np.sin(h * theta - b)) / np.sqrt(2),
    }[variant]
    fourier.to_features(8, variant, theta)
    close(16 * theta, expected, 1e-3)


def test_gp_has_the_variance_of_its_kernel():
    draws = [fourier.gp(Stream(100 * key), LAW, X, 8) for key in range(200)]
    assert np.mean(np.square(draws)) == pytest.approx(0.5, rel=0.1)


@KEYS
def test_product_and_piecewise(key):
    mix, rng = only("linear", "tree", "nn"), Stream(key)
    first, second = (mix.component(rng.child(part), X, 3) for part in (1, 2))
    close(mix.evaluate(Stream(key), "product", X, 3), first * second)
    offset, steepness = rng.uniform(-1.5, 1.5), rng.log_uniform(2, 16)
    gate = special.expit(steepness * (random_matrix(rng, LAW, 1, 5) @ X + offset))
    close(mix.evaluate(Stream(key), "piecewise", X, 3), gate * first + (1 - gate) * second)


def test_components_come_only_from_enabled_families():
    for key in range(20):
        y = only("linear", "nn", "product").component(Stream(key), X, 2)
        close(np.linalg.lstsq(X.T, y.T)[0].T @ X, y)


@KEYS
def test_interaction_order_one_has_no_interactions(key):
    corners = np.float32([[0, 1, 0, 1], [0, 0, 1, 1]])
    for order, additive in ((1, True), (None, False)):
        y = only("gp", interaction_order=order).apply(Stream(key), corners, 4, [])
        assert np.allclose(y[:, 0] + y[:, 3], y[:, 1] + y[:, 2], atol=1e-4) == additive


def test_each_term_of_a_sum_is_its_own_function():
    mix, families = only("gp", "product", interaction_order=1), []
    for key in range(0, 1000, 100):
        y = mix.apply(Stream(key), np.float32([[1, 2], [2, 1]]), 8, families)
        assert not np.allclose(y[:, 0], y[:, 1], atol=1e-4)  # as f(1) + f(2) and f(2) + f(1) are
    assert "product" in families


@KEYS
def test_monotone_and_thresholded_mechanisms(key):
    x = X.copy()
    x[0], x[1:, :30] = np.sort(x[0]), 0.5  # the first 30 rows differ in one input only
    steps = np.diff(only("gp", monotone_share=1).apply(Stream(key), x, 3, [])[:, :30])
    assert np.all((steps >= -1e-5).all(axis=1) | (steps <= 1e-5).all(axis=1))
    y = only("linear", threshold_share=1).apply(Stream(key), X[:2].copy(), 1, [])
    assert len(np.unique(y.round(4))) <= 4


def test_tilt_follows_section_three():
    mix = dict.fromkeys(BASE_LOGITS, 0) | {"nn": 0.7, "linear": 0.3}
    shares = family_shares(Prior(mechanism={"families": mix}, shift={"mechanism_scale": 1}))
    assert shares["nn"] == pytest.approx(0.7 * np.exp(1.5) / (0.7 * np.exp(1.5) + 0.3))
    assert list(family_shares(Prior()).values()) == [1 / 8] * 8 + [0]


@pytest.mark.parametrize("tilt", [0, 1])
def test_tasks_realise_the_configured_family_shares(tilt):
    weights = dict(zip(BASE_LOGITS, [1, 2, 3, 1, 8, 0, 2, 1, 2], strict=True))
    prior = Prior(
        layout={"nodes": [2, 10]},
        mechanism={"families": weights, "tilt": tilt},
        observation={"features": 6},
        task={"train_rows": 48, "test_rows": 16, "classes": 2},
    )
    nodes = [node for task in sample_tasks(prior, 500, 0) for node in task.metadata["mechanisms"]]
    counts = Counter(family for node in nodes for family in node["families"])
    wanted = np.array([weights[name] * np.exp(tilt * BASE_LOGITS[name]) for name in weights])
    realised = np.array([counts[name] for name in weights]) / counts.total()
    np.testing.assert_allclose(realised, wanted / wanted.sum(), atol=0.025)
    assert counts["quadratic"] == 0
