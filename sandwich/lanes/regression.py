"""The regression lane."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import ndtri
from torch import Tensor

from dagzoo import ConfigError, Task
from dagzoo.core.levels import LEVELS, even_levels
from sandwich.batch import Batch
from sandwich.lanes.base import Lane

LEAST_QUANTILES = 3
_WILD = 20  # times the range of the other training targets, beyond that range
_LEAST_TAMED = 10  # rows
_FARTHEST = 100  # units; a test target beyond that pulls no harder, and would look like divergence


class Regression(Lane):
    """The outputs are evenly spaced quantiles in standard units; the predictions, at `levels`."""

    def __init__(self, levels: NDArray[np.float64] = LEVELS) -> None:
        self.levels = levels

    def encode(self, tasks: Sequence[Task], device: torch.device) -> tuple[Batch, Tensor]:
        return Batch.with_targets([*map(in_standard_units, tasks)], device)

    def checked(self, outputs: Tensor, batch: Batch) -> Tensor:
        wanted = tuple(batch.x_test.shape[:2])
        if outputs.shape[:-1] != wanted or outputs.shape[-1] < LEAST_QUANTILES:
            raise ConfigError(
                f"The model gave outputs of shape {tuple(outputs.shape)}. For numeric targets it "
                f"must give (tasks, test rows) = {wanted} by {LEAST_QUANTILES} or more quantiles."
            )
        return outputs.float()

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """The CRPS: twice the pinball loss, over the levels."""
        count = outputs.shape[2]
        levels = torch.arange(1, count + 1, device=outputs.device) / (count + 1)
        misses = targets.nan_to_num().clamp(-_FARTHEST, _FARTHEST)[..., None] - outputs
        slopes = (levels - (misses < 0).float()) * ~targets.isnan()[..., None]
        return 2 * (slopes * misses).sum() / (count + 1)

    def predictions(self, outputs: Tensor, tasks: Sequence[Task]) -> list[NDArray[Any]]:
        found, ordered = [], np.sort(outputs.cpu().numpy())
        for task, padded in zip(tasks, ordered, strict=True):
            origin, unit = standard_units(task.y_train)
            own = padded[: len(task.x_test), :: -1 if unit < 0 else 1]
            found.append(origin + self._summary(unit * own.astype(float)))
        return found

    def _summary(self, quantiles: NDArray[np.float64]) -> NDArray[Any]:
        return interpolated(quantiles, self.levels)


class RegressionMean(Regression):
    """The predictions are means, over levels so fine that the tails count."""

    def _summary(self, quantiles: NDArray[np.float64]) -> NDArray[Any]:
        below, share = _places(count := quantiles.shape[1], (np.arange(1000) + 0.5) / 1000)
        weights = np.bincount(below, 1 - share, count) + np.bincount(below + 1, share, count)
        return np.asarray((quantiles * weights).sum(axis=1) / len(share))


def standard_units(y: NDArray[Any]) -> tuple[float, float]:
    """The median, and the mean distance from it as a normal law's deviation.

    The unit is negative if the long tail is on the left, so a model sees every tail on the right.
    """
    y = _tamed(y)
    gaps = y - (origin := float(np.median(y)))
    unit = 1.25 * float(np.abs(gaps).mean())
    # Rounding must not turn a symmetric target round.
    return origin, -unit if gaps.mean() < -1e-4 * unit else unit


def _tamed(y: NDArray[Any]) -> NDArray[np.float64]:
    """A few wild targets, such as a mark for a missing one, would otherwise set every scale."""
    y, ordered = y.astype(float), np.sort(y).astype(float)
    if len(y) < _LEAST_TAMED:
        return y
    wild = 1 + np.count_nonzero(ordered != ordered[len(y) // 2]) // 100
    low, high = ordered[wild], ordered[-1 - wild]
    reach = _WILD * (high - low) or np.inf
    return y.clip(low - reach, high + reach)


def in_standard_units(task: Task) -> Task:
    origin, unit = standard_units(task.y_train)
    y_train, y_test = (
        (y - origin) / (unit or 1) for y in (_tamed(task.y_train), task.y_test.astype(float))
    )
    return replace(task, y_train=y_train, y_test=y_test)


def interpolated(quantiles: NDArray[np.float64], levels: NDArray[np.float64]) -> NDArray[Any]:
    """From evenly spaced levels to others. Between and beyond them, the law is normal."""
    below, share = _places(quantiles.shape[1], levels)
    low, high = quantiles[:, below], quantiles[:, below + 1]
    # Rounding must not carry a value past the next one.
    return np.asarray(np.minimum(low + share * (high - low), np.where(share > 1, np.inf, high)))


def _places(
    count: int, levels: NDArray[np.float64]
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """For each level, one of `count` even ones, and the share of the way from it to the next."""
    known, wanted = ndtri(even_levels(count)), ndtri(levels)
    below = (known.searchsorted(wanted) - 1).clip(0, count - 2)
    return below, (wanted - known[below]) / np.diff(known)[below]
