"""The regression models beside a quantile forest, ridge regression and CatBoost.

    python benchmarks/regression.py {accuracy,trial,speed} [FOLDER]

accuracy  scores the shipped checkpoint, and each learner after about 30 s of training, by the
          benchmark protocol: on the test tables, or on the plain CSV files in FOLDER
trial     times one model of a trial, for numbers and for classes
speed     times `fit` and `predict` of SandwichRegressor, and of a forest and CatBoost

Times are CPU seconds on one thread. It needs: pip install catboost
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import peer_catboost
import torch
from model_priors import SIZES
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor
from timing import Stopwatch

import objectives
import sandwich
from dagzoo import Task, load_prior
from dagzoo.core.threads import one_thread
from objectives.suite.benchmark import benchmark_splits
from objectives.suite.shipped import index, read_plain
from prior_search.settings.loading import load_study
from prior_search.workers.job import Job, run_job
from sandwich.checkpoint import PRETRAINED

CELLS = {"sandwich": 4_500_000, "transformer": 5_500_000}
SPEED_SIZES = [(100, 10, 100), (1_000, 20, 10_000), (10_000, 100, 100_000)]


def catboost_rmse(task: Task) -> float:
    misses = peer_catboost.predict(task) - task.y_test
    return np.sqrt(np.mean(misses**2)) / task.y_train.std()


def accuracy(folder: Path | None) -> None:
    if folder:
        episodes = benchmark_splits(
            read_plain(path, False) for path in sorted(folder.glob("*.csv"))
        )
    else:
        episodes = objectives.benchmark_episodes("test", task="regression")
    scores = dict(list(objectives.score_baselines(episodes).groupby("baseline")))
    models = {"shipped checkpoint": sandwich.load_checkpoint(PRETRAINED["regression"])[0]}
    prior = load_prior("tuned-regression").with_sizes(SIZES)
    prior.sample(0, 0, 1)  # loads the kernels
    for name, cells in CELLS.items():
        watch, training = Stopwatch(), sandwich.Training(cells=cells, device="cpu")
        model = sandwich.train(prior, sandwich.ModelConfig(name=name), training, 0).model
        models[f"{name}, {watch.cpu:.0f} s"] = model
    for name, model in models.items():
        scores[name] = objectives.score(partial(sandwich.predict, model), episodes)
    rmse = [catboost_rmse(episode.task) for episode in episodes]
    scores["CatBoost"] = pd.DataFrame({"table": [e.table for e in episodes], "rmse": rmse})
    by_table = (
        pd.concat(scores)
        .groupby([pd.Grouper(level=0), "table"])[["crps", "rmse", "coverage"]]
        .mean()
    )
    own = [row["name"] for row in index() if row["task"] == "regression"]
    for part in (by_table, by_table.query("table in @own", local_dict={"own": own})):
        if len(part):
            means = part.groupby(level=0).mean()
            means.insert(1, "÷ forest's", means["crps"] / means["crps"]["forest"])
            print(f"{len(part) // len(means)} tables", means.round(3).to_string(), sep="\n")


def trial() -> None:
    for learner in CELLS:
        seconds = {}
        for task in ("classification", "regression"):
            study = load_study("quick", {"task": task, "model": learner, "training.device": "cpu"})
            episodes = objectives.build_suite(study.suite).validation
            study.baseline_prior.sample(0, 0, 1)
            watch = Stopwatch()
            outcome = run_job(episodes, Job(study.baseline_prior, study.model, study.training, 0))
            seconds[task] = watch.cpu
            assert len(outcome.scores)
        ratio = seconds["regression"] / seconds["classification"]
        print(learner, *(f"{task} {s:.1f} s," for task, s in seconds.items()), f"ratio {ratio:.2f}")


def speed() -> None:
    makers = {
        "ours": sandwich.SandwichRegressor,
        "forest": RandomForestRegressor,
        "CatBoost": peer_catboost.regressor,
    }
    sandwich.SandwichRegressor().fit([[0], [1]], [0, 1])
    for rows, columns, new in SPEED_SIZES:
        x, y = make_friedman1(rows + new, columns, noise=1, random_state=0)
        for name, make in makers.items():
            watch = Stopwatch()
            model, fit = make().fit(x[:rows], y[:rows]), watch.cpu
            rmse = np.sqrt(np.mean((model.predict(x[rows:]) - y[rows:]) ** 2))
            print(
                f"{rows:,} × {columns}, {new:,} to predict, {name}: fit {fit:.2f} s, "
                f"predict {watch.cpu - fit:.2f} s, RMSE {rmse:.2f}",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["accuracy", "trial", "speed"])
    parser.add_argument("folder", type=Path, nargs="?")
    given = parser.parse_args()
    torch.set_num_threads(1)
    with one_thread():
        {"accuracy": partial(accuracy, given.folder), "trial": trial, "speed": speed}[given.part]()


if __name__ == "__main__":
    main()
