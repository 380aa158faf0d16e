"""Attention whose weights are solved for: Gaussian process regression, with a network's kernel.

The exact solution also gives each training row's left-out residual.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from sandwich.kernel.rows import Context, Rows


class Pairs(NamedTuple):
    """A kernel between two sets of rows, and its parts. Each is (tasks, rows, others)."""

    whole: Tensor
    distances: Tensor  # squared
    smooth: Tensor
    rough: Tensor
    roots: Tensor  # of the distances
    matches: Tensor  # (tasks, matched columns, rows × others)


class Kernel(NamedTuple):
    """Inner products of keys, equal categories, and two functions of the distance of points."""

    gates: Tensor  # (tasks, channels × columns, 1): the variance of each key's slope
    effects: Tensor  # (tasks, 1, matched columns): the variance of a category's effect
    metric: Tensor  # (tasks, channels × columns, 1): the squared scale of each axis of the points
    smooth: Tensor  # (tasks, 1, 1): a variance, as is the next
    rough: Tensor

    def between(self, rows: Rows, others: Rows, matches: Tensor | None = None) -> Pairs:
        pairs = self.without_keys(rows, others, matches)
        return pairs._replace(whole=pairs.whole.baddbmm((self.gates * rows.keys).mT, others.keys))

    def without_keys(self, rows: Rows, others: Rows, matches: Tensor | None = None) -> Pairs:
        distances = squared_distances(rows.points, others.points, self.metric)
        roots = (distances + 0.01).sqrt_()  # the floor hides rounding, and the root's steep start
        smooth, rough = self.smooth * (-distances).exp_(), self.rough * (0.1 - roots).exp_()
        matches = equal_codes(rows, others) if matches is None else matches
        whole = smooth + rough
        if matches.shape[1]:
            whole = whole + (self.effects @ matches).view_as(smooth)
        return Pairs(whole, distances, smooth, rough, roots, matches)

    def variances(self, rows: Rows) -> Tensor:
        """(tasks, rows)"""
        effects = (
            self.effects @ rows.codes.isfinite().to(rows.codes.dtype) + self.smooth + self.rough
        )[:, 0]
        return (self.gates * rows.keys.square()).sum(1) + effects


def squared_distances(points: Tensor, others: Tensor, metric: Tensor) -> Tensor:
    own, other = ((metric * x.square()).sum(1) for x in (points, others))
    return (own[..., None] + other[:, None]).baddbmm((metric * points).mT, others, alpha=-2).relu_()


def equal_codes(rows: Rows, others: Rows) -> Tensor:
    return (rows.codes[..., None] == others.codes[:, :, None]).flatten(2).to(rows.codes.dtype)


class Solution(NamedTuple):
    weights: Tensor  # (tasks, outputs, rows), of a row's kernel with each training row
    residuals: Tensor  # (tasks, outputs, rows), each left out; 0 in padding
    precision: Tensor  # (tasks, rows, rows): how that kernel lowers a row's variance


class _Inverse(torch.autograd.Function):
    """Of positive definite matrices. Autograd's way back through Cholesky's is far slower."""

    @staticmethod
    def forward(ctx: Any, matrix: Tensor) -> Tensor:
        inverse = torch.cholesky_inverse(torch.linalg.cholesky_ex(matrix).L).mT
        ctx.save_for_backward(inverse)
        return inverse

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        (inverse,) = ctx.saved_tensors
        return torch.as_tensor(-(inverse @ gradient) @ inverse)


def inverse(matrix: Tensor) -> Tensor:
    return torch.as_tensor(_Inverse.apply(matrix))


def with_noise(gram: Tensor, noise: Tensor, mask: Tensor) -> Tensor:
    """`noise` and `mask` are (tasks, 1, rows). Rows of padding are independent of all others."""
    # A floor that keeps float32's rounding far below the least eigenvalue.
    floor = 1e-6 * (gram.diagonal(0, 1, 2)[:, None] * mask).sum(2, keepdim=True).detach()
    return torch.diag_embed((noise + floor)[:, 0]).addcmul(gram, mask * mask.mT)


def solve(gram: Tensor, noise: Tensor, context: Context) -> Solution:
    precision = inverse(with_noise(gram, noise, context.mask))
    weights = context.y @ precision
    return Solution(weights, weights / precision.diagonal(0, 1, 2)[:, None], precision)
