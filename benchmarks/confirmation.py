"""How often a prior beats itself: false gains of the verdict, on real training.

One pool of models is trained on the reference prior. Each draw deals disjoint sets of its seeds
to a baseline and its challengers, chooses a challenger on validation, and judges it on test.

    python benchmarks/confirmation.py [--pool 30] [--draws 400] [--keep FILE]
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import objectives
from prior_search.settings.loading import load_study
from prior_search.workers.job import Job, Outcome, run_job

STUDY = load_study("quick", {"training.cells": 500_000})
CASES = [(6, 1), (6, 3), (2, 1)]  # seeds for each prior, challengers


def train_pool(suite: objectives.Suite, size: int) -> pd.DataFrame:
    scores = []
    for seed in range(size):
        job = Job(STUDY.base_prior, STUDY.model, STUDY.training, seed)
        outcome = run_job(suite.validation + suite.test, job)
        assert isinstance(outcome, Outcome), outcome
        scores.append(outcome.scores)
    return pd.concat(scores, ignore_index=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pool", type=int, default=30)
    parser.add_argument("--draws", type=int, default=400)
    parser.add_argument("--keep", type=Path, help="Keep the pool's scores here, for another run.")
    options = parser.parse_args()
    suite = objectives.build_suite(STUDY.suite)
    if options.keep and options.keep.exists():
        pool = objectives.read_scores(options.keep)
    else:
        pool = train_pool(suite, options.pool)
        if options.keep:
            objectives.write_scores(options.keep, pool)
    validation, test = (
        pd.concat(map(objectives.score_baselines, suite.pieces(role)), ignore_index=True)
        for role in ("validation", "test")
    )

    def scores(seeds: np.ndarray, baselines: pd.DataFrame) -> pd.DataFrame:
        return pool[pool["seed"].isin(seeds) & pool["episode"].isin(baselines["episode"])]

    def merit(seeds: np.ndarray) -> float:
        return objectives.evaluate(scores(seeds, validation), validation, STUDY.objective).J

    alone = STUDY.objective.model_copy(update={"lambda_stab": 0.0})
    luck = [
        [objectives.evaluate(scores(seed, role), role, alone).J for role in (validation, test)]
        for seed in pool["seed"].unique()[:, None]
    ]
    print(
        f"A seed's score on validation and on test: r = {np.corrcoef(np.transpose(luck))[0, 1]:.2f}"
    )
    print("seeds challengers   gain   loss  log loss lower, higher  half-width of J, of log loss")
    rng = np.random.default_rng(0)
    for seeds, challengers in CASES:
        counts: Counter[str] = Counter()
        widths = []
        for _ in range(options.draws):
            dealt = rng.choice(pool["seed"].unique(), (challengers + 1, seeds), replace=False)
            chosen = max(dealt[1:], key=merit) if challengers > 1 else dealt[1]
            pair = scores(chosen, test), scores(dealt[0], test)
            found = objectives.compare(*pair, test, STUDY.objective, suite.test_rows, challengers)
            loss = found.relative_log_loss
            counts.update({found.verdict: 1, "lower": loss.high < 0, "higher": loss.low > 0})
            widths.append([found.J.high - found.J.value, loss.high - loss.value])
        gain, loss_share, lower, higher = (
            counts[name] / options.draws for name in ("gain", "loss", "lower", "higher")
        )
        of_j, of_loss = np.median(widths, axis=0)
        print(
            f"{seeds:5} {challengers:11} {gain:6.1%} {loss_share:6.1%} {lower:15.1%} {higher:7.1%}"
            f"{of_j:17.4f} {of_loss:12.1%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
