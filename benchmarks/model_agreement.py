"""Whether learners rank priors alike. It takes hours on a CPU.

    python benchmarks/model_agreement.py tabicl:48 transformer:6 transformer:24 sandwich:6
    python benchmarks/model_agreement.py --binary nanotabpfn:4.8 transformer:4.8 sandwich:4.8

Each argument is LEARNER:MILLIONS of cells. Each is trained on every prior of model_priors.py and
scored on the validation tables of `wide`, and its ranking of the priors is compared with the first
one's. With --binary, tasks and tables are those that nanoTabPFN takes. Finished runs are kept under
--out, so a longer command adds to a shorter one. docs/model.md says how to install the peers.
"""

import argparse
import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from model_priors import priors
from population import Population, generated, plan
from scipy.stats import spearmanr

import objectives
from dagzoo import TaskSource
from sandwich import ModelConfig, Training
from sandwich.batch import on_device
from sandwich.devices import find_device
from sandwich.learners import LEARNERS

DRAWS = 1000
MOST_BINARY_COLUMNS = 12
PEERS = {
    "tabicl": (
        ModelConfig(factory="peer_learners:TabICL", options=LEARNERS["tabicl"].sizes),
        Training(**LEARNERS["tabicl"].training._asdict()),
    ),
    "nanotabpfn": (
        ModelConfig(factory="peer_learners:NanoTabPFN"),
        Training(
            optimizer="peer_learners:schedule_free",
            learning_rate=0.002,
            batch_tasks=8,
            warmup=0,
            schedule="constant",
        ),
    ),
}


def episodes(role: str, binary: bool) -> list[objectives.Episode]:
    def fits(task):
        return task.y_train.max() == 1 and task.x_train.shape[1] <= MOST_BINARY_COLUMNS

    return [each for each in objectives.benchmark_episodes(role) if fits(each.task) or not binary]


def settings(learner: str) -> tuple[ModelConfig, Training]:
    name, _, millions = learner.partition(":")
    model, training = PEERS.get(name) or (ModelConfig(name=name), Training())
    cells = round(float(millions) * 1e6)
    return model, training.model_copy(update={"cells": cells}).resolved(model)


def train(
    learners: list[str], sources: list[tuple[TaskSource, int]], pool: Executor
) -> Iterator[tuple[str, Population]]:
    """For each learner, a model for each (prior, seed).

    Learners that take as many tasks a step share them, so priors with a curriculum need one budget.
    """
    device, chosen = find_device("auto"), {learner: settings(learner) for learner in learners}
    for tasks in {training.batch_tasks for _, training in chosen.values()}:
        runs = {
            learner: Population(*pair, plan(sources[0][0], pair[1]), len(sources), device)
            for learner, pair in chosen.items()
            if pair[1].batch_tasks == tasks
        }
        longest = max((models.plan for models in runs.values()), key=len)
        for arrays in generated(sources, longest, tasks, pool):
            tensors = [on_device(device, array) for array in arrays]
            for learner, models in list(runs.items()):
                models.step(tensors, arrays[1].max() + 1)
                if models.steps == len(models.plan):
                    yield learner, runs.pop(learner)


def generators() -> Executor:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.set_float32_matmul_precision("high")
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    spawn = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(max(1, os.cpu_count() - 1), spawn, os.nice, (10,))  # the GPU first


def report(losses: pd.DataFrame) -> None:
    """From a row for each (prior, seed) and a column for each learner."""
    means = losses.groupby("prior", sort=False).mean()
    print(means.round(4).to_string())
    picks = np.random.default_rng(0).integers(len(means), size=(DRAWS, len(means)))
    for learner in means.columns[1:] if len(means) > 2 else ():
        pairs = means[[means.columns[0], learner]].to_numpy()
        low, high = np.nanquantile([spearmanr(pairs[pick])[0] for pick in picks], [0.025, 0.975])
        print(
            f"{learner} with {means.columns[0]}: Spearman {spearmanr(pairs)[0]:.2f} "
            f"[{low:.2f}, {high:.2f}] (95%, resampling the priors)"
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("learners", nargs="+", metavar="LEARNER:MILLIONS")
    parser.add_argument("--binary", action="store_true")
    parser.add_argument("--priors", nargs="+", help="by default, all")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path("runs/agreement"))
    given = parser.parse_args()
    named = {n: p for n, p in priors(given.binary).items() if n in (given.priors or [n])}
    runs = [*product(named, range(given.seeds))]
    given.out.mkdir(parents=True, exist_ok=True)

    def path(learner: str, prior: str, seed: int) -> Path:
        name = f"{learner.replace(':', '-')}{'-binary' * given.binary}-{prior}-{seed}"
        return given.out / f"{name}.csv"

    # A CPU gains nothing from training them side by side, and would keep nothing until the end.
    groups = [runs] if find_device("auto").type == "cuda" else [[run] for run in runs]
    with generators() as pool:
        for group in groups:
            missing = [n for n in given.learners if not all(path(n, *r).exists() for r in group)]
            for learner, models in train(missing, [(named[n], seed) for n, seed in group], pool):
                found = models.losses(episodes("validation", given.binary))
                for run, (_, losses) in zip(group, found.items(), strict=True):
                    losses.rename("log_loss").to_csv(path(learner, *run), index_label="table")
    losses = {
        learner: [pd.read_csv(path(learner, *run))["log_loss"].mean() for run in runs]
        for learner in given.learners
    }
    report(pd.DataFrame(losses, pd.MultiIndex.from_tuples(runs, names=["prior", "seed"])))


if __name__ == "__main__":
    main()
