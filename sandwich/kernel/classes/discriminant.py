"""Linear discriminant analysis of the guesses for the classes.

Least squares on indicators hides a class that lies between others. The guesses still tell it
apart, by their distance from its rows' mean (Hastie, Tibshirani and Buja, 1994).
"""

from typing import NamedTuple

import torch
from torch import Tensor

from sandwich.kernel.classes.targets import Coding


class Discriminant(NamedTuple):
    means: Tensor  # (tasks, classes, outputs)
    precision: Tensor  # (tasks, outputs, outputs), within a class

    @classmethod
    def of(cls, guesses: Tensor, one_hot: Tensor, coding: Coding) -> Discriminant:
        counts = one_hot.sum(2, keepdim=True)
        means = one_hot @ guesses.mT / counts.clamp(min=1)
        within = (guesses - means.mT @ one_hot) * one_hot.sum(1, keepdim=True)
        rows = counts.sum(1, keepdim=True)
        covariance = within @ within.mT / rows
        usual = covariance.diagonal(0, 1, 2).sum(1)[:, None, None] / coding.freedom
        ridge = usual * (coding.freedom / rows + 0.01) + 0.002 + 0.5 * coding.freedom / rows**1.5
        identity = torch.eye(len(means[0]), dtype=means.dtype, device=means.device)
        return cls(
            _steadied(means, counts, coding, identity),
            torch.linalg.inv_ex(covariance + ridge * identity).inverse,
        )

    def scores(self, guesses: Tensor, own: Tensor | None, coding: Coding) -> Tensor:
        """(tasks, classes, rows): log densities under Student's t. A row leaves its `own` mean."""
        pulled = self.means @ self.precision
        lengths = (guesses * (self.precision @ guesses)).sum(1, keepdim=True)
        distances = (
            lengths - 2 * pulled @ guesses + (pulled * self.means).sum(2, keepdim=True)
        ).relu()
        if own is not None:
            distances = distances * (1 + own / (coding.counts - 1).clamp(min=1)).square()
        return -(coding.freedom + 8) / 4 * (distances / 8).log1p()


def _steadied(means: Tensor, counts: Tensor, coding: Coding, identity: Tensor) -> Tensor:
    """A rare class's few left-out guesses say little, and its only one misleads.

    So each mean moves towards the class's own target, shrunk as the others' are.
    """
    ideal, known = (identity - coding.shares.mT) / coding.scale, (counts - 1).relu()
    sizes = ideal.square().sum(2, keepdim=True)
    reach = (known * (means * ideal).sum(2, keepdim=True) / (sizes + 1e-6)).sum(1, keepdim=True)
    reach = ((reach + 1) / (known.sum(1, keepdim=True) + 2)).clamp(min=0.02)
    return (reach * ideal).lerp(means, known / (known + 3))
