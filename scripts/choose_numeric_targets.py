"""Fill in `numeric_target` in the index, for the tables of classes that have none yet.

It is the first column, in a seeded order, that is numeric, has many values and few gaps, and can
be learnt from the others but is no copy of one. Stored studies hold the hash of their episodes, so
a choice that has been released must stay.
"""

import csv

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

from objectives.suite.episodes import stream
from objectives.suite.shipped import DATA, index, read_plain

LEAST_VALUES, MOST_MISSING, PROBE_ROWS = 30, 0.1, 256
LEAST_FIT, MOST_FIT = 0.1, 0.95  # a forest's R², out of bag


def choose(name: str) -> str:
    path, rng = DATA / "classification" / f"{name}.csv", stream(0, name)
    numbers = pd.read_csv(path).drop(columns="target").select_dtypes("number")
    usable = (numbers.nunique() >= LEAST_VALUES) & (numbers.isna().mean() <= MOST_MISSING)
    for column in rng.permutation(numbers.columns[usable]):
        table = read_plain(path, classes=False, target=str(column))
        table = table.take(rng.permutation(len(table.y))[:PROBE_ROWS])
        forest = RandomForestRegressor(50, max_features=0.5, oob_score=True, random_state=0)
        if LEAST_FIT < forest.fit(table.x, table.y / np.std(table.y)).oob_score_ < MOST_FIT:
            return str(column)
    return ""


def main() -> None:
    rows = [dict(row) for row in index()]
    for row in rows:
        if row["task"] == "classification" and not row["numeric_target"]:
            row["numeric_target"] = choose(row["name"])
    with (DATA / "index.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    main()
