"""Priors by models, on the test tables of `wide`.

    python benchmarks/field.py transformer:6 tabicl:24 --priors tuned filtered --seeds 2
    python benchmarks/field.py

Each argument is LEARNER:MILLIONS of cells. A finished model adds a line to field.csv and is not
trained again, so several of these commands can run at once. With no argument, it prints the
tables and draws docs/field.svg. docs/model.md says how to install the peers.
"""

import argparse
from functools import partial
from hashlib import sha256
from itertools import product
from pathlib import Path

import pandas as pd
from field_nano import train_nano
from field_report import report
from model_agreement import episodes
from model_priors import BINARY_SIZES, SIZES
from timing import timed

import objectives
import sandwich
from dagzoo import TaskSource
from dagzoo.core.threads import one_thread
from prior_search import load_prior

HERE = Path(__file__).parent
RESULTS = HERE / "field.csv"
PRIORS = {name: name for name in ("tuned", "filtered", "reference", "tabicl", "tabicl-v1")}
PRIORS["synthefy"] = HERE / "synthefy/synthefy.yaml"
LARGE_SIZES = {"train_rows": (256, 1024), "test_rows": (128, 128), "features": (10, 100)}
KEY = ["learner", "millions", "prior", "seed"]


def digest(prior: str) -> str:
    """Results from before a change to the prior's file do not count; other changes go unseen."""
    settings = load_prior(PRIORS[prior]).model_dump_json(exclude_defaults=True, exclude={"folder"})
    return sha256(settings.encode()).hexdigest()[:8]


def results() -> pd.DataFrame:
    """A row for each model: KEY, its CPU seconds, and a column of log loss for each table."""
    if not RESULTS.exists():
        return pd.DataFrame(columns=KEY)
    found = pd.read_csv(RESULTS, dtype={"digest": str})
    return found[found.pop("digest") == found["prior"].map({name: digest(name) for name in PRIORS})]


def train(name: str, prior: TaskSource, cells: int, seed: int):
    training = sandwich.Training(cells=cells, device="cpu")
    model = sandwich.train(prior, sandwich.ModelConfig(name=name), training, seed).model
    return partial(sandwich.predict, model)


def measure(learner: str, millions: float, name: str, seed: int) -> pd.DataFrame:
    """A learner that ends in `-large` trains and is scored on up to 1,024 rows."""
    if learner == "nanotabpfn":
        prior = load_prior(PRIORS[name], {"task.classes": 2}).with_sizes(BINARY_SIZES)
        fit, scored = train_nano, episodes("test", binary=True)
    else:
        kind, _, large = learner.partition("-")
        prior = load_prior(PRIORS[name]).with_sizes(LARGE_SIZES if large else SIZES)
        fit = partial(train, kind)
        scored = objectives.benchmark_episodes("test", 1024 if large else 128)
    for index in range(20):  # loads the generator
        prior.sample(0, index, 1)
    # Priors that share a generator would share some of their luck with a seed.
    own_seed = 100 * [*PRIORS].index(name) + seed
    seconds, predictor = timed(fit, prior, round(millions * 1e6), own_seed)
    losses = objectives.score(predictor, scored).groupby("table")["log_loss"].mean().round(4)
    tables = sorted({episode.table for episode in objectives.benchmark_episodes("test", splits=1)})
    run = dict(zip(KEY, (learner, millions, name, seed), strict=True))
    run |= {"digest": digest(name), "seconds": round(seconds, 1)}
    print(*run.values(), f"{losses.mean():.4f}", flush=True)
    return pd.DataFrame([run | losses.reindex(tables).to_dict()])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("learners", nargs="*", metavar="LEARNER:MILLIONS")
    parser.add_argument("--priors", nargs="+", choices=PRIORS, default=PRIORS)
    parser.add_argument("--seeds", type=int, default=1)
    given = parser.parse_args()
    for seed, learner, prior in product(range(given.seeds), given.learners, given.priors):
        name, _, millions = learner.partition(":")
        run = (name, float(millions), prior, seed)
        if run not in results().set_index(KEY).index:
            measure(*run).to_csv(RESULTS, mode="a", header=not RESULTS.exists(), index=False)
    if not given.learners:
        report(results().set_index(KEY), [*PRIORS], HERE.parent / "docs/field.svg")


if __name__ == "__main__":
    with one_thread():
        main()
