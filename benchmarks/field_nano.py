"""nanoTabPFN in its own loop: its model, loader, optimizer and classifier, on a dump of ours."""

import contextlib
import copy
import io
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import numpy as np
import torch

from dagzoo import Task, TaskSource, write_tasks
from objectives.scoring.scores import Predictor

BATCH_TASKS, LEARNING_RATE = 8, 0.002


def train_nano(prior: TaskSource, cells: int, seed: int) -> Predictor:
    """Its loop counts steps, so every prior gets those that full-sized tasks would need."""
    sys.path[:0] = import_module("nanoTabPFN").__path__  # its script imports `model`
    nano, cpu = import_module("nanoTabPFN.train"), torch.device("cpu")
    steps = round(cells / (BATCH_TASKS * prior.table_sizes.most_cells))
    kept = []

    def keep(classifier) -> dict:
        kept.append(copy.deepcopy(classifier))
        return {}

    torch.set_num_threads(1)
    nano.set_randomness_seed(seed)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        dump = Path(folder) / "tasks.h5"
        write_tasks(prior, steps * BATCH_TASKS, seed, dump, workers=1)
        model, loader = nano.NanoTabPFNModel(96, 4, 192, 3, 2), nano.PriorDumpDataLoader
        # Only during an evaluation does its optimizer put the averaged weights into the model.
        nano.train(model, loader(dump, steps, BATCH_TASKS, cpu), LEARNING_RATE, cpu, steps, keep)
    (classifier,) = kept

    def predict(task: Task) -> np.ndarray:
        means = np.ma.masked_invalid(task.x_train).mean(axis=0).filled(0)
        train, test = (np.where(np.isfinite(x), x, means) for x in (task.x_train, task.x_test))
        classifier.fit(train, task.y_train)
        return classifier.predict_proba(test)

    return lambda tasks: [*map(predict, tasks)]
