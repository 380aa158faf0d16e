"""The 28 fixed and 5 parametric activations of section 5.3. Each may overwrite its input."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dagzoo.kernels.compiling import Floats, f32
from dagzoo.kernels.noise import gumbel
from dagzoo.kernels.primitives import lowest, raise_to, softmax, standardize, standardized
from dagzoo.kernels.streams import Stream

SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def sigmoid(x: Floats) -> Any:
    return 1 / (1 + np.exp(-x))


def softplus(x: Floats) -> Any:
    return np.maximum(x, 0) + np.log(1 + np.exp(-np.abs(x)))


def elu(x: Floats, alpha: float = 1.0) -> Any:
    return np.maximum(x, 0) + alpha * (np.exp(np.minimum(x, 0)) - 1)


def onehot_argmax(x: Floats) -> Floats:
    return (np.arange(len(x))[:, None] == lowest(-x)).astype(f32)  # type: ignore[no-any-return]


def rank(x: Floats) -> Floats:
    x[x.argsort(axis=0), np.arange(x.shape[1])] = np.arange(1, len(x) + 1, dtype=f32)[:, None]
    return x


FIXED: dict[str, Callable[[Floats], Floats]] = {
    "tanh": np.tanh,
    "leaky_relu": lambda x: np.maximum(x, 0.01 * x),
    "elu": elu,
    "identity": lambda x: x,
    "silu": lambda x: x * sigmoid(x),
    "swiglu": lambda x: x * x * sigmoid(x),
    "relu": lambda x: np.maximum(x, 0),
    "relu_sq": lambda x: np.square(np.maximum(x, 0)),
    "softplus": softplus,
    "sign": np.sign,
    "gauss": lambda x: np.exp(-x * x),
    "exp": lambda x: np.exp(np.minimum(x, 20)),
    "sin": np.sin,
    "square": np.square,
    "abs": np.abs,
    "softmax": softmax,
    "logsigmoid": lambda x: -softplus(-x),
    "logabs": lambda x: np.log(np.maximum(np.abs(x), 1e-6)),
    "sigmoid": sigmoid,
    "round": np.rint,
    "mod1": lambda x: x - np.floor(x),
    "selu": lambda x: SELU_SCALE * elu(x, SELU_ALPHA),
    "relu6": lambda x: x.clip(0, 6),
    "hardtanh": lambda x: x.clip(-1, 1),
    "indicator_01": lambda x: ((x >= 0) & (x <= 1)).astype(f32),
    "onehot_argmax": onehot_argmax,
    "argsort": lambda x: x.argsort(axis=0).astype(f32),
    "rank": rank,
}


def relu_pow(rng: Stream, x: Floats) -> Floats:
    raise_to(x, rng.log_uniform(0.1, 10))
    return x


def signed_pow(rng: Stream, x: Floats) -> Floats:
    return np.sign(x) * relu_pow(rng, np.abs(x))


def inv_pow(rng: Stream, x: Floats) -> Floats:
    x = np.abs(x)
    x += 1e-3
    raise_to(x, -rng.log_uniform(0.1, 10))
    return x


def poly(rng: Stream, x: Floats) -> Floats:
    y = x * x
    for _ in range(2, rng.integer(2, 5)):
        y *= x
    return y


def gumbel_softmax(rng: Stream, x: Floats) -> Floats:
    temperature = rng.log_uniform(0.25, 4)
    return softmax((x + gumbel(rng.key(), *x.shape)) / f32(temperature))


PARAMETRIC = {f.__name__: f for f in (relu_pow, signed_pow, inv_pow, poly, gumbel_softmax)}
MONOTONE = ("tanh", "leaky_relu", "elu", "identity", "relu", "softplus", "logsigmoid", "sigmoid")

_FIXED_NAMES, _PARAMETRIC_NAMES = tuple(FIXED), tuple(PARAMETRIC)


def pick_activation(rng: Stream) -> str:
    return rng.pick(_FIXED_NAMES if rng.random() < 2 / 3 else _PARAMETRIC_NAMES)


def apply_activation(rng: Stream, name: str, x: Floats) -> Floats:
    return FIXED[name](x) if name in FIXED else PARAMETRIC[name](rng, x)


def activate(rng: Stream, name: str, x: Floats) -> Floats:
    """An activation inside a network: centred on a random row, stretched, then standardised."""
    standardize(x, rng.log_uniform(1, 10), rng.integer(0, x.shape[1] - 1), 0.0)
    return standardized(apply_activation(rng, name, x))
