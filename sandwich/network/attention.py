"""The two ways in which a row reads the training rows. Neither lets a row see its own label."""

from typing import NamedTuple

import torch
from torch import Tensor

from sandwich.network.summaries import Labels, by_task

# Scores held at once: time grows with the square of the rows, but memory need not.
_SCORES = 4_000_000
_VOTE_FLOOR = 0.03


def inner_products(weights: Tensor, keys: Tensor, classes: int) -> Tensor:
    """Linear attention, once its training rows are pooled into `weights`.

    weights: (tasks, signals × classes, channels × columns) → (signals, tasks, classes, rows)
    """
    return torch.unflatten((weights @ keys).float(), 1, (-1, classes)).transpose(0, 1)


class Reading(NamedTuple):
    """What rows learn from their neighbours."""

    messages: Tensor  # (heads × (1 + signals), tasks, classes, rows): log votes, then signals
    remoteness: Tensor  # (heads, tasks, 1, rows): how far the nearest training row is
    relevance: Tensor  # (tasks, channels × columns), from `Neighbours.read`


class Neighbours(NamedTuple):
    """Softmax attention on the squared distance to each training row."""

    scales: Tensor  # (tasks, heads, channels × columns, 1): each head's metric
    keys: Tensor  # (tasks, heads, channels × columns, train rows)
    offsets: Tensor  # (tasks, heads, 1, train rows): -½|key|², and far lower in padding
    values: Tensor  # (tasks, (1 + signals) × classes, train rows): labels, then signals

    @classmethod
    def of(cls, scales: Tensor, points: Tensor, labels: Labels, signals: Tensor) -> Neighbours:
        keys = scales * points[:, None]
        offsets = (1e9 * (labels.rows[:, None] - 1)).sub((keys * keys).sum(2, True), alpha=0.5)
        return cls(scales, keys, offsets, by_task(torch.cat([labels.one_hot[None], signals])))

    def read(self, points: Tensor, classes: int, *, own: bool, assess: bool = False) -> Reading:
        """What the rows at `points` receive; `own` says that they are the training rows.

        With `assess`, relevance says for each channel how far the training rows' votes would move
        towards their labels if it weighed more. That finds columns which matter only together.
        """
        tasks, heads, _, train_rows = self.keys.shape
        step = max(64, _SCORES // (tasks * heads * train_rows))
        queries = self.keys if own else self.scales * points[:, None]
        reads, nearest = [], []
        relevance = points.new_zeros(points.shape[:2])
        # Distances are small differences of large products, which half precision would lose.
        with torch.autocast(points.device.type, enabled=False):
            for start in range(0, points.shape[2], step):
                part = queries[..., start : start + step].flatten(0, 1)
                scores = self.offsets.flatten(0, 1).baddbmm(part.mT, self.keys.flatten(0, 1))
                with torch.no_grad():  # a weight of 0 passes no gradient, so this needs no record
                    if own:
                        scores.diagonal(start, 1, 2).fill_(-1e8)
                    nearest.append(scores.amax(2) - (part * part).sum(1) / 2)
                weights = scores.softmax(2).view(tasks, -1, train_rows)
                reads.append(
                    (self.values @ weights.mT).view(tasks, -1, classes, heads, part.shape[2])
                )
                if assess:
                    relevance += self._relevance(points, weights, reads[-1][:, 0], start)
        votes, signals = torch.cat(reads, 4).permute(1, 3, 0, 2, 4).tensor_split([1])
        messages = torch.cat([(votes + _VOTE_FLOOR).log(), signals]).flatten(0, 1)
        remoteness = torch.cat(nearest, 1).neg().clamp(0, 1e3).log1p()
        return Reading(messages, remoteness.view(tasks, heads, 1, -1).transpose(0, 1), relevance)

    @torch.no_grad()
    def _relevance(self, points: Tensor, weights: Tensor, votes: Tensor, start: int) -> Tensor:
        """-Σᵢⱼ pullᵢⱼ (pointᵢ - pointⱼ)², for the first head; each row of pulls sums to 0."""
        votes = votes[:, :, 0]  # (tasks, classes, rows)
        classes, rows = votes.shape[1:]
        one_hot, residuals = self.values[:, : 2 * classes].chunk(2, 1)
        wanted = residuals[..., start : start + rows] / (votes + 0.1)
        pulls = weights[:, :rows] * (wanted.mT @ one_hot - (wanted * votes).sum(1)[..., None])
        together = (points[..., start : start + rows] * (points @ pulls.mT)).sum(2)
        return 2 * together - (points * points * pulls.sum(1, keepdim=True)).sum(2)
