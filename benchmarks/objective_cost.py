"""What scoring costs, and the baselines' figures: python benchmarks/objective_cost.py PART...

Times are CPU seconds on one thread. PART is baselines, first_run, metrics, trial or reader.
"""

import os
import sys
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from timing import in_fresh_process, peak_megabytes, timed

import objectives
from objectives import SuiteConfig, TableSource, build_suite


def baselines():
    for suite, role in product(("wide", "uci34"), ("validation", "test")):
        scores = objectives.score_baselines(objectives.benchmark_episodes(role, suite=suite))
        for name, part in scores.groupby("baseline"):
            print(f"{suite:5} {role:10} {name:8} log loss {objectives.mean_log_loss(part):.4f}")


def first_baselines(cells):
    with tempfile.TemporaryDirectory() as os.environ["PRIOR_SEARCH_CACHE"], threadpool_limits(1):
        building, suite = timed(build_suite, SuiteConfig(cells=cells))
        pieces = suite.pieces("validation") + suite.pieces("test")
        return building, timed(list, map(objectives.score_baselines, pieces))[0]


def first_run():
    for cells in (800_000, 1_500_000):
        building, scoring = in_fresh_process(first_baselines, cells)
        print(
            f"{cells:,} cells, with an empty cache and all imports: suite {building:.1f} s, "
            f"baselines for validation and test {scoring:.1f} s"
        )


def metrics():
    from sklearn import calibration
    from sklearn import metrics as peer

    def one_by_one(episodes, predictions):
        for episode, p in zip(episodes, predictions, strict=True):
            y, truth = episode.task.y_test, np.eye(p.shape[1])[episode.task.y_test]
            peer.log_loss(y, p), peer.brier_score_loss(y, p), peer.roc_auc_score(truth, p)
            peer.accuracy_score(y, p.argmax(axis=1))
            calibration.calibration_curve(
                p.argmax(axis=1) == y, p.max(axis=1), n_bins=10, strategy="quantile"
            )

    rng = np.random.default_rng(0)
    for cells in (1_500_000, 15_000_000):
        building, suite = timed(build_suite, SuiteConfig(cells=cells))
        tasks = [episode.task for episode in suite.validation]
        given = [rng.dirichlet(np.ones(t.y_train.max() + 1), len(t.y_test)) for t in tasks]
        ours, _ = timed(objectives.score, lambda _, given=given: given, suite.validation)
        theirs, _ = timed(one_by_one, suite.validation, given)
        print(
            f"{len(tasks):,} episodes: built in {building:.1f} s; metrics {ours:.3f} s, "
            f"scikit-learn's {theirs:.1f} s ({theirs / ours:.0f}×)"
        )


def trial():
    import dagzoo
    import sandwich
    from sandwich.config import ModelConfig
    from sandwich.training.config import Training

    sizes = {
        "task": {"train_rows": [32, 224], "test_rows": 64},
        "observation": {"features": [3, 24]},
    }
    train = partial(sandwich.train, dagzoo.Prior.model_validate(sizes), ModelConfig())
    train(Training(cells=50_000, device="cpu"), 0)  # loads the compiled generator
    training, trained = timed(train, Training(cells=2_500_000, device="cpu"), 0)
    for cells in (800_000, 1_500_000):
        episodes = build_suite(SuiteConfig(cells=cells)).validation
        scoring = sum(
            timed(partial(objectives.score, once=True), partial(sandwich.predict, model), episodes)[
                0
            ]
            for model in (trained.halfway, trained.model)
        )
        print(
            f"training 2,500,000 cells {training:.1f} s; scoring {cells:,} cells twice "
            f"{scoring:.1f} s: {scoring / (scoring + training):.0%} of the trial"
        )


def read(path, ours):
    config = SuiteConfig(tables=[TableSource(path=str(path), target="label")])
    seconds, _ = timed(build_suite, config) if ours else timed(pd.read_csv, path)
    return seconds, peak_megabytes()


def write(path, rows):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 15)).round(4)).add_prefix("number")
    for name in ["kind1", "kind2", "kind3", "kind4", "label"]:
        frame[name] = rng.choice(["north", "south", "east"], rows)
    frame.to_csv(path, index=False)


def reader():
    with tempfile.TemporaryDirectory() as folder:
        for rows in (10_000, 100_000, 1_000_000):
            write(path := Path(folder, "table.csv"), rows)
            ours, theirs = (in_fresh_process(read, path, who) for who in (True, False))
            print(
                f"{rows:,} × 20: whole suite {ours[0]:.1f} s, {ours[1]:.0f} MB; "
                f"pandas.read_csv alone {theirs[0]:.2f} s, {theirs[1]:.0f} MB"
            )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (baselines, first_run, metrics, trial, reader)}
    with threadpool_limits(1):
        for name in sys.argv[1:] or parts:
            parts[name]()
