"""Random weights and matrices, against the same laws written plainly with numpy's generator."""

import numpy as np
import pytest
from scipy import special, stats

from dagzoo.kernels.streams import Stream
from dagzoo.mechanisms import matrices
from dagzoo.mechanisms.activations import apply_activation, pick_activation

LAW = np.array([1.0, 0, 5, 1, 1])
ROWS, COLUMNS, DRAWS = 3, 6, 1500


def plain_weights(rng, width, rows=1, multiplier=1):
    q = np.exp(rng.uniform(np.log(0.1 / np.log(width + 1)), np.log(6)))
    sigma = 10 ** rng.uniform(-4, 1) * multiplier
    logits = -q * np.log(np.arange(1, width + 1)) + sigma * rng.normal(size=(rows, width))
    return rng.permuted(special.softmax(logits.clip(-60, 60), axis=1).clip(1e-12), axis=1)


def plain_matrix(rng, kind):
    matrix = rng.normal(size=(ROWS, COLUMNS))
    if kind == matrices.WEIGHTED:
        matrix *= plain_weights(rng, COLUMNS, ROWS)
    elif kind == matrices.SPECTRAL:
        matrix = rng.normal(size=(ROWS, ROWS)) @ np.diag(plain_weights(rng, ROWS)[0]) @ matrix
    elif kind == matrices.KERNEL:
        gaps = rng.normal(size=(ROWS, 1, 3)) - rng.normal(size=(COLUMNS, 3))
        matrix = np.sign(matrix) * np.exp(
            -(10 ** rng.uniform(-1, 1)) * np.linalg.norm(gaps, axis=2)
        )
    elif kind == matrices.ACTIVATED:
        stream, base = Stream(int(rng.integers(2**60))), plain_matrix(rng, rng.integers(4))
        image = apply_activation(stream, pick_activation(stream), base.T.astype("f", order="C"))
        matrix = image.T.clip(-1e6, 1e6) + 1e-3 * matrix
    matrix += 1e-6 * rng.normal(size=matrix.shape)
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)


def same_law(first, second):
    return stats.ks_2samp(first, second, method="asymp").pvalue > 1e-3


@pytest.mark.parametrize("multiplier", [1, 30])
def test_random_weights(multiplier):
    rng, law = np.random.default_rng(0), LAW * [1, 1, 1, 1, multiplier]
    ours = matrices.random_weights(1, law, COLUMNS, 1, DRAWS)
    plain = np.vstack([plain_weights(rng, COLUMNS, 1, multiplier) for _ in range(DRAWS)])
    np.testing.assert_allclose(ours.sum(axis=1), 1, rtol=1e-5)
    assert ours.min() > 0
    assert same_law(ours.max(axis=1).round(3), plain.max(axis=1).astype("f").round(3))
    assert stats.chisquare(np.bincount(ours.argmax(axis=1))).pvalue > 1e-3


@pytest.mark.parametrize("kind", matrices.KINDS)
def test_matrix_kind(kind):
    rng, stream = np.random.default_rng(0), Stream(0)
    plain = np.array([plain_matrix(rng, kind) for _ in range(DRAWS)])
    if kind == matrices.ACTIVATED:
        ours = np.array([matrices.activated_matrix(stream, LAW, ROWS, COLUMNS, 1) for _ in plain])
    else:
        ours = matrices.base_matrix(1, LAW, kind, ROWS, COLUMNS, DRAWS).reshape(plain.shape)
    np.testing.assert_allclose(np.linalg.norm(ours, axis=2), 1, rtol=1e-5)
    for statistic in (
        lambda m: m[:, 1, 4],
        lambda m: np.abs(m[:, 2]).max(axis=1),
        lambda m: np.linalg.norm(m, 2, axis=(1, 2)),
    ):
        assert same_law(statistic(ours.astype(float)).round(3), statistic(plain).round(3))
