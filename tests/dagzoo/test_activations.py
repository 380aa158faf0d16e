"""The 33 activations, against torch and their formulas."""

from collections import Counter

import numpy as np
import pytest
import torch
from scipy import stats
from torch.nn import functional

from dagzoo.kernels.noise import gumbel, normal
from dagzoo.kernels.streams import Stream
from dagzoo.mechanisms.activations import (
    FIXED,
    PARAMETRIC,
    activate,
    apply_activation,
    pick_activation,
)

IN_TORCH = "leaky_relu elu silu relu softplus logsigmoid selu relu6 hardtanh"
EXPECTED = {
    **{name: getattr(functional, name) for name in IN_TORCH.split()},
    **{n: getattr(torch, n) for n in ("tanh", "sign", "sin", "square", "abs", "sigmoid", "round")},
    "identity": lambda x: x,
    "swiglu": lambda x: x * functional.silu(x),
    "relu_sq": lambda x: x.relu() ** 2,
    "gauss": lambda x: (-(x**2)).exp(),
    "exp": lambda x: x.clamp(max=20).exp(),
    "softmax": lambda x: x.softmax(0),
    "logabs": lambda x: x.abs().clamp(min=1e-6).log(),
    "mod1": lambda x: x.remainder(1),
    "indicator_01": lambda x: x.clamp(0, 1) == x,
    "onehot_argmax": lambda x: x == x.amax(0),
    "argsort": lambda x: x.argsort(0),
    "rank": lambda x: (x[:, None] >= x).sum(1),
}


def sample():
    x = normal(0, 6, 41, 3.0)
    x[:4, 0] = 0, 1, 25, -25
    return x


@pytest.mark.parametrize("name", EXPECTED)
def test_fixed_activation(name):
    result = apply_activation(Stream(0), name, sample())
    assert result.dtype == np.float32
    assert result.flags.c_contiguous
    expected = EXPECTED[name](torch.from_numpy(sample()).double()).numpy()
    np.testing.assert_allclose(result, expected.astype(float), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("key", range(4))
def test_parametric_activations(key):
    x, q, replay = sample().astype(float), Stream(key).log_uniform(0.1, 10), Stream(key)
    temperature = replay.log_uniform(0.25, 4)
    perturbed = torch.from_numpy((x + gumbel(replay.key(), 6, 41)) / temperature)
    expected = {
        "relu_pow": np.maximum(x, 0) ** q,
        "signed_pow": np.sign(x) * np.abs(x) ** q,
        "inv_pow": (np.abs(x) + 1e-3) ** -q,
        "poly": x ** Stream(key).integer(2, 5),
        "gumbel_softmax": perturbed.softmax(0).numpy(),
    }
    for name in PARAMETRIC:
        result = apply_activation(Stream(key), name, sample())
        np.testing.assert_allclose(result, expected[name], rtol=2e-4, atol=1e-6, err_msg=name)


def test_two_thirds_are_fixed_and_all_33_occur():
    rng = Stream(0)
    counts = Counter(pick_activation(rng) for _ in range(10_000))
    assert (len(FIXED), len(PARAMETRIC), set(FIXED)) == (28, 5, set(EXPECTED))
    expected = [10_000 * 2 / 3 / 28] * 28 + [10_000 / 3 / 5] * 5
    assert stats.chisquare([counts[name] for name in [*FIXED, *PARAMETRIC]], expected).pvalue > 1e-3


def test_a_network_centres_on_a_row_and_standardises():
    replay, z = Stream(2), stats.zscore(sample(), axis=1, ddof=1)
    gain, row = replay.log_uniform(1, 10), replay.integer(0, 40)
    expected = stats.zscore(np.tanh(gain * (z - z[:, [row]])), axis=1, ddof=1)
    np.testing.assert_allclose(activate(Stream(2), "tanh", sample()), expected, atol=1e-4)
