"""The sandwich's log loss for CPU time, beside a random forest and a small TabICLv2.

    python benchmarks/model.py {race,budgets,priors} [--peer]

race     doubles the budget until the validation log loss is at or below the forest's
budgets  trains for about 10, 100 and 1,000 s, and scores both sets of tables
priors   compares the untrained model and four priors at one budget, over seeds

--peer runs the TabICLv2 instead, on the same tasks; it needs the tabicl extra.
Times are CPU seconds on one thread, and include generating the tasks.
"""

import argparse
from functools import cache, partial
from pathlib import Path
from statistics import fmean, stdev

from threadpoolctl import threadpool_limits
from timing import Stopwatch
from torch import nn

import objectives
import sandwich
from dagzoo import Prior
from prior_search import load_prior

SIZES = {"task": {"train_rows": 128, "test_rows": 64}, "observation": {"features": [3, 24]}}
TRIAL_CELLS = 6_000_000
GOOD = Prior.from_yaml(Path(__file__).with_name("model_prior.yaml"))
REFERENCE = Prior.model_validate(SIZES)
TUNED = load_prior("tuned-v1", SIZES)
BAD = {
    f"label noise {noise}, no categories": Prior.model_validate(
        {
            "task": SIZES["task"] | {"label_noise": noise},
            "observation": SIZES["observation"] | {"categorical_share": 0},
        }
    )
    for noise in (0.3, 0.5)
}
SPLITS = 5
SEEDS = 8


class Contender:
    """A model, with settings chosen on the validation tables, and its cells a CPU second."""

    def __init__(self, peer: bool) -> None:
        self.model = sandwich.ModelConfig(name="tabicl" if peer else "sandwich")
        self.peer = peer
        self.speed = 120_000 if peer else 320_000
        self.train(GOOD, 0.2, seed=0)  # loads the kernels, so that no figure includes that

    def train(self, prior: Prior, seconds: float, seed: int) -> tuple[nn.Module, float]:
        cells = round(seconds * self.speed)
        # The peer does best with small batches in short runs, and larger ones in long runs.
        tuned = {"batch_tasks": 4 if seconds < 500 else 16, "learning_rate": 0.01}
        training = sandwich.Training(cells=cells, device="cpu", **(tuned if self.peer else {}))
        watch = Stopwatch()
        model = sandwich.train(prior, self.model, training, seed).model
        return model, watch.cpu


@cache
def episodes(role: str, rows: int) -> tuple[objectives.Episode, ...]:
    return objectives.benchmark_episodes(role, context_rows=rows, splits=SPLITS, suite="uci34")


@cache
def forest(role: str, rows: int = 128) -> float:
    scores = objectives.score_baselines(episodes(role, rows))
    return objectives.mean_log_loss(scores[scores.baseline == "forest"])


def log_loss(model: nn.Module, role: str = "validation", rows: int = 128) -> float:
    scores = objectives.score(partial(sandwich.predict, model), episodes(role, rows))
    return objectives.mean_log_loss(scores)


def race(contender: Contender, seeds: int) -> None:
    print(f"forest {forest('validation'):.4f}")
    for doublings in range(13):
        runs = [contender.train(GOOD, 2**doublings / 4, seed) for seed in range(seeds)]
        loss = fmean(log_loss(model) for model, _ in runs)
        print(f"{fmean(seconds for _, seconds in runs):7.1f} s: {loss:.4f}", flush=True)
        if loss <= forest("validation"):
            return


def beside_forest(name: str, model: nn.Module) -> None:
    for rows in (128, 32, 1024):
        for role in ("validation", "test"):
            loss, base = log_loss(model, role, rows), forest(role, rows)
            scores = f"{loss:.4f}, forest {base:.4f}, ratio {loss / base:.3f}"
            print(f"{name}, {rows:4} rows, {role}: {scores}", flush=True)


def budgets(contender: Contender, nominal: list[float]) -> None:
    for budget in nominal:
        model, seconds = contender.train(GOOD, budget, seed=0)
        beside_forest(f"{seconds:.1f} s", model)


def priors(contender: Contender) -> None:
    print(f"untrained: {log_loss(sandwich.build_model(contender.model)):.4f}")
    seconds = TRIAL_CELLS / contender.speed
    for name, prior in {"tuned-v1": TUNED, "reference": REFERENCE, **BAD}.items():
        losses = [log_loss(contender.train(prior, seconds, seed)[0]) for seed in range(SEEDS)]
        print(f"{name}: {fmean(losses):.4f}, seeds' deviation {stdev(losses):.4f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["race", "budgets", "priors"])
    parser.add_argument("--peer", action="store_true")
    parser.add_argument("--seconds", type=float, nargs="+", default=[10, 100, 1000])
    arguments = parser.parse_args()
    with threadpool_limits(1):
        contender = Contender(arguments.peer)
        if arguments.part == "race":
            race(contender, seeds=1 if arguments.peer else 3)
        elif arguments.part == "budgets":
            budgets(contender, arguments.seconds)
        else:
            priors(contender)


if __name__ == "__main__":
    main()
