"""Store the forest's predictions for the shipped studies' tasks: python scripts/predict_forest.py

Run it when a table, a family or a study's suite changes. It fits only the tasks that are new;
with --again, all of them.
"""

import argparse
from importlib.metadata import version

import pandas as pd
from rich.progress import track

from dagzoo import Task
from dagzoo.core.files import atomic_write
from dagzoo.core.threads import one_thread
from objectives import SuiteConfig, build_suite
from objectives.scoring.baselines import SHIPPED, fit_predict, prediction_key, shipped_predictions
from objectives.scoring.classification import CLASSIFICATION
from prior_search.settings.loading import load_study

# `large` is for a cluster, whose workers share the fitting.
STUDIES = ("smoke", "quick", "standard")


def shipped_tasks() -> dict[str, Task]:
    configs = [SuiteConfig(), *(load_study(name).confirmation_suite for name in STUDIES)]
    configs += [load_study(name).suite for name in STUDIES]
    return {
        prediction_key("forest", episode.task): episode.task
        for suite in map(build_suite, dict.fromkeys(configs))
        for episode in suite.validation + suite.test
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--again", action="store_true")
    known = {} if parser.parse_args().again else shipped_predictions()
    forest, tasks = CLASSIFICATION.baselines()["forest"], shipped_tasks()
    with one_thread():
        predictions = [
            known[key] if key in known else fit_predict(forest, CLASSIFICATION, task).ravel()
            for key, task in track(tasks.items(), "Fitting")
        ]
    stored = pd.DataFrame({"key": list(tasks), "prediction": predictions})
    stored.attrs["scikit-learn"] = version("scikit-learn")
    with atomic_write(SHIPPED) as draft:
        stored.to_parquet(draft, compression="zstd", index=False)
    print(f"{len(tasks):,} tasks, {len(tasks.keys() - known.keys()):,} of them new.")


if __name__ == "__main__":
    main()
