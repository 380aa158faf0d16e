"""Sʳ = sʳ(E, Y_tr) and Sᶜ = sᶜ(E)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from sandwich.batch import Batch
from sandwich.network.cells import CELL_WIDTH, SCORES, Cells
from sandwich.network.layers import Dense, soft_clip

KEY_WIDTH = 8
POINT_WIDTH = 4
USUAL_ROWS = 128
# Ridges of the whitening, in columns for each training row: about the noise in a correlation.
_RIDGES = (1.0, 0.1)


class Rows(NamedTuple):
    """Rows as the two kinds of attention see them: a few channels for each column."""

    keys: Tensor  # (tasks, channels × columns, rows), for inner products
    points: Tensor  # (tasks, POINT_WIDTH × columns, rows), for distances


class Labels(NamedTuple):
    """Y_tr."""

    one_hot: Tensor  # (tasks, classes, train rows)
    rows: Tensor  # (tasks, 1, train rows): 0 in padding, else 1
    classes: Tensor  # (tasks, classes, 1): 0 in padding, else 1
    size: Tensor  # (tasks, 1, 1): training rows

    @classmethod
    def of(cls, batch: Batch) -> Labels:
        names = torch.arange(batch.classes.shape[1], device=batch.y_train.device)
        one_hot = (batch.y_train[:, None] == names[:, None]).float()
        rows = one_hot.sum(1, keepdim=True)
        return cls(one_hot, rows, batch.classes[..., None].float(), rows.sum(2, keepdim=True))

    def log_shares(self) -> Tensor:
        """(tasks, classes, 1): the logits before any column is read."""
        return ((self.one_hot.sum(2, keepdim=True) + 0.5) / self.size).log()

    def exclude_padding(self, logits: Tensor) -> Tensor:
        return logits.masked_fill(self.classes == 0, -torch.inf)


class RowSummaries(NamedTuple):
    """Sʳ."""

    train: Rows
    test: Rows
    labels: Labels


class ColumnSummaries(NamedTuple):
    """Sᶜ."""

    states: Tensor  # (latent width, tasks, 1, columns)
    shares: Tensor  # (tasks, columns), as in Cells


class RowSummariser(nn.Module):
    """Projects each cell, with what the row's other columns leave unexplained in it."""

    def __init__(self) -> None:
        super().__init__()
        self.project = Dense(CELL_WIDTH + len(_RIDGES) * SCORES, KEY_WIDTH + POINT_WIDTH, gain=0.02)
        # Keys and points start as the cell's first channels; the last ones add whitened scores.
        with torch.no_grad():
            keys, points = self.project.weight.split([KEY_WIDTH, POINT_WIDTH])
            keys.diagonal().add_(1)
            points.diagonal().add_(1)
            keys[-SCORES:, CELL_WIDTH:].diagonal().add_(1)
            points[-1, CELL_WIDTH] += 0.5

    def forward(self, cells: Cells, labels: Labels) -> RowSummaries:
        states = self.project(torch.cat([cells.states, _whiten(cells, labels)]))
        states = states.float() * cells.column_shares.sign()[..., None]
        keys, points = map(by_task, states.split([KEY_WIDTH, POINT_WIDTH]))
        sides = [labels.rows.shape[2], keys.shape[2] - labels.rows.shape[2]]
        train, test = map(Rows, keys.split(sides, 2), points.split(sides, 2), strict=True)
        return RowSummaries(train, test, labels)


class ColumnSummariser(nn.Module):
    """Describes each column by the moments of its training cells, and the table by its size."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.describe = Dense(10, width)
        with torch.no_grad():  # a model trained on the usual rows alone then ignores their number
            self.describe.weight[:, -1] = 0

    def forward(self, cells: Cells) -> ColumnSummaries:
        score, _, ties, missing, categorical = cells.facts
        moments = [
            score,
            score.square(),
            score.pow(3),
            cells.scores[0] * cells.scores[1],
            ties,
            ties.square(),
        ]
        means = cells.mean(torch.stack([*moments, missing, categorical])).abs()
        # Inverse roots stay in range for tables far larger than any in training.
        sizes = [3 * cells.column_shares.sqrt(), (USUAL_ROWS * cells.row_shares[..., 0]).sqrt() - 1]
        facts = torch.cat([means, torch.stack(torch.broadcast_tensors(*sizes))])
        return ColumnSummaries(self.describe(facts)[:, :, None], cells.column_shares)


def by_task(x: Tensor) -> Tensor:
    """(channels, tasks, any, rows) → (tasks, channels × any, rows), for a batched product."""
    return x.transpose(0, 1).flatten(1, 2)


def _whiten(cells: Cells, labels: Labels) -> Tensor:
    """(ridges × SCORES, tasks, columns, rows): scores less their correlation within classes."""
    with torch.autocast(cells.scores.device.type, enabled=False):
        scores = by_task(cells.scores - cells.mean(cells.scores)[..., None])
        train = scores[..., : labels.rows.shape[2]]
        whitened = soft_clip(whitening(train, labels, cells.column_shares) @ scores, 5.0)
    return torch.unflatten(whitened, 2, (SCORES, -1)).transpose(1, 2).flatten(0, 1)


def whitening(train: Tensor, labels: Labels, column_shares: Tensor) -> Tensor:
    """(ridges, tasks, any, any), within classes, for training rows of (tasks, any, rows).

    Of all whitenings, the symmetric one alone does not depend on the order of the columns.
    """
    train = train * labels.rows
    members = labels.one_hot / labels.one_hot.sum(2, keepdim=True).clamp(min=1)
    within = train - train @ members.mT @ labels.one_hot
    covariance = (within @ within.mT / labels.size).double()
    crowding = (column_shares > 0).sum(1)[:, None, None] / labels.size
    ridges = torch.stack([ridge * crowding.clamp(min=0.01) for ridge in _RIDGES])
    root = _root_by_eigh if train.is_cpu else _root_by_products
    return root(covariance, ridges).to(train.dtype)


def _root_by_eigh(covariance: Tensor, ridges: Tensor) -> Tensor:
    """(covariance + ridge)^-½ for each ridge."""
    variances, axes = torch.linalg.eigh(covariance)
    root: Tensor = (axes * (variances[:, None] + ridges).rsqrt()) @ axes.mT
    return root


def _root_by_products(covariance: Tensor, ridges: Tensor) -> Tensor:
    """The same by Newton-Schulz iterations, since `eigh` makes the host wait for a GPU."""
    identity = torch.eye(covariance.shape[1], dtype=covariance.dtype, device=covariance.device)
    matrix = covariance + ridges * identity
    size = matrix.square().sum((2, 3), keepdim=True).sqrt()
    root, inverse = matrix / size, identity
    for _ in range(24):  # each brings eigenvalues 2.25 times smaller within reach
        step = 1.5 * identity - 0.5 * inverse @ root
        root, inverse = root @ step, step @ inverse
    return inverse / size.sqrt()
