"""Many training rows in linear time: the rounds read a sample, and one last solution reads all."""

import torch
from torch import Tensor

from sandwich.kernel.kernels import Kernel, Solution, inverse, with_noise
from sandwich.kernel.rows import Context

LANDMARKS = 1024
CHUNK_ROWS = 2048  # that are compared with the landmarks at once


def choose_landmarks(context: Context) -> Tensor:
    """(tasks, 1, LANDMARKS): rows at even steps along the target, whatever their order."""
    by_content = context.rows.keys.double().sum(1, keepdim=True).argsort(stable=True)
    targets = context.y[:, :1].where(context.mask > 0, torch.inf).gather(2, by_content)
    order = by_content.gather(2, targets.argsort(stable=True))
    rows = context.mask.sum(2, keepdim=True).long().clamp(min=LANDMARKS)
    steps = torch.arange(LANDMARKS, device=order.device)
    return order.gather(2, (2 * steps + 1) * rows // (2 * LANDMARKS))


def solve_for_all(
    kernel: Kernel, noise: Tensor, landmarks: Context, context: Context, alone: Solution
) -> Solution:
    """The landmarks' weights that fit all rows best: the subset of regressors.

    `noise` is (tasks, 1, 1). A task that has no further rows keeps the solution `alone`.
    """
    own = kernel.between(landmarks.rows, landmarks.rows).whole
    normal = with_noise(own, 0 * landmarks.mask, landmarks.mask).double() * noise
    pooled = torch.zeros_like(alone.weights, dtype=torch.float64)
    for start in range(0, context.y.shape[2], CHUNK_ROWS):
        part = slice(start, start + CHUNK_ROWS)
        near = kernel.between(context.rows.part(part), landmarks.rows).whole
        near = (near * context.mask[..., part].mT * landmarks.mask).double()
        normal, pooled = normal + near.mT @ near, pooled + context.y[..., part].double() @ near
    covariance, own = inverse(normal), (own * landmarks.mask).double()
    weights = pooled @ covariance
    leverage = ((own @ covariance) * own).sum(2)[:, None].clamp(max=0.98)
    residuals = (landmarks.y - weights @ own.mT) / (1 - leverage) * landmarks.mask
    more = context.mask.sum(2, keepdim=True) > LANDMARKS
    return alone._replace(
        weights=weights.to(noise.dtype).where(more, alone.weights),
        residuals=residuals.to(noise.dtype).where(more, alone.residuals),
    )
