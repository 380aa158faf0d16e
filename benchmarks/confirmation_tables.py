"""False gains with a user's few tables, on simulated scores.

    python benchmarks/confirmation_tables.py [--tables 12] [--draws 600]

Two priors are equal over all the tables that a user might have, but differ on each one. A study
draws its tables, deals them as the suite does, and judges on those that fall to test. The
validation tables play no part, since what is chosen on them is independent of the others.
"""

import argparse
from collections import Counter

import numpy as np
import pandas as pd

import objectives
from objectives.suite.own import sides

SEEDS = 4
TABLE_SPREAD, SEED_SPREAD, EPISODE_SPREAD = 0.02, 0.004, 0.01  # in skill
LAWS = {  # of a table's own difference: mean 0, variance 1
    "normal": lambda rng, size: rng.normal(size=size),
    "heavy tails": lambda rng, size: rng.standard_t(3, size) / np.sqrt(3),
    "skewed": lambda rng, size: 1 - rng.exponential(size=size),  # small wins, and rare large losses
}


def verdict(tables: list[str], differences: np.ndarray, rng: np.random.Generator) -> str:
    episodes = pd.DataFrame({"table": tables, "episode": tables, "unit": tables, "family": "own"})
    episodes = episodes.assign(rows=100, ece=0.1, table_ece=0.1)
    usual = rng.uniform(0.1, 0.6, len(tables))

    def model(seed: int, skill: np.ndarray) -> pd.DataFrame:
        skill = skill + rng.normal(0, SEED_SPREAD) + rng.normal(0, EPISODE_SPREAD, len(tables))
        whole = episodes.assign(seed=seed, budget=1.0, skill=skill, log_loss=1 - skill)
        return pd.concat([whole, whole.assign(budget=0.5)])

    ours = pd.concat([model(seed, usual + differences) for seed in range(SEEDS)])
    theirs = pd.concat([model(SEEDS + seed, usual) for seed in range(SEEDS)])
    forest = episodes.assign(baseline="forest", skill=usual, log_loss=1 - usual)
    rows = dict.fromkeys(tables, 1000)
    return objectives.compare(ours, theirs, forest, objectives.Objective(), rows).verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=12)
    parser.add_argument("--draws", type=int, default=600)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    print("tables differ  true gain    gain    loss")
    for law, gain in [*((law, 0.0) for law in LAWS), ("normal", 1.5 * TABLE_SPREAD)]:
        counts: Counter[str] = Counter()
        for draw in range(options.draws):
            roles = sides([f"table {at}" for at in range(options.tables)], {}, draw)
            test = [table for table, role in roles.items() if role == "test"]
            counts[verdict(test, gain + TABLE_SPREAD * LAWS[law](rng, len(test)), rng)] += 1
        shares = (counts[name] / options.draws for name in ("gain", "loss"))
        print(f"{law:13} {gain:10.2f}", *(f"{share:7.1%}" for share in shares), flush=True)


if __name__ == "__main__":
    main()
