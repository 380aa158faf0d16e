"""Whether learners rank priors alike, and what each one's log loss costs.

    python benchmarks/model_agreement.py tabicl:48 transformer:6 transformer:24 sandwich:6

Each argument is LEARNER:MILLIONS of cells, where LEARNER is a name or a factory. Each is trained on
every prior of model_priors.py and scored on the `wide` suite, and its ranking of the priors is
compared with the first one's. Every finished run is kept under --out, so the same command carries
on, and a longer one adds to it. Times are CPU seconds on one thread, generation included.
"""

import argparse
import hashlib
import json
import pickle
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from model_priors import priors
from pydantic import PrivateAttr
from scipy.stats import spearmanr
from timing import timed

import dagzoo
import objectives
import sandwich
from dagzoo.core.files import atomic_write
from dagzoo.core.threads import one_thread
from dagzoo.sources.base import Ranges, TaskShape

ROLES = ("validation", "test")
DRAWS = 1000


class Kept(dagzoo.TaskSource):
    """A prior whose tasks are made once for all learners. It counts the seconds that this saves."""

    prior: dagzoo.TaskSource
    _tasks: dict[tuple[int, int, float], tuple[float, dagzoo.Task]] = PrivateAttr({})
    _saved: float = 0.0

    def sample(self, seed: int, index: int, progress: float) -> dagzoo.Task:
        key = seed, index, progress * self.prior.has_curriculum
        if key in self._tasks:
            self._saved += self._tasks[key][0]
        else:
            self._tasks[key] = timed(self.prior.sample, seed, index, progress)
        return self._tasks[key][1]

    def shape(self, seed: int, index: int, progress: float) -> TaskShape:
        return self.prior.shape(seed, index, progress)

    def with_sizes(self, sizes: Ranges, *, keep_own: bool = False) -> "Kept":
        return Kept(prior=self.prior.with_sizes(sizes, keep_own=keep_own))

    task_kind = property(lambda self: self.prior.task_kind)
    table_sizes = property(lambda self: self.prior.table_sizes)
    has_curriculum = property(lambda self: self.prior.has_curriculum)


@cache
def episodes(role: str) -> tuple[objectives.Episode, ...]:
    return objectives.benchmark_episodes(role)


def run(prior: dagzoo.TaskSource, learner: str, seed: int, tasks_file: Path) -> dict[str, object]:
    """A model's seconds, and its log loss on each table."""
    name, _, millions = learner.rpartition(":")
    model = sandwich.ModelConfig(**{"factory" if ":" in name else "name": name})
    training = sandwich.Training(cells=round(float(millions) * 1e6), device="cpu")
    kept = Kept(prior=prior)
    if tasks_file.exists():
        kept._tasks = pickle.loads(tasks_file.read_bytes())
    known = len(kept._tasks)
    sandwich.train(prior, model, training.model_copy(update={"cells": 1}), seed)  # a warm-up
    seconds, trained = timed(sandwich.train, kept, model, training, seed)
    if len(kept._tasks) > known:
        write(tasks_file, pickle.dumps(kept._tasks))
    predictor = partial(sandwich.predict, trained.model)
    scores = {role: objectives.score(predictor, episodes(role)) for role in ROLES}
    losses = {role: dict(each.groupby("table")["log_loss"].mean()) for role, each in scores.items()}
    return {"seconds": seconds + kept._saved, **losses}


def write(path: Path, data: bytes) -> None:
    with atomic_write(path) as draft:
        draft.write_bytes(data)


def collect(given: argparse.Namespace) -> pd.DataFrame:
    """A row for each finished (learner, prior, seed, table)."""
    rows = []
    given.out.mkdir(parents=True, exist_ok=True)
    chosen = {name: prior for name, prior in priors().items() if name in (given.priors or [name])}
    for seed, (name, prior), learner in product(range(given.seeds), chosen.items(), given.learners):
        # A prior that has changed gets runs of its own.
        settings = prior.model_dump_json(exclude={"folder"}, exclude_defaults=True)
        stem = f"{name}-{hashlib.sha256(settings.encode()).hexdigest()[:8]}-{seed}"
        path = given.out / f"{stem}-{learner.replace(':', '-')}.json"
        if not (path.exists() or given.finished):
            result = run(prior, learner, seed, given.out / f"{stem}.tasks")
            write(path, json.dumps(result).encode())
            print(f"{learner} on {name}, seed {seed}: {result['seconds']:.0f} s", flush=True)
        if path.exists():
            result = json.loads(path.read_text())
            own = learner, name, seed, result["seconds"]
            rows += [(*own, *pair) for pair in result[given.role].items()]
    return pd.DataFrame(rows, columns=["learner", "prior", "seed", "seconds", "table", "loss"])


def report(runs: pd.DataFrame, learners: list[str]) -> None:
    for value, digits in [("loss", 4), ("seconds", 1)]:
        print(runs.pivot_table(value, "prior", "learner", sort=False).round(digits).to_string())
    losses = runs.pivot_table("loss", "prior", "learner")
    for other in losses.columns.intersection(learners[1:]):
        pairs = losses.reindex(columns=[learners[0], other]).dropna().to_numpy()
        if len(pairs) < 5:
            continue
        picks = np.random.default_rng(0).integers(len(pairs), size=(DRAWS, len(pairs)))
        low, high = np.nanquantile([spearmanr(pairs[pick])[0] for pick in picks], [0.025, 0.975])
        print(
            f"{other} with {learners[0]}, over {len(pairs)} priors: Spearman "
            f"{spearmanr(pairs)[0]:.2f} [{low:.2f}, {high:.2f}] (95%, resampling the priors)"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("learners", nargs="+", metavar="LEARNER:MILLIONS")
    parser.add_argument("--priors", nargs="+", choices=list(priors()), help="by default, all")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--role", choices=ROLES, default="validation", help="the tables to report")
    parser.add_argument("--finished", action="store_true", help="report, and train nothing")
    parser.add_argument("--out", type=Path, default=Path("runs/agreement"))
    arguments = parser.parse_args()
    with one_thread():
        report(collect(arguments), arguments.learners)
