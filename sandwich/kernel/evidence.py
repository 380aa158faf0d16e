"""What a kernel's solution says of the kernel: the gradient of the marginal likelihood.

Each derivative is a fit to the targets less a cost in freedom. They are facts for the network to
weigh, so no gradient passes through them.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from sandwich.kernel.kernels import Kernel, Pairs, Solution
from sandwich.kernel.rows import KEY_WIDTH, POINT_WIDTH, Context

CHANNELS = KEY_WIDTH + 1 + POINT_WIDTH  # of a column: its gates, its categories' effect, its metric
AMOUNTS = 5  # of a kernel: the linear, smooth and rough terms' variances, its sharpness, the noise


class Evidence(NamedTuple):
    pulls: Tensor  # (CHANNELS, tasks, columns): how far each weight should rise
    costs: Tensor  # as pulls
    amount_pulls: Tensor  # (AMOUNTS, tasks)


@torch.no_grad()
def evidence_of(
    kernel: Kernel,
    pairs: Pairs,
    noise: Tensor,
    solution: Solution,
    context: Context,
    matched: Tensor,
) -> Evidence:
    weights = solution.weights * context.freedom.rsqrt()
    precision = solution.precision * context.mask
    (keys, points, _), gates = context.rows, kernel.gates[..., 0]
    slopes = pairs.smooth + pairs.rough / (2 * pairs.roots)  # how fast each pair's kernel falls

    def derivatives(products: Tensor, of_keys: Tensor) -> tuple[Tensor, Tensor]:
        flat = products.flatten(1)[..., None]
        linear = torch.cat(
            [of_keys * gates, ((pairs.matches @ flat).mT * kernel.effects @ matched)[:, 0]], 1
        )
        metric = _along_axes(products * slopes, points) * kernel.metric[..., 0]
        amounts = [
            linear.sum(1),
            *((bump.flatten(1)[:, None] @ flat)[:, 0, 0] for bump in (pairs.smooth, pairs.rough)),
            metric.sum(1),
            (products.diagonal(0, 1, 2) * noise[:, 0]).sum(1),
        ]
        return by_channel(torch.cat([linear, metric], 1)), torch.stack(amounts)

    fit = derivatives(weights.mT @ weights, (weights @ keys.mT).square().sum(1))
    cost = derivatives(precision, ((keys @ precision) * keys).sum(2))
    return Evidence(_pull(fit[0], cost[0]), cost[0].asinh(), _pull(fit[1], cost[1]))


def by_channel(x: Tensor) -> Tensor:
    """(tasks, CHANNELS × columns) → (CHANNELS, tasks, columns)."""
    return x.view(len(x), CHANNELS, -1).transpose(0, 1)


def _along_axes(pairs: Tensor, points: Tensor) -> Tensor:
    """-Σᵢⱼ pairsᵢⱼ (pointᵢ - pointⱼ)², for each axis."""
    return 2 * (points * (points @ pairs - points * pairs.sum(1, keepdim=True))).sum(2)


def _pull(fit: Tensor, cost: Tensor) -> Tensor:
    """The derivative, in about its own standard errors."""
    return ((fit - cost) * (cost.abs() + 0.1).rsqrt()).asinh()
