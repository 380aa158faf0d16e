"""The shipped classifier's log loss beside a forest's, CatBoost's and that of release 0.1.0.

    python benchmarks/classifier.py [FOLDER] [--rows 32 128 1024]

It scores one split of each test table, or of each plain CSV file in FOLDER; with 1,024 context
rows, of those that are long enough. It needs: pip install catboost
"""

import argparse
from functools import partial
from pathlib import Path

import pandas as pd
import peer_catboost

import objectives
import sandwich
from objectives.suite.benchmark import benchmark_splits
from objectives.suite.shipped import read_plain, shipped_tables
from sandwich.checkpoint import PRETRAINED

CHECKPOINTS = {
    "shipped": PRETRAINED["classification"],
    "release 0.1.0": Path(__file__).parents[1] / "tests/sandwich/released/format-1.safetensors",
}
LONG = 1024


def losses(episodes: tuple[objectives.Episode, ...]) -> pd.DataFrame:
    scores = dict(list(objectives.score_baselines(episodes).groupby("baseline")))
    scores["CatBoost"] = objectives.score(lambda ts: [*map(peer_catboost.predict, ts)], episodes)
    for name, path in CHECKPOINTS.items():
        model = sandwich.load_checkpoint(path)[0]
        scores[name] = objectives.score(partial(sandwich.predict, model), episodes)
    return pd.DataFrame({name: own.set_index("table")["log_loss"] for name, own in scores.items()})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--rows", type=int, nargs="+", default=[32, 128, LONG])
    given = parser.parse_args()
    files = sorted(given.folder.glob("*.csv")) if given.folder else ()
    tables = [*map(read_plain, files)] or shipped_tables("test")
    for rows in given.rows:
        fitting = [table for table in tables if rows < LONG or len(table.y) >= 1.4 * rows]
        found = losses(benchmark_splits(fitting, rows, splits=1))
        behind = (found["shipped"] - found["CatBoost"]).sort_values(ascending=False)
        print(f"{rows} rows, {len(found)} tables:", found.mean().round(4).to_dict())
        print(
            f"  behind CatBoost on {sum(behind > 0)}:",
            behind.head(4).round(3).to_dict(),
            flush=True,
        )


if __name__ == "__main__":
    main()
