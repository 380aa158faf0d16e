"""Does validation J rank sensible priors as tables from outside the suite do?

    python benchmarks/ranking.py FOLDER --keep DIR [--seeds 3] [--cells 6000000] [--suite-cells N]

FOLDER holds the yardstick: clean CSV files whose label is the column `target`, on which models are
scored by the benchmark protocol. DIR keeps the models and their scores, so another run with other
tables or another suite trains nothing. No test table is read.

A seed that is lucky on the suite is lucky on the yardstick too, which would flatter both. So J of
one seed is set against log loss of another. Seed noise then lowers the correlation, as it lowers
each measure's correlation with itself on another seed. Dividing by the root of those two allows for
it (Spearman's correction for attenuation).
"""

import argparse
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from scipy.stats import spearmanr

import objectives
import sandwich
from dagzoo.core.files import atomic_write
from dagzoo.core.threads import one_thread
from objectives import Episode, Objective, SuiteConfig
from objectives.suite.benchmark import benchmark_splits
from objectives.suite.episodes import episodes_hash
from objectives.suite.shipped import read_plain
from prior_search import load_prior
from prior_search.workers.weights import pack, unpack

HERE = Path(__file__).parent
PRIORS = yaml.safe_load((HERE / "ranking_priors.yaml").read_text("utf-8"))
SIZES = {"task.train_rows": [32, 224], "task.test_rows": 64, "observation.features": [3, 24]}


class Models:
    def __init__(self, folder: Path, cells: int, seeds: int) -> None:
        self.folder, self.seeds = folder / str(cells), range(seeds)
        self.training = sandwich.Training(cells=cells, device="cpu")
        self.folder.mkdir(parents=True, exist_ok=True)

    def scores(self, episodes: Sequence[Episode], budgets: Sequence[float]) -> list[pd.DataFrame]:
        """For each prior, those of all its seeds."""
        return [
            pd.concat([self._scored(name, seed, episodes, budgets) for seed in self.seeds])
            for name in PRIORS
        ]

    def _scored(
        self, name: str, seed: int, episodes: Sequence[Episode], budgets: Sequence[float]
    ) -> pd.DataFrame:
        path = self.folder / f"{name}-{seed}-{episodes_hash(episodes)}.parquet"
        if not path.exists():
            pair = unpack(
                self._weights(name, seed), sandwich.ModelConfig(), self.training, "classification"
            )
            predictors = {0.5: pair[0], 1: pair[1]}
            score = partial(objectives.score, episodes=episodes, seed=seed, once=True)
            frames = [score(partial(sandwich.predict, predictors[b]), budget=b) for b in budgets]
            objectives.write_scores(path, pd.concat(frames))
        return objectives.read_scores(path)

    def _weights(self, name: str, seed: int) -> bytes:
        path = self.folder / f"{name}-{seed}.safetensors"
        if not path.exists():
            base, changes = PRIORS[name]
            prior = load_prior(base, SIZES | changes)
            own_seed = 100 * list(PRIORS).index(name) + seed
            trained = sandwich.train(prior, sandwich.ModelConfig(), self.training, own_seed)
            with atomic_write(path) as draft:
                draft.write_bytes(pack(trained))
        return path.read_bytes()


def j_by_seed(scores: pd.DataFrame, baselines: pd.DataFrame, objective: Objective) -> list[float]:
    """One seed has no Stab, so each takes that of all the prior's seeds."""
    penalty = objective.total(stab=objectives.evaluate(scores, baselines, objective).stab)
    alone = objective.model_copy(update={"lambda_stab": 0.0})
    return [objectives.evaluate(s, baselines, alone).J + penalty for _, s in scores.groupby("seed")]


def correlations(j: np.ndarray, merit: np.ndarray) -> tuple[float, ...]:
    """From (priors, seeds) of each: across seeds, J's with itself, the yardstick's, corrected."""
    seeds = j.shape[1]
    both, others = spearmanr(j, merit).statistic, ~np.eye(seeds, dtype=bool)
    across = both[:seeds, seeds:][others].mean()
    of_j, of_merit = both[:seeds, :seeds][others].mean(), both[seeds:, seeds:][others].mean()
    return across, of_j, of_merit, across / np.sqrt(of_j * of_merit)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--keep", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=3, choices=range(2, 101), metavar="N")
    parser.add_argument("--cells", type=int, default=6_000_000)
    parser.add_argument("--suite-cells", type=int, default=SuiteConfig().cells)
    options = parser.parse_args()
    if not (tables := [read_plain(path) for path in sorted(options.folder.glob("*.csv"))]):
        parser.error(f"{options.folder} holds no CSV file")
    models = Models(options.keep, options.cells, options.seeds)
    merit = -np.array(
        [
            [objectives.mean_log_loss(run) for _, run in scores.groupby("seed")]
            for scores in models.scores(benchmark_splits(tables), [1])
        ]
    )
    columns, rng = {"log loss": -merit.mean(axis=1)}, np.random.default_rng(0)
    print(f"Spearman correlations over {len(PRIORS)} priors, with {len(tables)} outside tables:")
    print("suite  same seeds  across seeds  J twice  yardstick twice  corrected (90% over priors)")
    for name in ("wide", "uci34"):
        suite = objectives.build_suite(SuiteConfig(name=name, cells=options.suite_cells))
        baselines = pd.concat(map(objectives.score_baselines, suite.pieces("validation")))
        scores = models.scores(suite.validation, [0.5, 1])
        j = np.array([j_by_seed(one, baselines, Objective()) for one in scores])
        columns[name] = [objectives.evaluate(one, baselines, Objective()).J for one in scores]
        same = spearmanr(columns[name], merit.mean(axis=1)).statistic
        draws = rng.integers(len(j), size=(1000, len(j)))
        low, high = np.nanquantile([correlations(j[d], merit[d])[3] for d in draws], [0.05, 0.95])
        across, of_j, of_merit, corrected = correlations(j, merit)
        print(
            f"{name:5} {same:11.2f} {across:13.2f} {of_j:8.2f} {of_merit:16.2f} "
            f"{corrected:10.2f} ({low:.2f} to {high:.2f})",
            flush=True,
        )
    print(pd.DataFrame(columns, list(PRIORS)).sort_values("log loss").round(4))


if __name__ == "__main__":
    with one_thread():
        main()
