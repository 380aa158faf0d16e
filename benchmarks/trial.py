"""A whole trial beside the same job assembled from peers.

    PYTHONPATH=peers/tabicl python benchmarks/trial.py

The job: generate fresh tasks of 128 + 64 rows and 3 to 24 columns, train on them until the
validation log loss is the random forest's, and score. Each side uses its own default prior. The
peers are TabICL's graph_scm, with and without its filters, and the small TabICLv2 of model.py.
Times are CPU seconds on one thread, after a warm-up.
"""

import argparse
from collections.abc import Iterator
from itertools import accumulate, count
from statistics import fmean
from unittest.mock import patch

import numpy as np
import torch
from model import REFERENCE, forest, log_loss
from tabicl.prior import PriorDataset
from tabicl.prior.graph_lib._config import PriorConfig
from timing import Stopwatch

import sandwich
from dagzoo import Task
from dagzoo.core.threads import one_thread
from sandwich.training import trainer
from sandwich.training.stream import Position, TaskBatch

PEER = sandwich.ModelConfig(factory="model_peer:SmallTabICL")
BATCH, RATE, ROWS = 4, 0.01, 128
SEEDS = 5


def our_trial(cells: int, seed: int) -> tuple[float, float]:
    watch, training = Stopwatch(), sandwich.Training(cells=cells, device="cpu")
    loss = log_loss(sandwich.train(REFERENCE, sandwich.ModelConfig(), training, seed).model)
    return watch.cpu, loss


def ours() -> float:
    """The seconds of the least budget that reaches the forest, in the mean over seeds."""
    our_trial(50_000, 0)
    for steps in count():
        cells = round(100_000 * 2 ** (steps / 2))
        runs = [our_trial(cells, seed) for seed in range(SEEDS)]
        seconds, loss = map(fmean, zip(*runs, strict=True))
        print(f"ours, {cells:,} cells: {loss:.4f} in {seconds:.2f} s", flush=True)
        if loss <= forest("validation"):
            return seconds
    raise AssertionError


def peer_batches(filtered: bool) -> Iterator[list[Task]]:
    np.random.seed(0)  # noqa: NPY002
    torch.manual_seed(0)
    prior = PriorDataset(
        prior_type="graph_scm",
        batch_size=BATCH,
        min_features=3,
        max_features=24,
        max_seq_len=ROWS + 64,
        min_train_size=ROWS,
        max_train_size=ROWS + 1,
        config=PriorConfig(
            filter_unpredictable_datasets=filtered, filter_unpredictable_graphs=filtered
        ),
        n_jobs=1,
    )
    while True:
        tables, labels, widths = (tensor.numpy() for tensor in prior.get_batch()[:3])
        yield [
            Task(x[:ROWS, :width], y[:ROWS], x[ROWS:, :width], y[ROWS:], ("num",) * width)
            for x, y, width in zip(tables, labels.astype(np.int64), widths, strict=True)
        ]


def peer_trial(batches: list[list[Task]]) -> tuple[float, float]:
    """Training and scoring alone. Our trainer lends its loop and its Muon."""
    sizes = (sum(task.x_train.size + task.x_test.size for task in tasks) for tasks in batches)
    steps = [TaskBatch(*pair, Position()) for pair in zip(batches, accumulate(sizes), strict=True)]
    training = sandwich.Training(cells=steps[-1].cells, learning_rate=RATE, device="cpu")
    watch = Stopwatch()
    with patch.object(trainer, "batches", lambda *_: steps):
        loss = log_loss(sandwich.train(REFERENCE, PEER, training, 0).model)
    return watch.cpu, loss


def peers(filtered: bool, seconds: float, our_seconds: float) -> None:
    """Generates for this long, then halves the tasks for as long as they reach the forest."""
    stream, batches, spent = peer_batches(filtered), [], [0.0]
    peer_trial([next(stream)])
    watch = Stopwatch()
    while spent[-1] < seconds:
        batches.append(next(stream))
        spent.append(watch.cpu)
    while batches:
        took, loss = peer_trial(batches)
        took, reached = took + spent[len(batches)], loss <= forest("validation")
        print(
            f"peers, {filtered = }, {BATCH * len(batches):,} tasks: {loss:.4f} in {took:.0f} s, "
            f"{took / our_seconds:.0f}× ours; {'past' if reached else 'short of'} the forest",
            flush=True,
        )
        batches = batches[: len(batches) // 2] if reached else []


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=150, help="of each peer's generating")
    given = parser.parse_args()
    with one_thread():
        print(f"forest {forest('validation'):.4f}")
        our_seconds = ours()
        for filtered in (False, True):
            peers(filtered, given.seconds, our_seconds)
