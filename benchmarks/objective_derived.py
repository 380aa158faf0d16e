"""Does validation J predict test J better with derived tasks than without?

    python benchmarks/objective_derived.py [--priors 14] [--train-cells N] [--suite-cells N]

Priors are drawn at random and trained on two seeds. The same models are scored on two validation
suites of equal size, with and without derived tasks, and on the test suite, which has none.
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from threadpoolctl import threadpool_limits
from timing import Stopwatch

import dagzoo
import sandwich
from objectives import Objective, SuiteConfig, build_suite, evaluate, score, score_baselines
from sandwich.config import ModelConfig
from sandwich.training.config import Training


def random_prior(rng):
    """A prior that a search might try: none is broken on purpose."""
    families = dagzoo.Prior().mechanism.families.model_dump()
    return dagzoo.Prior.model_validate(
        {
            "layout": {
                "nodes": [1, round(2 ** rng.uniform(1, 5))],
                "edge_bias": rng.uniform(-1, 3),
            },
            "mechanism": {"families": {name: rng.exponential() ** 2 for name in families}},
            "observation": {
                "features": [3, 24],
                "categorical_share": [0, rng.uniform()],
                "missing_rate": rng.choice([0, rng.uniform(0, 0.2)]),
                "nuisance_share": rng.choice([0, rng.uniform(0, 0.4)]),
            },
            "task": {
                "train_rows": 128,
                "test_rows": 64,
                "binary_share": rng.uniform(0, 0.8),
                "min_skill": rng.choice([0, rng.uniform(0, 0.2)]),
                "label_noise": rng.choice([0, rng.uniform(0, 0.15)]),
            },
            "shift": {"covariate": rng.choice([0, rng.uniform(0, 0.5)])},
        }
    )


def measure(priors, train_cells, suite_cells):
    """J of each prior on each suite."""
    derived, plain = (
        build_suite(SuiteConfig(name="uci34", cells=suite_cells, derived=d)) for d in (0.5, 0)
    )
    suites = {
        "derived": derived.pieces("validation"),
        "plain": plain.pieces("validation"),
        "test": plain.pieces("test"),
    }
    baselines = {name: pd.concat(map(score_baselines, pieces)) for name, pieces in suites.items()}
    rng, rows = np.random.default_rng(0), []
    for number in range(priors):
        prior, training = random_prior(rng), Training(cells=train_cells, device="cpu")
        runs = [sandwich.train(prior, ModelConfig(), training, seed) for seed in (0, 1)]
        rows.append({})
        for name, pieces in suites.items():
            episodes = [episode for piece in pieces for episode in piece]
            scores = pd.concat(
                score(partial(sandwich.predict, model), episodes, seed=seed, budget=budget)
                for seed, run in enumerate(runs)
                for budget, model in [(0.5, run.halfway), (1, run.model)]
            )
            rows[-1][name] = evaluate(scores, baselines[name], Objective()).J
        print(number, *(f"{name} {j:.4f}" for name, j in rows[-1].items()), flush=True)
    return pd.DataFrame(rows)[["derived", "plain", "test"]].to_numpy()


def pearson(j):
    return np.corrcoef(j.T)[2, :2]


def spearman(j):
    return pearson(rankdata(j, axis=0))


def main():
    watch = Stopwatch()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--priors", type=int, default=14)
    parser.add_argument("--train-cells", type=int, default=1_000_000)
    parser.add_argument("--suite-cells", type=int, default=800_000)
    with threadpool_limits(1):
        j = measure(**vars(parser.parse_args()))
    resamples = np.random.default_rng(0).integers(len(j), size=(2000, len(j)))
    for correlation in (spearman, pearson):
        gains = [np.subtract(*correlation(j[rows])) for rows in resamples]
        low, high = np.nanquantile(gains, [0.025, 0.975])
        derived, plain = correlation(j)
        print(
            f"{correlation.__name__}: {derived:.2f} with derived tasks, {plain:.2f} without; "
            f"difference {derived - plain:+.2f} (95% over priors: {low:+.2f} to {high:+.2f})"
        )
    lost = j[:, 2].max() - j[j[:, :2].argmax(axis=0), 2]
    print(f"test J lost by taking validation's best: {lost[0]:.4f} with, {lost[1]:.4f} without")
    print(f"spread of test J: {j[:, 2].std(ddof=1):.4f}; {watch.cpu:.0f} CPU s")


if __name__ == "__main__":
    main()
